#include "tool/base/date.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    FIRST_YEAR = 1970,
    LAST_YEAR = 2200, /* nanoseconds overflow soon after */
    TM_YEAR_BASE = 1900,
    MONTHS = 12,
    HOURS = 24,
    MINUTES = 60,
    SECONDS = 60,
    /* Of the times since 1970, from 2001 on. */
    UNIX_SECONDS_DIGITS = 10,
    UNIX_MILLISECONDS_DIGITS = 13,
};

/* Reads text from left to right. A failure is sticky. */
typedef struct date_scanner {
    const char *at;
    bool failed;
} date_scanner;

static bool take_one_of(date_scanner *in, const char *characters)
{
    bool found = *in->at && strchr(characters, *in->at);
    in->at += found;
    return found;
}

static void skip_spaces(date_scanner *in)
{
    in->at += strspn(in->at, " ");
}

static bool take_word(date_scanner *in, const char *word)
{
    bool found = strncmp(in->at, word, strlen(word)) == 0;
    in->at += found ? strlen(word) : 0;
    return found;
}

/* Takes one of `separators`, if there is one, and then a number of exactly `digits` digits. */
static int take_number(date_scanner *in, const char *separators, int digits, int least, int most)
{
    (void)take_one_of(in, separators);
    int number = 0;
    for (; digits > 0 && isdigit((unsigned char)*in->at); digits--)
        number = number * 10 + (*in->at++ - '0');
    in->failed |= digits > 0 || number < least || number > most;
    return in->failed ? least : number;
}

static bool has_number_next(const date_scanner *in)
{
    return *in->at == ':' || isdigit((unsigned char)*in->at);
}

static int64_t take_fraction_ns(date_scanner *in)
{
    int64_t ns = 0;
    if (take_one_of(in, ".,"))
        for (int64_t unit = TP_NS_PER_S / 10; isdigit((unsigned char)*in->at); unit /= 10)
            ns += (*in->at++ - '0') * unit;
    return ns;
}

/* Returns whether there is a zone. */
static bool take_zone(date_scanner *in, int *offset_s)
{
    skip_spaces(in);
    bool is_utc = take_word(in, "UTC") || take_word(in, "GMT");
    int sign = *in->at == '-' ? -1 : 1;
    if (!take_one_of(in, "+-"))
        return is_utc || take_one_of(in, "Zz");
    int minutes = take_number(in, "", 2, 0, HOURS - 1) * MINUTES;
    if (has_number_next(in))
        minutes += take_number(in, ":", 2, 0, MINUTES - 1);
    *offset_s = sign * minutes * SECONDS;
    /* Go, and so Alertmanager, repeats the zone by name: "+0100 CET". */
    skip_spaces(in);
    in->at += strspn(in->at, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    return true;
}

static int days_in_month(int year, int month)
{
    static const int DAYS[MONTHS] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    bool is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    return DAYS[month] + (month == 1 && is_leap);
}

static bool parse_unix_time(const char *text, int64_t *unix_ns)
{
    size_t digits = strspn(text, "0123456789");
    if (digits != UNIX_SECONDS_DIGITS && digits != UNIX_MILLISECONDS_DIGITS)
        return false;
    int64_t unit_ns = digits == UNIX_SECONDS_DIGITS ? TP_NS_PER_S : TP_NS_PER_MS;
    int64_t units = strtoll(text, NULL, 10);
    date_scanner in = {.at = text + digits};
    int64_t fraction_ns = digits == UNIX_SECONDS_DIGITS ? take_fraction_ns(&in) : 0;
    if (*in.at || units >= INT64_MAX / unit_ns)
        return false;
    *unix_ns = units * unit_ns + fraction_ns;
    return true;
}

bool tp_parse_date(const char *text, int64_t *unix_ns)
{
    date_scanner in = {.at = text};
    struct tm date = {.tm_isdst = -1};
    skip_spaces(&in);
    if (parse_unix_time(in.at, unix_ns))
        return true;
    int year = take_number(&in, "", 4, FIRST_YEAR, LAST_YEAR);
    date.tm_year = year - TM_YEAR_BASE;
    date.tm_mon = take_number(&in, "-", 2, 1, MONTHS) - 1;
    date.tm_mday = take_number(&in, "-", 2, 1, days_in_month(year, date.tm_mon));
    date.tm_hour = take_number(&in, "Tt ", 2, 0, HOURS - 1);
    date.tm_min = take_number(&in, ":", 2, 0, MINUTES - 1);
    if (has_number_next(&in))
        date.tm_sec = take_number(&in, ":", 2, 0, SECONDS);
    int64_t fraction_ns = take_fraction_ns(&in);
    int offset_s = 0;
    bool has_zone = take_zone(&in, &offset_s);
    skip_spaces(&in);
    if (in.failed || *in.at)
        return false;
    int64_t seconds = has_zone ? (int64_t)timegm(&date) - offset_s : (int64_t)mktime(&date);
    *unix_ns = seconds * TP_NS_PER_S + fraction_ns;
    return true;
}

tp_shown tp_show_date(int64_t unix_ns)
{
    tp_shown shown = {"an unknown date"};
    time_t seconds = (time_t)(unix_ns / TP_NS_PER_S);
    const struct tm *date = seconds > 0 ? gmtime(&seconds) : NULL;
    if (!date)
        return shown;
    size_t size = strftime(shown.text, sizeof shown.text, "%Y-%m-%dT%H:%M:%S", date);
    snprintf(shown.text + size, sizeof shown.text - size, ".%03dZ",
             (int)(unix_ns % TP_NS_PER_S / TP_NS_PER_MS));
    return shown;
}
