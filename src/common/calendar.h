/* Dates and times of day, in UTC. */
#pragma once

#include <stdint.h>

/* Laid out as in a trace's header. */
typedef struct tp_calendar_time {
    uint16_t year;
    uint16_t month;   /* from 1 */
    uint16_t weekday; /* 0 is Sunday */
    uint16_t day;     /* from 1 */
    uint16_t hour;
    uint16_t minute;
    uint16_t second;
    uint16_t millisecond;
} tp_calendar_time;

/* For a time from 1970 to 9999. */
void tp_calendar_split(int64_t unix_ms, tp_calendar_time *time);
