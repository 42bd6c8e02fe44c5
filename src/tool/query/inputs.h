/* Which files a query reads, and where each lies on the recording's clock. */
#pragma once

#include "tool/base/error.h"
#include "tool/base/notes.h"
#include "tool/model/filter.h"

typedef enum tp_time_origin {
    TP_TIME_UNBOUNDED,
    TP_TIME_AFTER_START,
    TP_TIME_BEFORE_END,
    TP_TIME_OF_DAY, /* since 1970 */
} tp_time_origin;

/* The value of --from or --to. */
typedef struct tp_time_bound {
    tp_time_origin origin;
    int64_t ns;
    const char *text; /* as it was typed */
} tp_time_bound;

/* Accepts a duration, one with a minus before it, and a date with a time. */
bool tp_parse_time_bound(const char *text, tp_time_bound *bound);

typedef struct tp_selection {
    const char *const *paths; /* traces and folders of them; "-" is standard input */
    size_t path_count;
    const char *const
        *processes; /* pids, names or arguments, which may have a `*`; none keeps all */
    size_t process_count;
    tp_time_bound from;
    tp_time_bound to;
} tp_selection;

typedef struct tp_input_file {
    char *path;
    tp_trace_header header; /* zeroed if it was not needed, or cannot be read */
    int64_t offset_ns;      /* of its start, after the earliest one */
    bool is_stream;         /* it can be read only once */
    bool is_from_folder;
    bool is_left_out;
} tp_input_file;

typedef struct tp_inputs {
    TP_VEC(tp_input_file) files; /* by start */
    size_t found_count;          /* with those that the selection left out */
    tp_time_bound from;
    tp_time_bound to;
    TP_VEC(uint32_t) pids;
} tp_inputs;

/* Fills a zeroed `inputs`, and sets the filter's times and processes. Free it even on a failure. */
bool tp_inputs_find(tp_inputs *inputs, const tp_selection *selection, tp_filter *filter,
                    tp_notes *notes, tp_error *error);
void tp_inputs_free(tp_inputs *inputs);

/* After reading: says so if the times lie outside the recording. That is an error where they were
 * meant as a time of day. */
bool tp_inputs_check_times(const tp_inputs *inputs, const tp_filter *filter, const tp_trace *whole,
                           tp_notes *notes, tp_error *error);

/* Whether a file's name ends as that of a trace does, with or without compression. */
bool tp_is_trace_name(const char *name);
