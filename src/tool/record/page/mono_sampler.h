/* Samples the C# stack of a page from outside its process, on a thread of its own. */
#pragma once

#include "tool/record/page/mono_walker.h"
#include "tool/record/page/page_memory.h"

typedef struct tp_mono_sampler_options {
    tp_mono_facts facts;
    tp_page_memory memory;
    int64_t period_ns;
} tp_mono_sampler_options;

typedef struct tp_mono_sample {
    int64_t time_ns;
    tp_mono_stack stack;
} tp_mono_sample;

typedef TP_VEC(tp_mono_sample) tp_mono_samples;

typedef struct tp_mono_sampler tp_mono_sampler;

tp_mono_sampler *tp_mono_sampler_start(const tp_mono_sampler_options *options);
/* The stacks that it gave end with it. Accepts NULL. */
void tp_mono_sampler_free(tp_mono_sampler *sampler);

/* Appends the samples since the last call. False if the memory is not laid out as expected. */
bool tp_mono_sampler_take(tp_mono_sampler *sampler, tp_mono_samples *samples);
