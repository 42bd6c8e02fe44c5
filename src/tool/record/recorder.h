/* Records a target into files: each runtime's sessions and the OS sampler, merged by process. */
#pragma once

#include "tool/record/live.h"
#include "tool/record/outputs.h"
#include "tool/record/plan.h"
#include "tool/record/stop_event.h"

typedef struct tp_recording {
    const tp_plan *plan;
    const char *path;
    int64_t duration_ns;       /* 0 for no limit */
    uint32_t sample_hz;        /* of the OS sampler; 0 for its default */
    tp_stop_event *stop_event; /* or NULL */

    /* The results, also after a failure. Every file is closed. Release with tp_outputs_free. */
    tp_outputs outputs;
    tp_live_status status;
    tp_provider_list heard; /* the providers that wrote something; the caller frees it */
} tp_recording;

/* Fills in what the plan asks of the target, before that is opened. */
void tp_recording_prepare_target(const tp_plan *plan, tp_target_options *options);

/* Tells the user how it goes, on standard error. */
bool tp_record(tp_target *target, tp_recording *recording, tp_error *error);
