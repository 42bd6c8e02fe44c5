/* What the three `counters` verbs share: their options, and the session that feeds them. */
#pragma once

#include "tool/cli/args.h"
#include "tool/query/counters.h"

/* --counters, --refresh-interval, --maxHistograms, --maxTimeSeries and --duration. */
extern const tp_option tp_watch_options[];

/* Every function may be NULL. */
typedef struct tp_counter_watcher {
    void *self;
    size_t history; /* readings to keep of each counter; at least 1 */
    /* Once the target is open. */
    bool (*begin)(void *self, const char *title, tp_error *error);
    void (*on_reading)(void *self, const tp_series *counter, int64_t unix_ns);
    /* After each interval's readings. Returning false stops the session. */
    bool (*on_batch)(void *self, tp_counters *counters, int64_t elapsed_ns);
    /* If `begin` succeeded. */
    bool (*end)(void *self, tp_error *error);
} tp_counter_watcher;

/* Watches the TARGET of `args` until something stops it, and returns the exit code. */
int tp_watch_counters(const tp_args *args, const tp_counter_watcher *watcher);
