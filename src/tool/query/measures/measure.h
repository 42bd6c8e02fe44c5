/* What stacks can be weighed by. To add a measure, define a tp_measure in a file of its own, and
 * list it here and in measure.c. Every view, export and diff then takes it as --measure. */
#pragma once

#include "tool/query/coverage.h"
#include "tool/query/tally.h"

/* What one profile shows of a measure's samples. */
typedef struct tp_samples_view {
    tp_state states; /* replaces the filter's; only samples of time have a state */
    tp_lines *lines; /* or NULL */
} tp_samples_view;

typedef struct tp_measure {
    const char *name;
    const char *noun;            /* of its events, in the plural */
    const char *advice;          /* a sentence on how to record them */
    const tp_event_needs *needs; /* NULL if its profiles say themselves what was recorded */
    tp_pprof_type pprof;

    /* Once for each file. The sink feeds a tally, and its `self` is what the next two take. */
    tp_sink (*open)(const tp_tally_options *options);
    /* After the file has ended, maybe for several views. The caller frees the profile. */
    tp_profile *(*profile)(void *self, tp_samples_view view);
    void (*close)(void *self);
} tp_measure;

extern const tp_measure tp_measure_time;
extern const tp_measure tp_measure_alloc;
extern const tp_measure tp_measure_exceptions;
extern const tp_measure tp_measure_contention;
extern const tp_measure tp_measure_waits;

/* The choices of --measure, ending with NULL, and their names in the same order. */
extern const tp_measure *const tp_measures[];
#define TP_MEASURE_NAMES "time|alloc|exceptions|contention|waits"

/* Time as dotnet-trace weighs it. */
extern const tp_measure tp_measure_stock_time;

/* The name of a profile of the measure: its own, but "cpu" or "wall" for time. */
const char *tp_measure_name(const tp_measure *measure, const tp_profile *profile);
/* The same for people: "elapsed" where that stands in for "cpu". */
const char *tp_measure_title(const tp_measure *measure, const tp_profile *profile);
