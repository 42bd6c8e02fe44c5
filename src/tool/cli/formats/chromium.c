#include "tool/cli/profile_export.h"

static const tp_option OPTIONS[] = {
    {"all-frames", NULL, TP_OPTION_SWITCH, NULL,
     "keep the shortest calls too, however large that makes the file"},
    {0},
};

static bool write_chromium(const tp_args *args, const tp_texts *inputs, FILE *out, tp_error *error)
{
    return tp_export_profile(
        args, inputs,
        (tp_measure_request){.grouping.time_slice_ns = TP_EVERY_EVENT, .lists_requests = true},
        tp_chromium_write, out, error);
}

const tp_variant tp_format_chromium = {
    .name = "chromium",
    .summary = "a timeline for Perfetto and Chrome's DevTools",
    .rank = 2,
    .options = {OPTIONS, tp_my_code_options},
    .ending = ".chromium.json",
    .write = write_chromium,
};
