/* The store of counters, shared by the decoders of the two kinds of event. */
#pragma once

#include "tool/base/intern.h"
#include "tool/query/counters.h"

/* What a Meter says of an instrument once, before its values, and when it last spoke of it. */
typedef struct tp_instrument {
    const char *unit;
    const char *meter_tags;
    const char *instrument_tags;
    int64_t heard_ns;
} tp_instrument;

struct tp_counters {
    tp_counters_options options;
    int64_t start_unix_ns;
    int64_t latest_ns;
    uint32_t instance; /* with `pid`, the process of the event at hand; zeros unless `by_process` */
    uint32_t pid;
    uint64_t lost_events;

    tp_intern_table strings;
    tp_intern_table keys; /* whose ids index `all` */
    TP_VEC(tp_series *) all;
    TP_VEC(tp_counter_problem) problems;

    tp_map meters; /* the interned names of those seen */
    tp_intern_table instrument_keys;
    TP_VEC(tp_instrument) instruments;
    double meter_interval_s; /* of the collection under way; 0 if the target does not say */
    tp_buffer scratch;
};

/* Finds the series that `identity` describes, and adds a reading. Its strings need not last.
 * Returns the series, or NULL if it is not wanted. */
tp_series *tp_counters_add(tp_counters *counters, const tp_series *identity, tp_reading reading);
void tp_counters_complain(tp_counters *counters, bool is_fatal, const char *text);

bool tp_is_metrics_event(const tp_schema *schema);
void tp_counters_on_metrics_event(tp_counters *counters, const tp_event *event);

/* Reads a number that was written in any culture, without group separators. NAN if it is none. */
double tp_counter_parse_number(const char *text, size_t length);
