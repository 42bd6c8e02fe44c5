/* What a recording's requests add up to: by route, by the line and call that took the time, and the
 * slowest in full. */
#pragma once

#include "tool/query/requests/url_patterns.h"

/* A request with its steps, in the order of their starts. */
typedef struct tp_request_detail {
    tp_request request;
    char *path;
    TP_VEC(tp_step) steps;
} tp_request_detail;

/* The figures leave out the requests that had not ended; `slowest` has them too. */
typedef struct tp_route {
    const char *name;
    uint64_t count;
    uint64_t errors;
    int64_t total_ns;
    int64_t time_ns[TP_TIME_KINDS];
    tp_latency latency;
    TP_VEC(tp_request_detail) slowest; /* the slowest first */

    TP_VEC(int64_t) durations_ns;
    int64_t all_time_ns[TP_TIME_KINDS]; /* with the unfinished */
    uint64_t samples[TP_TIME_KINDS];
    int64_t blocked_with_stack_ns; /* of the blocking that no event told of */
    int64_t blocked_without_stack_ns;
} tp_route;

static inline double tp_route_all_ns(const tp_route *route)
{
    double all_ns = 0;
    for (size_t kind = 0; kind < TP_TIME_KINDS; kind++)
        all_ns += (double)route->all_time_ns[kind];
    return all_ns;
}

/* The steps that agree in all but their times. */
typedef struct tp_step_total {
    tp_route *route;    /* NULL outside requests */
    tp_step step;       /* its duration is their sum */
    int64_t covered_ns; /* the same, but alike calls in parallel count once */
    uint64_t count;
    int64_t max_ns;
    uint64_t most_in_request; /* of calls with its text, at any site */
} tp_step_total;

typedef struct tp_request_report_options {
    const char *id;           /* for a view: replaces the filter's */
    size_t listed_count;      /* how many of the slowest to list; SIZE_MAX lists all */
    size_t details_per_route; /* how many of the slowest to keep in full */
    bool needs_samples;       /* even without requests: they tell what a lock's holder did */
    bool without_lines;       /* no step will be asked for its place */
    /* Sees each selected request. May be NULL. */
    void *self;
    void (*each)(void *self, const tp_ended_request *ended, const char *route);
} tp_request_report_options;

typedef struct tp_request_report {
    tp_request_tracker *tracker;
    TP_VEC(tp_route *) routes; /* the most time first */
    uint64_t count;            /* of the selected requests that ended */
    uint64_t unfinished_count; /* and that did not */
    TP_VEC(tp_request) listed; /* the slowest first */
    TP_VEC(tp_step_total) totals;
    bool has_guessed_lines; /* blocking without a stack got the lines of blocking with one */

    const tp_query *query;
    tp_request_report_options options;
    tp_map routes_by_name;
    tp_map total_numbers;
    TP_VEC(struct tp_call_text) call_texts;
    tp_url_patterns url_patterns;
} tp_request_report;

/* Adds the analysis to a query, which frees it. It is filled in by the run. A request is selected
 * by the query's request filter, and by its process and the time of its start. */
const tp_request_report *tp_query_requests(tp_query *query, tp_request_report_options options);

/* Whether the recording has any request, selected or not. */
static inline bool tp_request_report_has_requests(const tp_request_report *report)
{
    return report->tracker->coverage.started > 0;
}

/* The slowest that was kept in full, or NULL. */
const tp_request_detail *tp_request_report_slowest(const tp_request_report *report);
