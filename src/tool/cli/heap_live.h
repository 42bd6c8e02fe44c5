/* Taking a heap snapshot of a verb's TARGET, with warnings and progress on standard error. */
#pragma once

#include "tool/cli/args.h"
#include "tool/model/event.h"
#include "tool/model/heap_graph.h"
#include "tool/target/target.h"

/* Zero means the default. */
typedef struct tp_heap_request {
    int64_t delay_ns;
    int64_t timeout_ns;
    uint32_t buffer_mb;
    bool verbose;
    const tp_sink *copy; /* also gets the events of the snapshot; or NULL */
} tp_heap_request;

/* Both return NULL on failure. The graph may have a `defect`, and the caller frees it. */
tp_target *tp_heap_open_target(const tp_args *args, tp_error *error);
tp_heap_graph *tp_heap_take(tp_target *target, const tp_heap_request *request, tp_error *error);
