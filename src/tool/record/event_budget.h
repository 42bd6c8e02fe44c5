/* How many events a session may take from a target, and how long it rests when it has taken more.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    /* An event with a stack costs the target about 10 us, so these are 2% and 0.5% of one core. */
    TP_USUAL_EVENTS_PER_S = 2000,
    TP_ALWAYS_ON_EVENTS_PER_S = 500,
};

typedef struct tp_event_budget {
    double events_per_s; /* 0 for no limit */
    double credit;       /* the events that it still allows */
    int64_t credited_ns; /* since the session's start */
} tp_event_budget;

tp_event_budget tp_event_budget_of(double events_per_s);

/* Counts an event, with its time since the session's start. False if it is one too many. */
bool tp_event_budget_spend(tp_event_budget *budget, int64_t time_ns);

/* How long a session rests that has gone over its budget. `last_rest_ns` is 0 the first time. */
int64_t tp_event_budget_rest_ns(const tp_event_budget *budget, int64_t last_rest_ns);
