/* Dates and times of day, as nanoseconds since 1970. */
#pragma once

#include "tool/base/units.h"

/* ISO 8601, as "2026-03-14T15:09:26.535Z" or "20260314T150926Z". The T may be a space, and the
 * seconds may be left out. The zone is Z, UTC, GMT or an offset; without one the time is local.
 * Also Unix time, as 10 digits of seconds or 13 of milliseconds. */
bool tp_parse_date(const char *text, int64_t *unix_ns);

/* In UTC, to the millisecond, in a form that tp_parse_date takes. */
tp_shown tp_show_date(int64_t unix_ns);
