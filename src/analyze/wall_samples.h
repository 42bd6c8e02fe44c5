/* Weighs the runtime's samples. It samples every thread, asleep or not, at uneven intervals, so a
 * sample's weight is known only from the next one, and whether it ran only from the thread's CPU
 * time, if the trace has that. */
#pragma once

#include "analyze/tally_private.h"
#include "wire/clr_events.h"

typedef struct tp_wall_samples {
    tp_tally *tally; /* the labels of its entries are tp_sample_kind values */
    TP_VEC(struct tp_wall_thread) threads;
    TP_VEC(uint8_t) stack_verdicts; /* whether each raw stack ends in a blocking call */
    bool has_cpu_times;

    /* A round is one pass of the sampler over the threads. */
    uint64_t round;
    int64_t first_round_ns;
    int64_t round_ns;
} tp_wall_samples;

void tp_wall_samples_free(tp_wall_samples *wall);
void tp_wall_samples_add(tp_wall_samples *wall, const tp_event *event, tp_sample_kind kind);
void tp_wall_samples_cpu_time(tp_wall_samples *wall, const tp_event *event);
/* Passes everything that is still held to the tally. */
void tp_wall_samples_end(tp_wall_samples *wall);
/* The mean time between rounds, or 0. */
int64_t tp_wall_samples_period_ns(const tp_wall_samples *wall);
