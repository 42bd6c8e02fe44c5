/* Time series from EventCounters and from Meters. */
#pragma once

#include "base/memory.h"

typedef enum tp_counter_kind {
    TP_COUNTER_GAUGE,     /* a level: gauges, means and up-down counters */
    TP_COUNTER_RATE,      /* something that only grows; a reading is its growth in one interval */
    TP_COUNTER_HISTOGRAM, /* a reading is the number of measurements in one interval */
    TP_COUNTER_QUANTILE,  /* of a histogram's measurements in one interval */
} tp_counter_kind;

typedef struct tp_reading {
    int64_t time_ns;
    double value;
    double interval_s; /* the time that it covers; 0 if unknown */
} tp_reading;

/* One combination of tags of one instrument. Strings are never NULL. */
typedef struct tp_counter {
    const char *provider;
    const char *name;
    const char *display_name; /* a Meter's is its name */
    const char *unit;
    const char *tags; /* "key=value,key=value" */
    const char *meter_tags;
    const char *instrument_tags;
    uint32_t instrument; /* tells apart instruments that agree in all of the above */
    bool is_meter;
    tp_counter_kind kind;
    double quantile;  /* from 0 to 1 */
    double nominal_s; /* the interval that was asked for; 0 if unknown */

    TP_VEC(tp_reading) readings; /* the latest ones, oldest first; never empty */
    double total;                /* of a rate or histogram, as far back as the target knows */
    double sum;                  /* of a histogram's measurements */
} tp_counter;

typedef TP_VEC(const tp_counter *) tp_counter_list;

static inline const tp_reading *tp_counter_latest(const tp_counter *counter)
{
    return &counter->readings.items[counter->readings.count - 1];
}

static inline bool tp_counter_accumulates(const tp_counter *counter)
{
    return counter->kind == TP_COUNTER_RATE || counter->kind == TP_COUNTER_HISTOGRAM;
}

/* A reading as people want it: growth per second, or else the value. NAN if that is unknown. */
double tp_counter_level(const tp_counter *counter, const tp_reading *reading);

/* These append to `out`. */
/* The meter's, the instrument's and the series' own tags, without the percentile. */
void tp_counter_tags(const tp_counter *counter, tp_buffer *out);
/* "NAME[tags,p95]". */
void tp_counter_label(const tp_counter *counter, tp_buffer *out);
/* The unit of tp_counter_level, such as "By/s". */
void tp_counter_level_unit(const tp_counter *counter, tp_buffer *out);
