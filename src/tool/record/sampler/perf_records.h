/* What the kernel writes to a ring. */
#pragma once

#include "common/own_events.h"
#include "tool/host/procfs.h"
#include "tool/record/sampler/unwind/walk.h"

#include <linux/perf_event.h>

#define TP_PERF_SAMPLE_FIELDS                                                      \
    (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_CALLCHAIN | \
     PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

typedef enum tp_perf_kind {
    TP_PERF_SAMPLE,
    TP_PERF_MAPPING,
    TP_PERF_DATA_MAPPING,
    TP_PERF_NAME,
    TP_PERF_EXEC,
    TP_PERF_FORK,
    TP_PERF_EXIT,
    TP_PERF_LOST,
    TP_PERF_SWITCH,
    TP_PERF_THROTTLE,
    TP_PERF_UNTHROTTLE,
} tp_perf_kind;

typedef struct tp_perf_record {
    tp_perf_kind kind;
    int64_t time_ns; /* CLOCK_MONOTONIC */
    uint32_t pid;
    uint32_t thread;
    /* Of the events opened for a thread or inherited from it: that thread's place in the order of
     * tp_perf_events_add. As parsed, the kernel's id of the event. */
    uint64_t origin;
    union {
        tp_cursor sample; /* for tp_perf_sample_read */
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

/* The registers to ask for. */
uint64_t tp_perf_register_mask(void);

/* False for a record of no interest. The record borrows `body`, which for a sample must end with
 * the last byte of stack that the kernel could copy. */
bool tp_perf_record_parse(struct perf_event_header header, tp_cursor body, tp_perf_record *record);

typedef struct tp_perf_sample {
    uint64_t chain[TP_PERF_MAX_FRAMES]; /* the kernel's frames and then the user's, leaf first */
    uint32_t depth;
    uint32_t kernel_depth;
    bool has_user; /* not in a 32-bit process, or late in an exit */
    tp_user_sample user;
} tp_perf_sample;

void tp_perf_sample_read(tp_cursor fields, tp_perf_sample *sample);
