/* Reading the one profile that an export, a comparison or a report is about. */
#pragma once

#include "tool/cli/input.h"
#include "tool/query/requests/report.h"

/* --measure. */
extern const tp_option tp_measure_options[];

typedef struct tp_measure_request {
    const tp_measure *measure; /* unless --measure was given; NULL is time */
    tp_state states;           /* unless --state was given */
    tp_grouping grouping;
    bool lines;
    bool lists_requests;
    const tp_sink *sink; /* that also sees the files, or NULL */
} tp_measure_request;

typedef struct tp_measured {
    tp_input input;
    const tp_measure *measure;
    tp_profile *profile;               /* the query's */
    const tp_request_report *requests; /* likewise, if it was asked for */
    const char *name;                  /* "cpu", "wall", or that of the measure */
    const char *title; /* the same for people, but "elapsed" where that stands in for "cpu" */
} tp_measured;

/* Reads one profile of the paths. One without weight is an error, which says how to record one.
 * Close `measured` in either case. */
bool tp_measured_read(tp_measured *measured, const tp_args *args, const char *const *paths,
                      size_t count, tp_measure_request request, tp_error *error);
void tp_measured_close(tp_measured *measured);

/* Prints a view of `profile`, which it may reshape, and returns the exit code. */
typedef int tp_profile_printer(const tp_input *input, tp_profile *profile);

/* Reads one profile of the report's files, and prints it. Returns the exit code. */
int tp_run_measure_view(const tp_args *args, tp_measure_request request, tp_profile_printer *print);
/* The same for an input that is open. It closes the input. */
int tp_finish_measure_view(tp_input *input, tp_measure_request request, tp_profile_printer *print);

/* Says why a profile of the measure is empty, and what to do. */
void tp_print_none_measured(const tp_args *args, const tp_measure *measure,
                            const tp_profile *profile);
/* The same for other events of the runtime's. `what` is plural, and `advice` says how to record it.
 */
void tp_print_absence(const tp_args *args, tp_coverage coverage, const char *what,
                      const char *advice);
/* Where a trace cannot tell what was recorded: blames the filters if there are any, and else gives
 * `advice`. */
void tp_print_none_found(const tp_args *args, const char *what, const char *advice);
