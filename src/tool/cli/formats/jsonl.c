#include "tool/cli/command.h"
#include "tool/cli/listing.h"

static bool write_events(const tp_args *args, const tp_texts *inputs, FILE *out, tp_error *error)
{
    return tp_list_files(args, inputs, out, TP_EVENTS_JSON, 0, error);
}

const tp_variant tp_format_jsonl = {
    .name = "jsonl",
    .summary = "every event with its fields, as a JSON object a line",
    .rank = 50,
    .options = {tp_listing_options},
    .ending = ".jsonl",
    .write = write_events,
};
