/* Takes the values out of SQL text, whatever its dialect. */
#pragma once

#include "common/buffer.h"

/* Appends `sql` on one line, without comments, and with a `?` for each string, number or list of
 * them. Where dialects disagree on the end of a string, the `?` stands for all the rest. The result
 * is never longer than `sql`. */
void tp_sql_mask(tp_buffer *out, const char *sql);
