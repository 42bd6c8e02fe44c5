/* Collects the readings of EventCounters and Meters, from a trace or from a live stream. */
#pragma once

#include "tool/model/counter_selection.h"
#include "tool/model/filter.h"
#include "tool/model/series.h"

/* Further series are counted, and left out. */
enum {
    TP_MAX_COUNTERS = 100000
};

typedef struct tp_counters_options {
    tp_filter filter;                      /* its times, and its patterns on provider and name */
    const tp_counter_selection *selection; /* NULL for all */
    size_t history;                        /* readings to keep of each; 0 for all */

    bool by_process; /* each process has series of its own */

    /* For a live session. Metrics of other sessions are ignored. */
    const char *session_id;
    const char *client_id;
    double interval_s;

    void *self;
    /* The counter has a new latest reading. May be NULL. */
    void (*on_reading)(void *self, const tp_series *counter, int64_t unix_ns);
} tp_counters_options;

typedef struct tp_counters tp_counters;

tp_counters *tp_counters_new(const tp_counters_options *options);
void tp_counters_free(tp_counters *counters);
tp_sink tp_counters_sink(tp_counters *counters);

/* By process, provider (Meters first), name and tags. Release it with TP_VEC_FREE; its items last
 * with `counters`. */
tp_series_list tp_counters_list(tp_counters *counters, bool current_only);

bool tp_counters_have(const tp_counters *counters, const tp_counter_choice *choice);

typedef struct tp_counter_problem {
    const char *text;
    bool is_fatal; /* the target will send no Meter's values */
} tp_counter_problem;

/* What the target complained of, or what we left out: each once, in order. NULL past the last. */
const tp_counter_problem *tp_counters_problem(const tp_counters *counters, size_t index);
uint64_t tp_counters_lost_events(const tp_counters *counters);
