/* Time series from EventCounters and from Meters. */
#pragma once

#include "tool/base/memory.h"

typedef enum tp_series_kind {
    TP_SERIES_GAUGE,     /* a level: gauges, means and up-down counters */
    TP_SERIES_RATE,      /* something that only grows; a reading is its growth in one interval */
    TP_SERIES_HISTOGRAM, /* a reading is the number of measurements in one interval */
    TP_SERIES_QUANTILE,  /* of a histogram's measurements in one interval */
} tp_series_kind;

typedef struct tp_reading {
    int64_t time_ns;
    double value;
    double interval_s; /* the time that it covers; 0 if unknown */
} tp_reading;

/* One combination of tags of one instrument. Strings are never NULL. */
typedef struct tp_series {
    const char *provider;
    const char *name;
    const char *display_name; /* a Meter's is its name */
    const char *unit;
    const char *tags; /* "key=value,key=value" */
    const char *meter_tags;
    const char *instrument_tags;
    uint32_t instrument; /* tells apart instruments that agree in all of the above */
    uint32_t pid;        /* 0, unless it was read from files */
    bool is_meter;
    tp_series_kind kind;
    const struct tp_series *histogram; /* of a quantile; NULL if the target sends no counts */
    double quantile;                   /* from 0 to 1 */
    double nominal_s;                  /* the interval that was asked for; 0 if unknown */

    TP_VEC(tp_reading) readings; /* the latest ones, oldest first; never empty */
    double total;                /* of a rate or histogram, as far back as the target knows */
    double sum;                  /* of a histogram's measurements */
} tp_series;

typedef TP_VEC(const tp_series *) tp_series_list;

static inline const tp_reading *tp_series_latest(const tp_series *counter)
{
    return &counter->readings.items[counter->readings.count - 1];
}

static inline bool tp_series_accumulates(const tp_series *counter)
{
    return counter->kind == TP_SERIES_RATE || counter->kind == TP_SERIES_HISTOGRAM;
}

/* A reading as people want it: growth per second, or else the value. NAN if that is unknown. */
double tp_series_level(const tp_series *counter, const tp_reading *reading);

/* These append to `out`. */
/* The meter's, the instrument's and the series' own tags, without the percentile. */
void tp_series_tags(const tp_series *counter, tp_buffer *out);
/* "NAME[tags,p95]". */
void tp_series_label(const tp_series *counter, tp_buffer *out);
/* The unit of tp_series_level, such as "By/s". */
void tp_series_level_unit(const tp_series *counter, tp_buffer *out);
