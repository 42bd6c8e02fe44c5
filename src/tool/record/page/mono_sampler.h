/* Samples the C# stack of a page from outside its process, on a thread of its own. */
#pragma once

#include "tool/record/page/mono_walker.h"

enum {
    TP_MONO_MARKER_BYTES = 16
};

typedef struct tp_mono_sampler_options {
    tp_mono_facts facts;
    /* Random bytes that the page has written into the linear memory, by which that is found. */
    uint8_t marker[TP_MONO_MARKER_BYTES];
    uint32_t marker_address;
    TP_VEC(int) pids; /* the processes that may hold it */
    int64_t period_ns;
} tp_mono_sampler_options;

typedef struct tp_mono_sample {
    int64_t time_ns;
    tp_mono_stack stack;
} tp_mono_sample;

typedef TP_VEC(tp_mono_sample) tp_mono_samples;

typedef enum tp_mono_obstacle {
    TP_MONO_NO_OBSTACLE,
    TP_MONO_DENIED,
    TP_MONO_UNKNOWN_LAYOUT
} tp_mono_obstacle;

typedef struct tp_mono_sampler tp_mono_sampler;

/* Takes over the options' `pids`. */
tp_mono_sampler *tp_mono_sampler_start(const tp_mono_sampler_options *options);
/* The stacks that it gave end with it. Accepts NULL. */
void tp_mono_sampler_free(tp_mono_sampler *sampler);

/* Appends the samples since the last call, and says why there will be none, if that is so. */
tp_mono_obstacle tp_mono_sampler_take(tp_mono_sampler *sampler, tp_mono_samples *samples);
