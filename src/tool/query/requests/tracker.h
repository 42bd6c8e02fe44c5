/* Follows each request across threads and awaits, and splits its duration by what it was doing.
 * It streams: memory grows with the requests in flight, not with those that have ended. State
 * carries from one file of a process to the next. */
#pragma once

#include "tool/model/request_events.h"
#include "tool/query/requests/request.h"
#include "tool/query/requests/sites.h"
#include "tool/query/requests/thread_pool.h"

/* A request as it ends. All of it is borrowed. */
typedef struct tp_ended_request {
    const tp_request *request;
    const char *path;
    const tp_step *steps; /* in the order of their ends */
    size_t step_count;
    uint32_t tag;
} tp_ended_request;

/* Whom a thread worked for when it had an event. */
typedef struct tp_thread_work {
    int64_t time_ns;
    uint32_t pid;
    uint32_t thread;
    uint32_t caller; /* the site that leads to the running async method, or TP_NO_SITE */
    uint32_t *tag;   /* the listener's own word in the request, at first 0; NULL outside one */
} tp_thread_work;

/* Every function may be NULL. */
typedef struct tp_request_listener {
    void *self;
    void (*request)(void *self, const tp_ended_request *ended);
    /* A call or a wait that belongs to no request. */
    void (*background)(void *self, uint32_t pid, const tp_step *step);
    /* For each event with a stack or, with `every_event`, for all. */
    void (*work)(void *self, const tp_thread_work *work);
    bool every_event;
} tp_request_listener;

/* How far to trust the requests. */
typedef struct tp_request_coverage {
    uint64_t started;
    uint64_t begun_before; /* in flight at the start of the recording */
    uint64_t unfinished;   /* in flight at its end */
    uint64_t broken;       /* left out: their ends were lost, or they cannot be told apart */
    uint64_t overlap_loss; /* in flight while events were lost */
    uint64_t without_id;
    uint64_t without_outcome; /* no status, trace id or route values came */
    uint64_t cut_steps;
    uint64_t merged_names; /* routes and calls beyond the most that are kept apart */
    bool has_activities;
    bool has_switches;
    bool has_wait_events;
    bool has_await_events;
    bool has_session[TP_OWN_SESSIONS];
    int64_t rested_ns[TP_OWN_SESSIONS]; /* how long it was off, for being over its budget */
} tp_request_coverage;

typedef struct tp_request_tracker {
    tp_request_listener listener;
    tp_step_sites sites;
    tp_intern_table texts; /* routes, URLs and SQL; 0 is "" */
    tp_request_coverage coverage;
    bool keeps_samples;  /* their lines; it is set once the recording proves to have requests */
    bool lacks_requests; /* so it never will */

    TP_VEC(struct tp_tracked_process *) processes;
    tp_map process_numbers; /* by pid */
    struct tp_tracked_process *last_process;
    TP_VEC(uint8_t) kinds; /* a tp_request_event, by schema index */
    TP_VEC(struct tp_cached_stack) cached_stacks;
    tp_map routes; /* their ids among the texts, by a hash */
    tp_buffer scratch;
} tp_request_tracker;

tp_request_tracker *tp_request_tracker_new(tp_request_listener listener);
void tp_request_tracker_free(tp_request_tracker *tracker);

/* For each file in turn. Events may come in file order. */
tp_sink tp_request_tracker_sink(tp_request_tracker *tracker);
/* After each file. Without requests it keeps none of the file's events back for the next. */
void tp_request_tracker_end_file(tp_request_tracker *tracker);
/* After the last file. Ends the requests that are still in flight. */
void tp_request_tracker_finish(tp_request_tracker *tracker);

static inline const char *tp_request_text(const tp_request_tracker *tracker, uint32_t id)
{
    return tp_intern_lookup(&tracker->texts, id);
}

/* The thread pool of the process that was starved longest. Never NULL. */
const tp_thread_pool *tp_request_tracker_pool(const tp_request_tracker *tracker);
