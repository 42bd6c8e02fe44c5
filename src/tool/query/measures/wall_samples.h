/* Weighs the runtime's samples. It samples every thread, asleep or not, at uneven intervals, so a
 * sample's weight is known only from what follows it, and whether it ran only from the thread's CPU
 * time, if the trace has that. Those come from other capture threads, in no fixed order, so samples
 * are held until a watermark. */
#pragma once

#include "tool/query/measures/idle_stacks.h"
#include "tool/query/tally_private.h"

/* The kinds of the tally's entries. */
typedef enum tp_observation_kind {
    TP_OBSERVATION_EXTERNAL,
    TP_OBSERVATION_MANAGED,
    TP_OBSERVATION_EVENT, /* no sample, but the stock tool gives it the time that follows */
    /* These two take their part of the time, but reach no entry: see sample_state.h. */
    TP_OBSERVATION_LEFT_OUT,
    TP_OBSERVATION_LEFT_OUT_BLOCKED,
} tp_observation_kind;

typedef struct tp_wall_samples {
    tp_tally *tally;
    bool as_stock; /* a sample weighs all the time to the next, even if the thread was away */
    bool has_cpu_times;
    TP_VEC(struct tp_wall_thread) threads;
    TP_VEC(uint8_t) stack_verdicts; /* whether each raw stack ends in a blocking call */
    tp_idle_stacks idle;            /* of use only without CPU times */
    size_t added;                   /* since the last flush */

    /* A round is one pass of the sampler over the threads. */
    uint64_t round;
    int64_t first_round_ns;
    int64_t round_ns;
} tp_wall_samples;

void tp_wall_samples_free(tp_wall_samples *wall);
void tp_wall_samples_add(tp_wall_samples *wall, const tp_event *event, tp_observation_kind kind);
void tp_wall_samples_cpu_time(tp_wall_samples *wall, const tp_event *event);
void tp_wall_samples_watermark(tp_wall_samples *wall, int64_t time_ns);
/* Passes everything that is still held to the tally. */
void tp_wall_samples_end(tp_wall_samples *wall);
/* The mean time between rounds, or 0. */
int64_t tp_wall_samples_period_ns(const tp_wall_samples *wall);
