#include "tool/cli/page_collect.h"

#include "tool/base/log.h"
#include "tool/base/units.h"
#include "tool/cli/command.h"
#include "tool/cli/target_options.h"
#include "tool/record/page/page_recorder.h"

enum {
    MAX_HZ = 10000
};

bool tp_page_collect_suffices(const tp_args *args, const tp_plan *plan)
{
    static const char *const NEED_EVENTS[] = {"providers", "profile", "clrevents", "clreventlevel",
                                              "stopping-event-provider-name"};
    bool suffices = tp_args_has(args, "page") && plan->sampling <= TP_SAMPLING_OS;
    for (size_t i = 0; i < TP_COUNT_OF(NEED_EVENTS); i++)
        suffices &= !tp_args_has(args, NEED_EVENTS[i]);
    return suffices;
}

bool tp_page_collect(const tp_args *args, const char *path, tp_error *error)
{
    tp_target_options target = tp_args_target(args);
    tp_page_recording recording = {
        .address = target.page,
        .headless = target.headless,
        .shows_console = target.show_child_io,
        .path = path,
        .duration_ns = tp_args_duration(args, "duration", 0),
        .sample_hz = (uint32_t)tp_args_count(args, "rate", 1, MAX_HZ, TP_PAGE_DEFAULT_HZ),
    };
    bool is_recorded = tp_record_page(&recording, error);
    if (recording.bytes > 0)
        tp_log_note("Wrote %s: %s.", path, tp_show_bytes((double)recording.bytes).text);
    return is_recorded;
}
