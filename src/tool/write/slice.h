/* Passes on part of a trace, with everything that its names depend on. */
#pragma once

#include "tool/base/memory.h"
#include "tool/query/event_selector.h"

typedef struct tp_slice {
    tp_sink out;
    tp_filter filter; /* its times and threads apply to every event, and the rest to samples */
    tp_event_selector *selector; /* NULL if times, processes and threads are all that count */
    /* Whole names in any letter case, or patterns with `*`. With none, every provider is kept. */
    const char *const *providers;
    size_t provider_count;

    uint64_t samples_kept; /* by the names */
    uint64_t samples_left_out;
    tp_buffer payload;
    uint64_t matched;      /* events that were kept for their own sake */
    TP_VEC(uint8_t) roles; /* by schema index */
    TP_VEC(struct tp_slice_writer) writers;
    tp_map writers_by_thread; /* to an index + 1 */
    struct tp_slice_writer *recent_writer;
    TP_VEC(struct tp_slice_clock) clocks;
    tp_map clocks_by_thread;
    bool has_own_sampler;
    uint64_t round;          /* of the runtime's sampler */
    tp_map rounds_by_thread; /* the last in which each was sampled */
} tp_slice;

/* Zero the slice and set its first five members; `out` must have every function but `wants`. */
tp_sink tp_slice_sink(tp_slice *slice);
/* Keeps the counts, so that the slice can go on with another file. */
void tp_slice_free(tp_slice *slice);
