/* --from and --to: how they are written, and where they fall on a recording's clock. */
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

/* The bound as a time after the recording's start, or `otherwise_ns` if none was given. */
int64_t tp_time_bound_settle(tp_time_bound bound, int64_t start_unix_ns, int64_t end_ns,
                             int64_t otherwise_ns);

/* After reading: says so if the bounds, as settled in `filter`, lie outside the recording. That is
 * an error where they were meant as a time of day. */
bool tp_time_bounds_check(tp_time_bound from, tp_time_bound to, const tp_filter *filter,
                          const tp_trace *whole, tp_notes *notes, tp_error *error);
