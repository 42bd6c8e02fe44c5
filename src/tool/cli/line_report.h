/* What `report lines` and `report source` share. */
#pragma once

#include "tool/cli/symbol_options.h"

typedef struct tp_line_report {
    const tp_args *args;
    const char *typed; /* the inputs, as they would be typed again */
    const tp_trace *trace;
    tp_profile *profile;
    tp_lines *lines;
} tp_line_report;

/* Reads the trace, calls `print` with a profile that has lines, and returns the exit code. */
int tp_line_report_run(const tp_args *args,
                       bool (*print)(const tp_line_report *report, tp_error *error));

/* Why the function has a frame without a line. */
tp_line_gap tp_line_report_gap(const tp_line_report *report, const tp_function *function);
