#include "tool/cli/profile_export.h"

static bool write_folded(const tp_args *args, const tp_texts *inputs, FILE *out, tp_error *error)
{
    return tp_export_profile(args, inputs, (tp_measure_request){.grouping.across_threads = true},
                             tp_folded_write, out, error);
}

const tp_variant tp_format_folded = {
    .name = "folded",
    .summary = "a line for each stack, for flamegraph.pl and scripts",
    .rank = 4,
    .options = {tp_measure_options, tp_my_code_options},
    .ending = ".folded",
    .write = write_folded,
};
