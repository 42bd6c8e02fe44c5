/* Runs the runtime's sampler for a small part of the time. It stops every thread a thousand times a
 * second, which is too dear to leave on. */
#pragma once

#include "tool/record/sampler/thread_times.h"
#include "tool/record/session.h"

/* The caller sets the members up to `add_source`, and zeroes the rest. */
typedef struct tp_duty_cycle {
    tp_runtime *runtime;
    void *self;
    tp_sink (*add_source)(void *self);

    int64_t next_start_ns;
    int64_t stop_ns; /* 0 until the first sample */
    tp_remote_session *session;
    tp_thread_times *thread_times;
    tp_sink out;    /* zeroed once it has ended */
    tp_event last;  /* the latest sample, without what it borrowed */
    tp_map threads; /* that the burst has sampled */
} tp_duty_cycle;

/* Call it every 50 ms or so. */
void tp_duty_cycle_advance(tp_duty_cycle *cycle);
/* Ends any burst. */
void tp_duty_cycle_close(tp_duty_cycle *cycle);
