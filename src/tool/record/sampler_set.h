/* The OS samplers of one recording. Each follows a process and its descendants into their files. */
#pragma once

#include "tool/record/outputs.h"

/* The caller sets the first two members. */
typedef struct tp_sampler_set {
    tp_outputs *outputs;
    tp_sampler_options options; /* but for the process and the callbacks */
    TP_VEC(struct tp_sampled_tree *) trees;
    bool is_stopped;
} tp_sampler_set;

/* NULL if the kernel refuses. */
tp_sampler *tp_sampler_set_add(tp_sampler_set *set, tp_pid pid, tp_error *error);
/* The one that was added first, or NULL. */
tp_sampler *tp_sampler_set_first(const tp_sampler_set *set);

/* After the stop, both do nothing. */
void tp_sampler_set_drain(tp_sampler_set *set);
void tp_sampler_set_stop(tp_sampler_set *set);

/* Once the files are closed. */
void tp_sampler_set_free(tp_sampler_set *set);
