#include "cli/command.h"
#include "cli/listing.h"
#include "cli/table.h"

static int run(const tp_args *args)
{
    tp_error error;
    if (!tp_list_file(args, tp_args_operand(args, 0), stdout,
                      tp_wants_json(args) ? TP_EVENTS_JSON : TP_EVENTS_TEXT, tp_row_limit(args, 0),
                      &error))
        return tp_error_report(&error);
    return TP_EXIT_OK;
}

const tp_command tp_command_events = {
    .name = "events",
    .usage = "FILE [OPTIONS]",
    .summary = "list events with their fields, in time order",
    .examples = {"tracepipe events app.nettrace --event 'GC/*' -n 20",
                 "tracepipe events app.nettrace --event Exception/Start --stacks",
                 "tracepipe events app.nettrace --provider Example-Shop --json"},
    .topic = TP_TOPIC_READ,
    .rank = 35,
    .min_operands = 1,
    .max_operands = 1,
    .options = {tp_listing_options, tp_table_options, tp_filter_options, tp_input_options},
    .run = run,
};
