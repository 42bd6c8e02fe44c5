/* Which kinds of event a recording would hold if they had happened. That tells "none happened" from
 * "not recorded" and from "this runtime cannot". */
#pragma once

#include "common/providers.h"
#include "tool/model/process_info.h"
#include "tool/model/profile.h"

/* What a session must ask of the runtime's provider to get a kind of event. */
typedef struct tp_event_switch {
    uint64_t keyword; /* 0 for none */
    uint32_t level;
} tp_event_switch;

typedef struct tp_event_needs {
    tp_event_switch either[2];
    bool is_absent_in_browser;
} tp_event_needs;

/* Of all the files so far. Start from a zeroed one. */
typedef struct tp_recorded_events {
    uint64_t keywords[TP_PROVIDER_LEVEL_VERBOSE + 1]; /* that were on, by level */
    bool has_own_sampler;
    bool has_runtime;
    bool has_other_runtime;
    bool has_unknown_file; /* of a runtime, and it does not say what was asked for */

    /* Of the file being read. */
    bool file_says;
    bool file_is_browser;
} tp_recorded_events;

tp_sink tp_recorded_events_sink(tp_recorded_events *recorded);
tp_coverage tp_coverage_of(const tp_recorded_events *recorded, const tp_event_needs *needs);

/* For JSON: "recorded", "not_recorded", "unsupported" or "unknown". */
const char *tp_coverage_name(tp_coverage coverage);
