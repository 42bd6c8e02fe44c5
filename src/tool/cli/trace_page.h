/* Fills a page with everything that a trace or a heap snapshot has to show. */
#pragma once

#include "tool/cli/input.h"
#include "tool/query/counters.h"
#include "tool/query/gc.h"
#include "tool/read/heap_events.h"
#include "tool/write/page.h"

/* Start from a zeroed one. */
typedef struct tp_trace_page {
    tp_page page;
    tp_input input;
    tp_buffer gcdump; /* one that proved to be in a pipe or a compressed file */
    const tp_result *running;
    const tp_result *wall;
    const tp_result *allocations;
    const tp_result *exceptions;
    const tp_result *contention;
    tp_profile *heap_profile;
    tp_page_requests *requests;
    tp_gc *gc;
    tp_counters *counters;
    tp_heap_events *heap;
} tp_trace_page;

/* Reads the verb's operands. Free `self` whether this succeeds or not. */
bool tp_trace_page_read(tp_trace_page *self, const tp_args *args, tp_error *error);
void tp_trace_page_free(tp_trace_page *self);
