/* Which files a query reads, and where each lies on the recording's clock. */
#pragma once

#include "tool/query/time_bounds.h"

typedef struct tp_selection {
    const char *const *paths; /* traces and folders of them; "-" is standard input */
    size_t path_count;
    /* Pids, names or arguments, which may have a `*`. None keeps all. */
    const char *const *processes;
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

/* Whether a file's name ends as that of a trace does, with or without compression. */
bool tp_is_trace_name(const char *name);
