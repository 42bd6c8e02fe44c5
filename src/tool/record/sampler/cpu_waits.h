/* Records for how long a process's threads ran, and for how long they were ready but had no
 * processor. That tells a program that did less work on a busy machine from one that got faster. */
#pragma once

#include "tool/base/memory.h"
#include "tool/record/sampler/own_stream.h"

typedef struct tp_scheduled_thread {
    uint32_t id;
    uint64_t cpu_ns;
    uint64_t wait_ns;
} tp_scheduled_thread;

/* Start from a zeroed one. */
typedef struct tp_cpu_waits {
    TP_VEC(tp_scheduled_thread) threads; /* by id */
    int64_t read_ns;                     /* 0 before the first reading */
    uint64_t readings;
    int64_t next_reading_ns;
} tp_cpu_waits;

/* Call it often. Four times a second it writes a TP_OWN_CPU_WAIT event, and less often if that
 * would take more than 0.2% of a core. */
void tp_cpu_waits_tick(tp_cpu_waits *waits, tp_own_stream *stream);
void tp_cpu_waits_free(tp_cpu_waits *waits);
