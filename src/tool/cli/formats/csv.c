#include "tool/cli/command.h"
#include "tool/cli/listing.h"

static bool write_events(const tp_args *args, const tp_texts *inputs, FILE *out, tp_error *error)
{
    return tp_list_files(args, inputs, out, TP_EVENTS_CSV, 0, error);
}

const tp_variant tp_format_csv = {
    .name = "csv",
    .summary = "every event with its fields, for a spreadsheet",
    .rank = 60,
    .options = {tp_listing_options},
    .ending = ".csv",
    .write = write_events,
};
