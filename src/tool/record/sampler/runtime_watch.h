/* Tells a sampled process what its runtime's events say about its code. */
#pragma once

#include "tool/base/units.h"
#include "tool/record/sampler/process.h"

enum {
    /* A runtime sends its events every 100 ms, so at most these last ones are still with it. */
    TP_RUNTIME_UNSENT_NS = 300 * TP_NS_PER_MS,
};

/* Zero it, and set the first member. */
typedef struct tp_runtime_watches {
    const tp_map *processes; /* tp_sampled_process by pid */
    TP_VEC(struct runtime_watch *) all;
} tp_runtime_watches;

tp_sink tp_runtime_watch_sink(tp_runtime_watches *watches, uint32_t pid);
void tp_runtime_watches_free_ended(tp_runtime_watches *watches);
void tp_runtime_watches_free(tp_runtime_watches *watches);
