/* The kernel's side of the OS sampler: CPU-clock events, and the rings that they write to. */
#pragma once

#include "common/own_events.h"
#include "tool/base/error.h"
#include "tool/host/procfs.h"

typedef struct tp_perf_events tp_perf_events;

typedef enum tp_perf_kind {
    TP_PERF_SAMPLE,
    TP_PERF_MAPPING,
    TP_PERF_NAME,
    TP_PERF_EXEC,
    TP_PERF_FORK,
    TP_PERF_EXIT,
    TP_PERF_LOST,
    TP_PERF_SWITCH,
} tp_perf_kind;

typedef struct tp_perf_record {
    tp_perf_kind kind;
    int64_t time_ns; /* CLOCK_MONOTONIC */
    uint32_t pid;
    uint32_t thread;
    /* Of the events opened for a thread or inherited from it: that thread's place in the order of
     * tp_perf_events_add. */
    uint32_t origin;
    union {
        tp_cursor chain; /* SAMPLE: for tp_perf_frames */
        tp_mapping mapping;
        const char *name; /* NAME and EXEC */
        struct {
            uint32_t pid;
            uint32_t thread;
        } parent;                  /* FORK */
        uint64_t lost;             /* LOST, which has no process or thread */
        tp_own_thread_state state; /* SWITCH */
    };
    void *storage; /* of what it points to */
    uint64_t arrival;
} tp_perf_record;

typedef TP_VEC(tp_perf_record) tp_perf_records;

enum {
    TP_PERF_MAX_FRAMES = 1024
};

/* NULL if this user may not sample. */
tp_perf_events *tp_perf_events_new(uint32_t hz, bool from_exec, bool switches, tp_error *error);
void tp_perf_events_free(tp_perf_events *events);
bool tp_perf_events_see_kernel(const tp_perf_events *events);
uint32_t tp_perf_events_max_frames(const tp_perf_events *events);

/* Samples a thread and all that it starts. That it has already exited is no error. */
bool tp_perf_events_add(tp_perf_events *events, uint32_t thread, tp_error *error);
void tp_perf_events_disable(tp_perf_events *events);

/* Adds what the rings hold to `records`, and sorts those by time. Free each one's `storage`. */
void tp_perf_events_read(tp_perf_events *events, tp_perf_records *records);

/* Decodes a chain into a leaf and its return addresses; returns how many. */
uint32_t tp_perf_frames(tp_cursor chain, uint64_t frames[TP_PERF_MAX_FRAMES]);
