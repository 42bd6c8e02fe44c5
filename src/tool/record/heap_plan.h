/* What a heap snapshot will cost its target, and how large a buffer it can afford.
 * The runtime pauses for the whole walk, and keeps all of its events in its own memory meanwhile.
 */
#pragma once

#include "tool/host/memory_limit.h"

enum {
    TP_HEAP_MAX_BUFFER_MB = 4095 /* the runtime's own limit; it touches only what it fills */
};

typedef struct tp_heap_plan {
    uint32_t buffer_mb;
    char *memory_warning; /* or NULL */
    char *pause_warning;  /* likewise */
} tp_heap_plan;

/* `memory` is NULL for a target that we cannot see. `asked_mb` is the user's choice, or 0. */
tp_heap_plan tp_heap_plan_make(const tp_memory_limit *memory, uint32_t asked_mb);
void tp_heap_plan_free(tp_heap_plan *plan);
