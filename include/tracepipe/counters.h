/*
 * Counters, published at each tool's own interval as EventCounters and as Metrics, under their
 * provider's name. The rules in tracepipe.h apply.
 */
#pragma once

#include <tracepipe/events.h>

TP_BEGIN_API_

enum {
    TP_COUNTER_GAUGE = 0,    /* a level: the latest value is published */
    TP_COUNTER_RATE = 1,     /* a growing total: its increase over each interval is published */
    TP_COUNTER_HISTOGRAM = 2 /* measurements: each interval's mean and quantiles are published */
};

typedef struct tp_counter tp_counter;

typedef struct tp_counter_options {
    size_t size;
    const char *name;
    const char *description;
    const char *unit;
    const char *tags; /* "key=value,key=value"; counters may share a name if their tags differ */
    /* If set, gives a gauge's level or a rate's total whenever it is published. */
    double (*poll)(void *context);
    void *context;
    uint64_t kind; /* TP_COUNTER_... */
} tp_counter_options;

/*
 * Adds a counter to a registered provider. It lasts until tp_counter_free() or until the provider
 * is unregistered. On failure `*counter` is NULL, which the functions below accept and ignore.
 */
TP_API int tp_counter_new(tp_counter **counter, tp_provider *provider,
                          const tp_counter_options *options);

/* No other thread may be using the counter. Waits for its `poll` callback if that is running. */
TP_API void tp_counter_free(tp_counter *counter);

/* These take no lock, are safe in a signal handler, and ignore values that are not finite. */

/* Sets a gauge's level or a rate's total. */
TP_API void tp_counter_set(tp_counter *counter, double value);
/* Adds to a gauge's level or a rate's total. */
TP_API void tp_counter_add(tp_counter *counter, double amount);
/* Adds a measurement to a histogram. Quantiles are within 2% between 1e-9 and 1e12. */
TP_API void tp_counter_record(tp_counter *counter, double value);

TP_END_API_
