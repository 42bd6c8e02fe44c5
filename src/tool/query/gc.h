/* Garbage collections, and the pauses that they cause. All times are wall time. */
#pragma once

#include "tool/query/measures/allocations.h"

enum {
    TP_GC_UNKNOWN = -1,
    TP_GC_GENERATIONS = 3
};

typedef enum tp_gc_kind {
    TP_GC_BLOCKING,
    TP_GC_BACKGROUND,
    TP_GC_FOREGROUND /* blocking, while a background one runs */
} tp_gc_kind;

/* Sizes are of the whole heap with its gaps, and may be TP_GC_UNKNOWN. */
typedef struct tp_gc_collection {
    uint32_t pid;
    uint32_t number;
    uint32_t generation;
    const char *reason;
    tp_gc_kind kind;
    int64_t start_ns;
    int64_t end_ns;   /* TP_GC_UNKNOWN if the trace ends first */
    int64_t pause_ns; /* its part of all pauses; a background collection has two */
    int64_t before_bytes;
    int64_t after_bytes;
    int64_t promoted_bytes;
    int64_t large_bytes; /* of the large object heap, afterwards */
} tp_gc_collection;

/* From the collector's request to stop managed threads until they run again. Pauses never overlap.
 * Suspensions for a sampler or a debugger are not among them. */
typedef struct tp_gc_pause {
    int64_t start_ns;
    int64_t duration_ns;
    uint32_t pid;
} tp_gc_pause;

/* The collections that had one reason. */
typedef struct tp_gc_reason_total {
    const char *reason;
    uint64_t count;
    uint64_t full_count; /* of generation 2 */
    double pause_ns;
} tp_gc_reason_total;

typedef struct tp_gc_report {
    TP_VEC(tp_gc_collection) collections; /* by process, then by start */
    TP_VEC(tp_gc_pause) pauses;           /* likewise */
    TP_VEC(tp_gc_reason_total) by_reason; /* longest pauses first */
    int64_t most_large_bytes; /* of the large object heap after a collection, or TP_GC_UNKNOWN */
    uint64_t by_generation[TP_GC_GENERATIONS];
    int64_t duration_ns; /* of the trace, within the filter */
    int64_t pause_ns;
    int64_t median_pause_ns; /* these four by nearest rank */
    int64_t p90_pause_ns;
    int64_t p99_pause_ns;
    int64_t max_pause_ns;
    uint64_t other_suspensions;

    /* With no allocation events, it comes from the heap's growth between collections, and covers
     * only the time from the first to the last. */
    tp_allocation_basis allocation_basis;
    double allocated_bytes;
    double allocated_bytes_per_second; /* 0 if unknown */
} tp_gc_report;

typedef struct tp_gc tp_gc;

/* Keeps what starts within the filter's times; the rest of the filter does not apply. */
tp_gc *tp_gc_new(const tp_filter *filter);
void tp_gc_free(tp_gc *gc);
tp_sink tp_gc_sink(tp_gc *gc);

/* Valid from the end of the trace until `gc` is freed. */
const tp_gc_report *tp_gc_result(const tp_gc *gc);

/* For the runtime's name of a reason, such as "AllocLarge", a phrase for people. */
const char *tp_gc_reason_meaning(const char *reason);
/* Whether it means that the large object heap had used up its budget. */
bool tp_gc_reason_is_large(const char *reason);

/* "blocking", "background" or "foreground". */
const char *tp_gc_kind_name(tp_gc_kind kind);
