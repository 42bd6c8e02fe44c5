/* Stands in for common/calendar.c: JavaScript has a calendar already. */
#include <emscripten.h>

#include "common/calendar.h"

EM_JS(void, tp_js_split_time, (double unix_ms, tp_calendar_time *time),
      { tracepipeHost.splitTime(unix_ms, time); })

void tp_calendar_split(int64_t unix_ms, tp_calendar_time *time)
{
    tp_js_split_time((double)unix_ms, time);
}
