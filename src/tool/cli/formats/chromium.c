#include "tool/cli/profile_export.h"

static bool write_chromium(const tp_args *args, const char *input, FILE *out, tp_error *error)
{
    return tp_export_profile(args, input, (tp_measure_request){.time_slice_ns = TP_EVERY_EVENT},
                             tp_chromium_write, out, error);
}

const tp_variant tp_format_chromium = {
    .name = "chromium",
    .summary = "a timeline for Perfetto and Chrome's DevTools",
    .rank = 2,
    .ending = ".chromium.json",
    .write = write_chromium,
};
