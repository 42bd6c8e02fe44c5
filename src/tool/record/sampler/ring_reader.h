/* Empties the kernel's rings. Samples with their stacks fill one in a moment, so a thread does it
 * whenever a ring is half full, however busy the recorder is. */
#pragma once

#include "tool/base/error.h"
#include "tool/record/sampler/perf_records.h"

typedef struct tp_ring {
    int fd; /* of the first event on its CPU, to which the others send their records */
    struct perf_event_mmap_page *control; /* NULL if there is none */
    size_t mapped_bytes;
} tp_ring;

typedef struct tp_ring_reader tp_ring_reader;

/* Borrows the rings. `stack_bytes` is what each sample asks for. */
tp_ring_reader *tp_ring_reader_new(const tp_ring *rings, size_t count, size_t stack_bytes,
                                   tp_error *error);
void tp_ring_reader_free(tp_ring_reader *reader);

/* Appends all records so far. Returns whether a ring has been so full that it may have turned some
 * away. */
bool tp_ring_reader_take(tp_ring_reader *reader, tp_perf_records *records);
