/* A profile's weights by source line. */
#pragma once

#include "tool/query/totals.h"

/* Moves the samples of inlined code that has no line to the line that calls it. */
void tp_line_totals_fold_inlined(tp_profile *profile);

/* Each key is a frame that stands for all of its function, file and line. Frames without a line
 * are grouped by function. Release with TP_VEC_FREE. */
tp_totals tp_totals_by_line(const tp_profile *profile);
/* The same by file and line alone, over the frames that have a line and are marked in `chosen`. */
tp_totals tp_totals_by_line_within(const tp_profile *profile, const bool *chosen);

/* Marks the functions that a user means by `name`, with their async bodies, iterators, lambdas and
 * local functions. A whole name wins over a part of one. The caller frees the result. */
bool *tp_functions_of_source(const tp_profile *profile, const char *name);
