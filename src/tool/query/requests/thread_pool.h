/* One process's thread pool: its size, its queue, and when it was starved. */
#pragma once

#include "tool/model/request_events.h"
#include "tool/query/requests/request.h"

/* The runtime reports starvation when no item has left the queue for this long. */
#define TP_POOL_PATIENCE_NS INT64_C(500000000)

typedef struct tp_pool_size {
    int64_t time_ns;
    uint32_t threads; /* from then on */
} tp_pool_size;

/* What happened to the queue in one TP_POOL_TICK_NS. */
typedef struct tp_pool_tick {
    int64_t time_ns;       /* of its start */
    int64_t queued_change; /* how many more items wait at its end */
    int64_t longest_delay_ns;
} tp_pool_tick;

typedef struct tp_starvation {
    int64_t start_ns;
    int64_t end_ns;
    uint32_t threads_added;
    bool is_certain; /* else it takes several added threads */
} tp_starvation;

/* The blocking waits at one site, on any thread. */
typedef struct tp_pool_wait {
    uint32_t site;
    tp_time_kind kind;
    uint64_t count;
    int64_t wait_ns;
    int64_t max_ns;
    bool met_starvation;
    bool is_estimate; /* from stacks alone */
} tp_pool_wait;

#define TP_POOL_TICK_NS INT64_C(100000000)

typedef struct tp_thread_pool {
    uint32_t pid;
    TP_VEC(tp_pool_size) sizes;
    uint32_t threads_at_first; /* before the first of `sizes` */
    uint32_t most_threads;
    TP_VEC(tp_pool_tick) ticks; /* in order, once it is finished; only those with work */
    TP_VEC(tp_time_range) gaps; /* in which the queue was not recorded */
    int64_t longest_delay_ns;
    TP_VEC(tp_starvation) starvations; /* in order and apart, once it is finished */
    int64_t starved_ns;
    TP_VEC(tp_pool_wait) waits;

    uint64_t adjustment_reason;
    int64_t last_starved_ns;
    tp_map enqueued_ns;
    tp_map tick_numbers;
    tp_map wait_numbers;
} tp_thread_pool;

tp_thread_pool tp_thread_pool_of(uint32_t pid);
void tp_thread_pool_free(tp_thread_pool *pool);

/* In time order. `value` is the number of threads, the reason for an adjustment or a work item's
 * id. Other kinds of event are ignored. */
void tp_thread_pool_add(tp_thread_pool *pool, tp_request_event kind, int64_t time_ns,
                        uint64_t value);
void tp_thread_pool_add_wait(tp_thread_pool *pool, const tp_step *wait, int64_t end_ns);
/* The same for a wait of which only one moment was seen. */
void tp_thread_pool_add_estimate(tp_thread_pool *pool, const tp_step *wait, int64_t end_ns);
void tp_thread_pool_add_gap(tp_thread_pool *pool, tp_time_range gap);
void tp_thread_pool_finish(tp_thread_pool *pool);
