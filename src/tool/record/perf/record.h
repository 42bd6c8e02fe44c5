/* Runs `perf record` on a target, and keeps beside its file what the runtimes say of their code. */
#pragma once

#include "tool/record/perf/perf_tool.h"
#include "tool/target/target.h"

typedef struct tp_perf_recording {
    tp_target_options target;
    const char *output;
    tp_perf_sampling sampling;
    int64_t duration_ns; /* 0 for no limit */
    bool inlines;        /* for a launch only */
} tp_perf_recording;

typedef struct tp_perf_outcome {
    int command_exit_code;
    size_t runtimes;
} tp_perf_outcome;

/* The files are those of tool/record/perf/folder.h, ready for tp_perf_inject. */
bool tp_perf_record_target(const tp_perf_recording *recording, tp_perf_outcome *outcome,
                           tp_error *error);
