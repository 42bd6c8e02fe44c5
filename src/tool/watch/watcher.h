/* Records targets for good: into chunks, with incidents where rules fire, and on to Pyroscope. */
#pragma once

#include "tool/record/plan.h"
#include "tool/target/target.h"
#include "tool/watch/rule.h"

enum {
    /* A profile of minutes needs no more, and all of a recording must cost under 1%. */
    TP_WATCH_DEFAULT_HZ = 19,
    /* A single slow request needs samples for its lines. */
    TP_WATCH_REQUESTS_HZ = 49,
};

typedef struct tp_watch_settings {
    /* With `follows_all` or a name, every such process is recorded, as they come and go. */
    tp_target_options target;
    bool follows_all;
    const tp_plan *plan;
    uint32_t sample_hz;
    int64_t duration_ns; /* 0 for no limit */
    bool scrubs;

    const char *folder;
    int64_t chunk_ns;
    int64_t keep_ns;
    uint64_t keep_bytes;
    bool compresses;

    const tp_rules *rules;
    int64_t before_ns;
    int64_t after_ns;
    size_t keep_incidents;
    uint64_t keep_incident_bytes;

    /* Each list ends with NULL. */
    const char *const *report_options; /* for the verbs that report on an incident */
    const char *const *push_options;   /* for `push`; NULL pushes nothing */
    const char *metrics_address;       /* or NULL */
} tp_watch_settings;

/* Runs until a signal, the duration or the end of a single target. Sets `*command_exit_code` to a
 * launched command's, else to 0. */
bool tp_watch(const tp_watch_settings *settings, int *command_exit_code, tp_error *error);
