/* The state of one process, which the parts of the tracker share. */
#pragma once

#include "common/own_events.h"
#include "tool/query/requests/records.h"
#include "tool/query/requests/tracker.h"

/* The event that began a thread's wait. Waits nest, and only the outermost counts. */
typedef enum tp_wait_source {
    TP_WAIT_NONE,
    TP_WAIT_LOCK,
    TP_WAIT_HANDLE,
    TP_WAIT_TASK,
} tp_wait_source;

typedef struct tp_tracked_thread {
    uint32_t id;
    tp_activity_path activity;
    struct tp_tracked_request *request;
    struct tp_tracked_thread *next_of_request;
    uint64_t left_request; /* the number of the one that it last left */
    tp_own_thread_state state;
    int64_t blocked_ns;    /* since when it is; before any switch, its latest stack's time */
    uint32_t blocked_site; /* where, if no event told but its stack was taken meanwhile */
    bool has_switched;
    bool is_paused; /* by the collector */
    bool is_lost;   /* events were, so that its request is in doubt */

    tp_wait_source wait_source;
    tp_step wait;
    uint64_t waited_task;
    struct tp_tracked_thread *first_waiter; /* of those that want to know what this one does */
    struct tp_tracked_thread *next_waiter;
    struct tp_tracked_thread *watched_holder;
    uint32_t sample_site;
    int64_t sample_ns;

    uint32_t caller;         /* the site that leads to the async method that it runs */
    uint64_t caller_request; /* the number of the request for which `caller` holds */
    uint64_t resumed_task;   /* that method's own task */
} tp_tracked_thread;

typedef struct tp_open_call {
    tp_step step;
    uint64_t activity;
    tp_request_event started_by;
    bool is_inner;      /* the driver's part of an Entity Framework command */
    int64_t resumed_ns; /* when a thread last took it up */
} tp_open_call;

typedef struct tp_open_await {
    struct tp_tracked_request *request; /* NULL once that has no more use for it */
    uint64_t task;
    uint64_t own_task; /* of the async method that awaits */
    uint32_t site;
    uint32_t origin;            /* where that method first awaited, with its callers */
    struct tp_open_await *next; /* in a ring of those on one task, from the oldest */
} tp_open_await;

typedef struct tp_tracked_request {
    tp_request request;
    uint64_t activity;
    tp_buffer texts; /* its method and its path */
    uint32_t mvc_route;
    uint32_t tag;
    uint64_t losses_before;
    tp_tracked_thread *first_thread;
    TP_VEC(tp_open_call) calls;
    TP_VEC(tp_open_await *) awaits;
    TP_VEC(tp_step) steps;
    tp_step current;     /* without its duration */
    bool is_in_own_step; /* the current time belongs to a call or a wait, which is a step whole */
} tp_tracked_request;

typedef struct tp_tracked_process {
    tp_request_tracker *tracker;
    uint32_t pid;
    tp_record_queue queue;
    size_t sort_at_count;
    int64_t now_ns;
    tp_map threads;  /* to pointers, by id */
    tp_map requests; /* to pointers, by activity */
    tp_map awaits;   /* to the newest in the ring, by task */
    tp_tracked_thread *last_thread;
    TP_VEC(tp_tracked_request *) unused_requests;
    tp_tracked_request background; /* holds the calls of no request */
    tp_thread_pool pool;
    uint64_t losses;
    bool is_resting[TP_OWN_SESSIONS];
    int64_t resting_since_ns[TP_OWN_SESSIONS];
    uint32_t gc_site;
    bool is_paused;
    bool has_request_events; /* in its queue, or played */
    bool has_activities;
    bool has_switches;
} tp_tracked_process;

static inline void *tp_pointer_from(uint64_t value)
{
    return (void *)(uintptr_t)value;
}

/* replay.c: takes one record, in time order. */
void tp_replay_record(tp_tracked_process *process, const tp_event_record *record);
void tp_replay_finish(tp_tracked_process *process);
void tp_replay_free(tp_tracked_process *process);

/* time_split.c. Call this after any change to a request's threads, calls or awaits. NULL is fine.
 */
void tp_split_update(tp_tracked_process *process, tp_tracked_request *request);
/* Ends the current step now, and starts another like it. */
void tp_split_cut(tp_tracked_process *process, tp_tracked_request *request);
/* Adds a step that ends now to a request, or for NULL to the background. */
void tp_split_add_step(tp_tracked_process *process, tp_tracked_request *request, tp_step step);
tp_time_kind tp_split_thread_kind(const tp_tracked_process *process,
                                  const tp_tracked_thread *thread);

/* calls.c. `request` is NULL outside one. */
void tp_call_start(tp_tracked_process *process, tp_tracked_request *request,
                   const tp_event_record *record, uint32_t site);
void tp_call_stop(tp_tracked_process *process, tp_tracked_request *request,
                  const tp_event_record *record);
void tp_call_set_method(tp_tracked_process *process, tp_tracked_request *request,
                        const tp_event_record *record, const char *method);
/* The call inside which a thread runs, or NULL. */
tp_open_call *tp_call_of_thread(const tp_tracked_thread *thread);

/* tracker.c. The id of the text in `scratch`, or of a stand-in if there are too many. */
uint32_t tp_tracker_keep_text(tp_request_tracker *tracker);
/* The same for a route. Routing ignores letter case, so the first spelling stands for all. */
uint32_t tp_tracker_keep_route(tp_request_tracker *tracker);

/* awaits.c. */
void tp_await_begin(tp_tracked_process *process, tp_tracked_thread *thread,
                    const tp_record_detail *detail);
void tp_await_end(tp_tracked_process *process, tp_tracked_thread *thread, uint64_t task);
/* The site of the await that a request's progress depends on, or TP_NO_SITE. */
uint32_t tp_await_site(const tp_tracked_request *request);
/* The site that leads to the async method that a thread runs, or TP_NO_SITE. */
uint32_t tp_await_caller(tp_tracked_thread *thread);
void tp_awaits_forget(tp_tracked_request *request);
void tp_awaits_free(tp_tracked_process *process);

/* waits.c. */
void tp_wait_start(tp_tracked_process *process, tp_tracked_thread *thread, tp_wait_source source,
                   uint32_t site, tp_tracked_thread *holder);
void tp_wait_stop(tp_tracked_process *process, tp_tracked_thread *thread, tp_wait_source source);
/* For a wait whose end will not come. */
void tp_wait_forget(tp_tracked_thread *thread);
/* A thread's stack was taken while it was outside managed code. */
void tp_wait_locate(tp_tracked_process *process, tp_tracked_thread *thread, uint32_t site);
/* Call this when a thread runs again, before its state says so. */
void tp_wait_wake(tp_tracked_process *process, tp_tracked_thread *thread);
/* Tells those that wait for a thread's lock what it is doing. */
void tp_wait_tell_waiters(tp_tracked_thread *holder, tp_time_kind kind, uint32_t site);
