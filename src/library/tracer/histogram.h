/* A histogram that threads add to without a lock. Its buckets are a 32nd of a power of two wide. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

enum {
    TP_HISTOGRAM_STEP_BITS = 5,
    TP_HISTOGRAM_LOWEST_EXPONENT = -30,
    TP_HISTOGRAM_HIGHEST_EXPONENT = 40,
    /* The first bucket takes all below the range, and the last all above. */
    TP_HISTOGRAM_BUCKETS = 1 + ((TP_HISTOGRAM_HIGHEST_EXPONENT - TP_HISTOGRAM_LOWEST_EXPONENT)
                                << TP_HISTOGRAM_STEP_BITS),
    TP_HISTOGRAM_QUANTILES = 3
};

/* Of one interval. All but `count` come from the middles of the buckets. */
typedef struct tp_histogram_summary {
    uint64_t count;
    double lowest;
    double highest;
    double deviation;
    double quantiles[TP_HISTOGRAM_QUANTILES];
} tp_histogram_summary;

extern const double tp_histogram_quantiles[TP_HISTOGRAM_QUANTILES];

void tp_histogram_add(atomic_uint *buckets, double value);
/* Summarizes what was added since `seen`, a reader's copy of the buckets, and updates that. */
tp_histogram_summary tp_histogram_take(const atomic_uint *buckets, uint32_t *seen);
