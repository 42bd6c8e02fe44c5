/* Records one runtime by a plan: its sessions, the OS sampler's view of them, and thread times.
 * It knows nothing of files. Each stream goes to a sink that the caller makes. */
#pragma once

#include "tool/record/plan.h"
#include "tool/record/sampler/sampler.h"
#include "tool/record/session_group.h"
#include "tool/target/target.h"

typedef struct tp_runtime_recorder tp_runtime_recorder;

typedef struct tp_runtime_recorder_options {
    const tp_plan *plan; /* must outlive the recorder */
    tp_capabilities capabilities;
    tp_sampler *sampler; /* that covers the process, or NULL */
    /* Called once for each stream, as tp_rewriter_add_source is. */
    void *self;
    tp_sink (*add_source)(void *self);
    /* These also see the events that the user asked for. */
    const tp_sink *observers;
    size_t observer_count;
} tp_runtime_recorder_options;

/* What a runtime that joins now allows. */
tp_capabilities tp_runtime_capabilities(const tp_target *target, const tp_runtime *runtime,
                                        bool os_samples);

/* Call it from `join`. It adds the plan's sessions to the group. */
tp_runtime_recorder *tp_runtime_recorder_open(tp_session_group *group,
                                              const tp_runtime_recorder_options *options);
/* Call it from `tick`, until the stop begins. */
void tp_runtime_recorder_tick(tp_runtime_recorder *recorder);
/* Call it from `leave`. False if a session was cut short. */
bool tp_runtime_recorder_close(tp_runtime_recorder *recorder);
