/* Runs sessions on a target and pushes their events into sinks, until something says stop: Enter,
 * a signal, the duration, `tick`, or the end of the target. A stop waits for the rundown; a second
 * signal gives that up.
 *
 *     tp_live live = {.feed = {.request = request, .sinks = &sink, .sink_count = 1}};
 *     bool ok = tp_live_run(target, &live, &error);
 *     int command_exit_code = tp_target_close(target);
 *
 * A target can be run more than once. */
#pragma once

#include "tool/record/session.h"
#include "tool/target/target.h"

/* One runtime's part in a run. */
typedef struct tp_member {
    tp_runtime *runtime;
    void *user; /* for `join` to set */
    TP_VEC(tp_remote_session *) sessions;
} tp_member;

typedef enum tp_stop_reason {
    TP_STOP_NONE,
    TP_STOP_ENTER,
    TP_STOP_SIGNAL,
    TP_STOP_DURATION,
    TP_STOP_TICK,
    TP_STOP_TARGET_ENDED,
    TP_STOP_FAILURE,
} tp_stop_reason;

typedef struct tp_live_status {
    bool recording;     /* the clock runs */
    int64_t elapsed_ns; /* from then until now, or until the stop began */
    uint64_t bytes;     /* received */
    size_t joined;      /* runtimes so far */
    size_t started;     /* sessions so far */
    size_t cut;         /* sessions that did not come to their proper end */
    tp_stop_reason stop;
} tp_live_status;

typedef struct tp_live {
    /* Without `join`, this runs on the first runtime, and any others are only resumed. With no
     * providers it runs nothing, and the run just waits for its stop. */
    tp_feed feed;
    int64_t duration_ns; /* from the start of recording; 0 for no limit */
    /* Something else records too, so the clock starts at once and no runtime need come. */
    bool records_without_runtime;

    /* Every function may be NULL. */
    void *self;
    /* A runtime has come. Call tp_member_add for each session wanted, and return false to leave it
     * out. A launched one is still suspended. It may use tp_target_call and tp_target_describe. */
    bool (*join)(void *self, tp_target *target, tp_member *member);
    /* Its sessions have ended. They and their schemas are freed after this call. */
    void (*leave)(void *self, tp_member *member);
    /* Called about every 50 ms, also while stopping. Returning false asks for the stop. */
    bool (*tick)(void *self, const tp_live_status *status);

    tp_live_status status; /* set by the run */
} tp_live;

/* Sessions start in the order that they are added. */
void tp_member_add(tp_member *member, const tp_feed *feed);

/* False if nothing could be recorded. A session that is cut short is no failure: its sinks' `end`
 * says so, and `status.cut` counts it. Schemas do not outlive the run. */
bool tp_live_run(tp_target *target, tp_live *live, tp_error *error);
