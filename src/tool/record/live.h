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

#include "tool/record/session_group.h"
#include "tool/target/target.h"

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
    /* `join` comes only after the runtime has been asked about itself: see tp_description_read. */
    bool needs_description;
    /* It records until it is stopped. Ctrl+Z then ends its sessions first, so that no runtime waits
     * for us, and `join` is called again afterwards. Once the user has stopped it, the tool does
     * not wait for a stalled reader of its output. */
    bool is_continuous;

    /* Every function may be NULL. */
    void *self;
    /* A runtime has come. Call tp_session_group_add for each session wanted, and return false to
     * leave it out. A launched one is still suspended. Under tp_live_run it may use tp_target_call.
     */
    bool (*join)(void *self, tp_target *target, tp_session_group *group);
    /* Its sessions have ended. They and their schemas are freed after this call. */
    void (*leave)(void *self, tp_session_group *group);
    /* The tool has been suspended and continued. `gap` is a sentence that says what was missed. */
    void (*continued)(void *self, const char *gap);
    /* Called about every 50 ms, also while stopping. Returning false asks for the stop. */
    bool (*tick)(void *self, const tp_live_status *status);

    tp_live_status status;       /* set by the run */
    struct tp_live_state *state; /* between tp_live_begin and tp_live_end */
} tp_live;

/* False if nothing could be recorded. A session that is cut short is no failure: its sinks' `end`
 * says so, and `status.cut` counts it. Schemas do not outlive the run. */
bool tp_live_run(tp_target *target, tp_live *live, tp_error *error);

/* The steps of tp_live_run, for many targets in one loop. None of them waits, prints progress or
 * looks at Enter and signals:
 *
 *     tp_live_begin(target, &live, &error);
 *     while (tp_live_advance(&live))
 *         tp_loop_wait(tp_live_time_to_wait(&live));
 *     tp_live_end(&live, &error);
 */

/* Lets a launched command run. After a failure there is nothing to end. */
bool tp_live_begin(tp_target *target, tp_live *live, tp_error *error);
/* Does what is due, and advances the target. False once the run has stopped and its sessions have
 * ended. */
bool tp_live_advance(tp_live *live);
/* How long the next turn of the loop may last. */
int64_t tp_live_time_to_wait(const tp_live *live);
/* Begins the stop, unless it has begun. */
void tp_live_stop(tp_live *live, tp_stop_reason reason);
/* While pausing, sessions are stopped and no runtime joins. Afterwards each joins again. Returns
 * whether the pause is complete: no runtime has a session of ours, or waits to be resumed. */
bool tp_live_pause(tp_live *live, bool pauses);
/* Ends every session now, keeping what has arrived. */
void tp_live_abandon(tp_live *live);
/* Once tp_live_advance has returned false. The result is that of tp_live_run. */
bool tp_live_end(tp_live *live, tp_error *error);
