/* The OS sampler: takes CPU samples of a process, its new threads and its new children through
 * perf_event_open, and delivers them as events (see common/own_events.h), with the names of the
 * code in them. All calls and callbacks are on the caller's thread. */
#pragma once

#include "tool/base/error.h"
#include "tool/model/event.h"

enum {
    /* In a virtual machine each interrupt can take 30 microseconds, so twice this would cost 3%.
     * It is not 500, to stay out of step with timers in the target. */
    TP_SAMPLER_DEFAULT_HZ = 499,
    /* A request's CPU time comes from context switches, and samples only give it lines. At a rate
     * above the kernel's tick, each switch also has to set the hardware's timer. */
    TP_SAMPLER_REQUESTS_HZ = 99,
    TP_SAMPLER_MAX_HZ = 20000,
};

typedef struct tp_sampler tp_sampler;

typedef struct tp_sampler_options {
    uint32_t pid;
    bool before_exec;        /* the process is being held before exec, where sampling will start */
    uint32_t hz;             /* samples per second of CPU time; 0 takes the default */
    bool context_switches;   /* also write TP_OWN_CONTEXT_SWITCH events */
    bool sink_keeps_rundown; /* so sampled methods need not be named again */
    const tp_sampler *sibling; /* an open one whose symbols this may share, or NULL */
    void *self;
    /* Asks where a process's events go: for `pid` at the first drain, and for a child at its first
     * sample. False leaves that process out. */
    bool (*open_process)(void *self, uint32_t pid, tp_sink *sink);
    /* May be NULL. Such a process has exited, and all its samples have been delivered. */
    void (*process_exited)(void *self, uint32_t pid);
} tp_sampler_options;

/* Whether this user may sample here at all. The error, here and below, is one line: the cause and
 * the remedy. `*sees_kernel` is false where time in system calls would go unsampled. */
bool tp_sampler_probe(bool *sees_kernel, tp_error *error);

/* NULL if the kernel refuses. */
tp_sampler *tp_sampler_open(const tp_sampler_options *options, tp_error *error);
bool tp_sampler_sees_kernel(const tp_sampler *sampler);

/* A sink to put beside the rewriter's on each runtime stream that names code of process `pid`.
 * From it the sampler learns which sampled ReadyToRun methods and stubs still need a name. Valid
 * until its `end` is called, or the sampler is freed. */
tp_sink tp_sampler_watch_runtime(tp_sampler *sampler, uint32_t pid);

/* Delivers the samples so far. They wait in memory, so call it a few times a second. */
void tp_sampler_drain(tp_sampler *sampler);

/* Ends sampling and delivers the rest. Call it before asking a runtime for its rundown. */
void tp_sampler_stop(tp_sampler *sampler);

/* Writes all the names that a process's samples have needed since the last call, and then starts
 * afresh, as if for a new file. The runtime's own method and module events are not among them. */
void tp_sampler_write_names(tp_sampler *sampler, uint32_t pid);

/* Writes a process's closing names and ends its sink. Call it once its runtime streams have ended,
 * before closing its file, and not from inside a callback. Later samples of it are dropped. */
void tp_sampler_finish_process(tp_sampler *sampler, uint32_t pid);

/* Touches no sink. */
void tp_sampler_free(tp_sampler *sampler);
