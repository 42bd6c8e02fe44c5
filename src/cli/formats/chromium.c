#include "base/log.h"
#include "base/units.h"
#include "cli/profile_export.h"

/* Half of the longest string that Chrome can hold. */
enum {
    UNWIELDY_BYTES = 256 << 20
};

static bool write_chromium(const tp_args *args, const char *input, FILE *out, tp_error *error)
{
    if (!tp_export_profile(args, input, (tp_measure_request){.time_slice_ns = TP_EVERY_EVENT},
                           tp_chromium_write, out, error))
        return false;
    off_t bytes = ftello(out);
    if (bytes > UNWIELDY_BYTES)
        tp_log_warning("%s may be more than a browser can load. Narrow it with --from, --to or "
                       "--thread, or use --format speedscope, which is far smaller.",
                       tp_show_bytes((double)bytes).text);
    return true;
}

const tp_variant tp_format_chromium = {
    .name = "chromium",
    .summary = "a timeline for Perfetto and Chrome's DevTools",
    .rank = 2,
    .ending = ".chromium.json",
    .write = write_chromium,
};
