/* Holds one process against the rules, and says when one fires. */
#pragma once

#include "tool/host/process.h"
#include "tool/model/event.h"
#include "tool/query/counters.h"
#include "tool/watch/rule.h"

/* The caller sets the members up to `fire`, and zeroes the rest. */
typedef struct tp_triggers {
    const tp_rules *rules;
    tp_pid pid;      /* 0 if we cannot see the process */
    int64_t hang_ns; /* a slow request fires when it ends, or once it has lasted this long */
    void *self;
    void (*fire)(void *self, const tp_rule *rule, const char *detail);

    int64_t suspended_ns; /* when the current pause for a collection began; 0 outside one */
    uint64_t suspending_thread;
    tp_map requests; /* from an activity to a tp_open_request */
    tp_buffer text;
    int64_t next_check_ns;
    int64_t cpu_read_ns;
    int64_t cpu_ns;
    tp_counters *counters;
    tp_map heard_counters; /* the rules whose counter has had a reading */
    int64_t first_reading_ns;
} tp_triggers;

void tp_triggers_free(tp_triggers *triggers);

/* For the events of every stream. The two events of a pause or a request share one. */
void tp_triggers_event(tp_triggers *triggers, const tp_event *event);
void tp_triggers_loss(tp_triggers *triggers);
/* For the one stream that has the counters. */
tp_sink tp_triggers_counter_sink(tp_triggers *triggers);

/* Checks what no event announces. Call it every 50 ms or so. */
void tp_triggers_advance(tp_triggers *triggers);
