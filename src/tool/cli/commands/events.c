#include "tool/cli/command.h"
#include "tool/cli/live_listing.h"
#include "tool/cli/plan_options.h"
#include "tool/cli/table.h"
#include "tool/cli/target_options.h"

static const tp_option OPTIONS[] = {
    {"number", NULL, TP_OPTION_COUNT, "ROWS",
     "stop after so many; also -n, beside a file or another target"},
    {"all", NULL, TP_OPTION_SWITCH, NULL,
     "also list what tracepipe adds to a trace for its own use"},
    {"duration", NULL, TP_OPTION_DURATION, "TIME", "stop listening to a target after this long"},
    {0},
};

static void refuse_live_options(const tp_args *args)
{
    const tp_option *const live[TP_MAX_OPTION_GROUPS] = {&OPTIONS[2], tp_plan_options,
                                                         tp_target_option_group};
    TP_EACH (given, args->given)
        if (tp_groups_have(live, given->option->name))
            tp_usage_error(args, "--%s is for a live target, not for a file.%s",
                           given->option->name,
                           strcmp(given->option->name, "providers") == 0 ? " Use --provider." : "");
    if (args->launch)
        tp_usage_error(args, "give a file or a command, not both.");
}

static int run(const tp_args *args)
{
    tp_event_format format = tp_wants_json(args) ? TP_EVENTS_JSON : TP_EVENTS_TEXT;
    const char *path = tp_args_operand(args, 0);
    if (!path && !tp_args_have_target(args))
        tp_usage_error(args, "give a trace file, or a target such as -p PID.");
    if (!path)
        return tp_list_target(args, format, tp_row_limit(args, 0));
    refuse_live_options(args);
    tp_error error;
    if (!tp_list_files(args, &(tp_texts){.items = &path, .count = 1}, stdout, format,
                       tp_row_limit(args, 0), &error))
        return tp_error_report(&error);
    return TP_EXIT_OK;
}

const tp_command tp_command_events = {
    .name = "events",
    .usage = "FILE|TARGET [OPTIONS]",
    .summary = "list events with their fields, from a file or live",
    .examples = {"tracepipe events app.nettrace --event 'GC/*' -n 20",
                 "tracepipe events app.nettrace --event Exception/Start --stacks",
                 "tracepipe events app.nettrace --provider Example-Shop --json",
                 "tracepipe events -p 4242 --providers Example-Shop"},
    .topic = TP_TOPIC_READ,
    .rank = 35,
    .max_operands = 1,
    .launches = true,
    .options = {OPTIONS, tp_listing_options, tp_json_options, tp_filter_options, tp_input_options,
                tp_plan_options, tp_target_option_group},
    .run = run,
};
