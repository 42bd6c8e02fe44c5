/* Runs Linux perf: the one on PATH, or what the PERF variable names. */
#pragma once

#include "tool/base/error.h"

#include <stdint.h>
#include <sys/types.h>

typedef struct tp_perf_sampling {
    const char *event; /* NULL for perf's default */
    uint32_t rate;
    bool call_graphs;
} tp_perf_sampling;

typedef struct tp_perf_recorder {
    pid_t pid; /* 0 unless it runs */
    int control_fd;
    bool told_to_stop;
} tp_perf_recorder;

/* Starts `perf record` on a process and its future children, and waits until it samples. */
bool tp_perf_recorder_start(tp_perf_recorder *recorder, pid_t target,
                            const tp_perf_sampling *sampling, const char *output, tp_error *error);
/* Asks it to stop, without waiting. */
void tp_perf_recorder_stop(tp_perf_recorder *recorder);
/* Stops it and waits for its file. */
bool tp_perf_recorder_finish(tp_perf_recorder *recorder, tp_error *error);

/* Runs `perf inject --jit`. */
bool tp_perf_inject_jit(const char *input, const char *output, tp_error *error);
