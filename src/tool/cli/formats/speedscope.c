#include "tool/cli/profile_export.h"

static bool write_speedscope(const tp_args *args, const tp_texts *inputs, FILE *out,
                             tp_error *error)
{
    return tp_export_profile(args, inputs,
                             (tp_measure_request){.grouping.time_slice_ns = TP_EVERY_EVENT},
                             tp_speedscope_write, out, error);
}

const tp_variant tp_format_speedscope = {
    .name = "speedscope",
    .summary = "for speedscope: each thread's stacks in time order",
    .rank = 1,
    .options = {tp_measure_options, tp_my_code_options},
    .ending = ".speedscope.json",
    .write = write_speedscope,
};
