/* What the views of requests and waits share. */
#pragma once

#include "tool/cli/input.h"
#include "tool/cli/table.h"
#include "tool/write/request_json.h"

/* Reads the report's files, adds the notes on their requests, and prints. Returns the exit code. */
int tp_run_request_view(const tp_args *args, tp_request_report_options options,
                        int (*print)(const tp_input *input, const tp_request_report *report));

/* Says why there is no request to show, and what to do. */
const char *tp_why_no_requests(const tp_request_report *report);

/* Begins the view's object with the clock, the notes and the counts of requests left out. */
tp_json tp_request_json_begin(const tp_input *input, const tp_request_report *report);

/* "93% in HTTP calls, 5% on the CPU": the largest kinds, at most `most`. Free it. */
char *tp_time_split_text(const int64_t time_ns[TP_TIME_KINDS], size_t most);

/* The rows of `waits`, which `threadpool` has too. */
void tp_waits_json(tp_json *json, const char *key, const tp_delays *waits, size_t limit);
void tp_waits_print(const tp_delays *waits, size_t limit);

/* How many of `count` rows to show; a limit of 0 is none. */
static inline size_t tp_rows_shown(size_t count, size_t limit)
{
    return limit ? TP_MIN(count, limit) : count;
}
