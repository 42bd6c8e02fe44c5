/* By hand, since the C libraries differ in their gmtime(), which may also read time zone files. */
#include "common/calendar.h"

enum {
    MS_PER_SECOND = 1000,
    MS_PER_DAY = 86400 * MS_PER_SECOND,
    EPOCH_YEAR = 1970,
    EPOCH_WEEKDAY = 4,
};

static unsigned days_in_month(unsigned year, unsigned month)
{
    static const uint8_t days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    return days[month - 1] + (month == 2 && year % (year % 100 ? 4 : 400) == 0);
}

void tp_calendar_split(int64_t unix_ms, tp_calendar_time *time)
{
    unsigned day = (unsigned)(unix_ms / MS_PER_DAY);
    unsigned ms = (unsigned)(unix_ms % MS_PER_DAY);
    unsigned weekday = (day + EPOCH_WEEKDAY) % 7;
    unsigned year = EPOCH_YEAR;
    unsigned month = 1;
    while (day >= days_in_month(year, month)) {
        day -= days_in_month(year, month);
        year += month / 12;
        month = month % 12 + 1;
    }
    unsigned seconds = ms / MS_PER_SECOND;
    *time = (tp_calendar_time){.year = (uint16_t)year,
                               .month = (uint16_t)month,
                               .weekday = (uint16_t)weekday,
                               .day = (uint16_t)(day + 1),
                               .hour = (uint16_t)(seconds / 3600),
                               .minute = (uint16_t)(seconds / 60 % 60),
                               .second = (uint16_t)(seconds % 60),
                               .millisecond = (uint16_t)(ms % MS_PER_SECOND)};
}
