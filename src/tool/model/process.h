/* A process of a recording. Consecutive chunks of one process make one of these. */
#pragma once

#include "tool/base/memory.h"
#include "tool/model/event.h"

/* Strings are never NULL. */
typedef struct tp_traced_process {
    uint32_t pid;
    const char *name; /* of its program: "Shop" for `dotnet Shop.dll` */
    const char *command_line;
    const char *arguments; /* its end, after the program */
    const char *os;
    const char *architecture;
    const char *path; /* of its first file */
    size_t file_count;
    tp_time_range span;  /* from its first file's start to its last one's end */
    int64_t duration_ns; /* for how long it was recorded, within the filter's times */

    /* Of its selected samples, if the query measures time and `times_processes`. */
    uint64_t samples;
    double running_ns;
    bool has_cpu_clock;  /* `running_ns` is CPU time, and no estimate */
    const char *hottest; /* the function with the most of it, or NULL */
} tp_traced_process;

typedef TP_VEC(tp_traced_process) tp_traced_processes;
