/* The managed code of one process in which perf took samples, and the jitdump that describes it. */
#pragma once

#include "tool/record/perf/dumped_code.h"
#include "tool/record/perf/local_sources.h"
#include "tool/record/perf/perf_data.h"

/* At least one of `traced` and `dumped` is set. */
typedef struct tp_sampled_body {
    const tp_code *traced;
    const tp_dumped *dumped;
    uint64_t first_ns; /* of the samples that need it */
    uint64_t samples;  /* in the body itself */
} tp_sampled_body;

/* Start from `{.pid = PID}`, and add a trace, jitdumps or both. */
typedef struct tp_sampled_code {
    uint32_t pid; /* as perf numbers it */
    tp_trace_header trace;
    tp_code_map *code; /* these two are NULL without a trace */
    tp_lines *lines;
    tp_dumped_code dumped;

    TP_VEC(tp_sampled_body) bodies;
    tp_map body_numbers; /* from the address of a tp_code or a tp_dumped to an index, plus 1 */
    uint64_t first_ns;   /* of the bodies; 0 while there is none */
} tp_sampled_code;

void tp_sampled_code_free(tp_sampled_code *process);

void tp_sampled_code_add(tp_sampled_code *process, const tp_perf_data_record *sample);

typedef struct tp_perf_totals {
    uint64_t samples;
    uint64_t named_samples; /* in the code that was written */
    uint64_t lined_samples; /* in the part of it that has lines */
    uint64_t methods;
    uint64_t hollow_methods;               /* without their instructions */
    uint64_t samples_by_gap[TP_GAP_COUNT]; /* in the rest of it */
} tp_perf_totals;

/* Writes the jitdump, and adds to `totals`. The caller checks `out` for errors. */
void tp_sampled_code_write(const tp_sampled_code *process, tp_local_sources *sources, FILE *out,
                           tp_perf_totals *totals);
