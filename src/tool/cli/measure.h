/* Reading the one profile that an export, a comparison or a report is about. */
#pragma once

#include "tool/cli/input.h"
#include "tool/query/allocations.h"
#include "tool/query/contention.h"
#include "tool/query/exceptions.h"

/* --measure. */
extern const tp_option tp_measure_options[];

/* In the order of the option's choices. */
typedef enum tp_measure {
    TP_MEASURE_TIME,
    TP_MEASURE_ALLOC,
    TP_MEASURE_EXCEPTIONS,
    TP_MEASURE_CONTENTION,
} tp_measure;

typedef struct tp_measure_request {
    tp_state states; /* unless --state was given */
    int64_t time_slice_ns;
    bool lines;
} tp_measure_request;

typedef struct tp_measured {
    tp_input input;
    tp_lines *lines; /* or NULL */
    /* The measure's own is set; for time, `input.samples`. */
    tp_allocations *allocations;
    tp_exceptions *exceptions;
    tp_contention *contention;

    /* Set by tp_measured_read. */
    tp_profile *profile;
    const char *name;  /* "cpu", "wall", "alloc", "exceptions" or "contention" */
    const char *title; /* the same for people, but "elapsed" where that stands in for "cpu" */
} tp_measured;

/* Reads what --measure names. A profile without weight is an error, which says how to record one.
 * Close `measured` in either case. */
bool tp_measured_read(tp_measured *measured, const tp_args *args, const char *path,
                      tp_measure_request request, tp_error *error);
void tp_measured_close(tp_measured *measured);

/* Reads the report's FILE for one measure, with lines, and prints it. Returns the exit code. */
int tp_run_measure_view(const tp_args *args, tp_measure measure,
                        void (*print)(const tp_measured *measured));

/* A sentence that says why a trace may have nothing of a measure, and what to do. */
const char *tp_measure_advice(tp_measure measure);

/* For an empty report: blames the filters if there are any, and else gives `advice`. */
void tp_print_none_found(const tp_args *args, const char *what, const char *advice);
