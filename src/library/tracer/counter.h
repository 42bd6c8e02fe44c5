/* The registry of counters, and which session polls each one when. These functions need the lock.
 */
#pragma once

#include <tracepipe/counters.h>

#include "library/os/os.h"
#include "library/tracer/histogram.h"
#include "library/tracer/provider.h"

/* One session's interest in one counter, in one of the two forms. */
typedef struct tp_subscription {
    struct tp_subscription *next;
    unsigned slot;
    bool is_metric;         /* else an EventCounter */
    bool has_begun;         /* the counter's state at the start is known */
    const char *session_id; /* of a metric, as the tool gave it */
    uint64_t interval_ns;
    uint64_t due_ns;
    uint64_t published_ns;
    double published_value;
    uint32_t seen_buckets[]; /* of a histogram */
} tp_subscription;

struct tp_counter {
    tp_counter *next;
    tp_provider_state *provider;
    tp_counter_options options; /* with copies of its strings */
    tp_subscription *subscriptions;
    uint32_t id;
    bool is_removed; /* by its own callback; the service frees it */
    /* The level, the total, or the sum of a histogram's measurements. */
    _Atomic double value;
    atomic_uint buckets[];
};

/* Weak: NULL in a program that makes no counter, and so links none of this. */
TP_OS_WEAK void tp_counters_remove(const tp_provider_state *provider);
TP_OS_WEAK void tp_counters_subscribe(unsigned slot);
TP_OS_WEAK void tp_counters_unsubscribe(unsigned slot);
/* For the service; releases the lock for each counter that is due. */
TP_OS_WEAK uint64_t tp_counters_poll(void);
