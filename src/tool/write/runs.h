/* A profile as each thread's unbroken stretches in one stack, which is what timelines show. */
#pragma once

#include "tool/model/profile.h"

typedef struct tp_run {
    double start_ns;
    double weight;
    uint32_t stack;
    bool after_gap; /* it does not begin where the one before it ends */
} tp_run;

typedef struct tp_thread_runs {
    const tp_thread *thread;
    double weight;
    TP_VEC(tp_run) runs;
} tp_thread_runs;

typedef TP_VEC(tp_thread_runs) tp_runs;

/* The threads that have samples, heaviest first. The profile loses its lines, and its labels become
 * frames. Runs do not overlap, and their weights add up to the profile's. */
tp_runs tp_runs_of(tp_profile *profile);
void tp_runs_free(tp_runs *threads);

/* "Thread 12", or "worker (12)". The caller frees it. */
char *tp_thread_title(const tp_thread *thread);
