#include "tool/base/units.h"

#include "common/cursor.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <uv.h>

typedef struct unit {
    const char *name;
    double size;
} unit;

static const char DIGITS[] = "0123456789";
static const double LONGEST_NS = 4e18; /* over a century, and safe to add to a clock */

tp_shown tp_show_count(uint64_t count)
{
    char digits[sizeof "18446744073709551615"];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    tp_shown shown = {{0}};
    char *out = shown.text;
    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    return shown;
}

/* Three significant digits in the largest unit that fits; the smallest unit is whole. */
static tp_shown show_scaled(double value, const unit *units, size_t count)
{
    size_t chosen = 0;
    /* Half a unit more, since 999.6 ms would be rounded to "1000 ms". */
    while (chosen + 1 < count && fabs(value) + units[chosen].size / 2 >= units[chosen + 1].size)
        chosen++;
    double scaled = value / units[chosen].size;
    int decimals = chosen == 0 ? 0 : (fabs(scaled) < 99.95) + (fabs(scaled) < 9.995);
    tp_shown shown;
    snprintf(shown.text, sizeof shown.text, "%.*f %s", decimals, scaled, units[chosen].name);
    return shown;
}

tp_shown tp_show_bytes(double bytes)
{
    static const unit UNITS[] = {
        {"B", 1}, {"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30}, {"TiB", 0x1p40}};
    return show_scaled(bytes, UNITS, TP_COUNT_OF(UNITS));
}

tp_shown tp_show_duration(double ns)
{
    static const unit UNITS[] = {{"ns", 1}, {"us", 1e3}, {"ms", 1e6}, {"s", 1e9}};
    return show_scaled(ns, UNITS, TP_COUNT_OF(UNITS));
}

tp_shown tp_show_exactly(double value)
{
    enum {
        ALWAYS_EXACT_DIGITS = 15,
        ENOUGH_DIGITS = 17
    };
    tp_shown shown;
    if (!isfinite(value))
        return isnan(value) ? (tp_shown){"NaN"}
               : value > 0  ? (tp_shown){"Infinity"}
                            : (tp_shown){"-Infinity"};
    for (int digits = ALWAYS_EXACT_DIGITS; digits <= ENOUGH_DIGITS; digits++) {
        snprintf(shown.text, sizeof shown.text, "%.*g", digits, value);
        if (strtod(shown.text, NULL) == value)
            break;
    }
    return shown;
}

tp_shown tp_show_share(double share)
{
    tp_shown shown = {"<0.1%"};
    if (share <= 0 || share >= 0.0005)
        snprintf(shown.text, sizeof shown.text, "%.1f%%", share * 100);
    return shown;
}

/* Digits with an optional fraction: none of strtod's signs, exponents or words. */
static bool take_decimal(const char **text, double *value)
{
    size_t length = strspn(*text, DIGITS);
    if ((*text)[length] == '.')
        length += 1 + strspn(*text + length + 1, DIGITS);
    char *end = NULL;
    *value = strtod(*text, &end);
    bool is_plain = length > 0 && end == *text + length;
    *text = end;
    return is_plain;
}

static bool parse_clock_form(const char *text, double *ns)
{
    static const double SECONDS_IN[] = {1, 60, 3600, 86400};
    size_t colons = 0;
    for (const char *at = text; *at; at++)
        colons += *at == ':';
    if (colons >= TP_COUNT_OF(SECONDS_IN))
        return false;
    /* .NET's own form, d.hh:mm:ss. */
    size_t day_digits = strspn(text, DIGITS);
    if (colons == 2 && day_digits > 0 && text[day_digits] == '.') {
        *ns += (double)strtoull(text, NULL, 10) * SECONDS_IN[3] * TP_NS_PER_S;
        text += day_digits + 1;
    }
    for (;; colons--, text++) {
        double value;
        if (!take_decimal(&text, &value) || *text != (colons > 0 ? ':' : '\0'))
            return false;
        *ns += value * SECONDS_IN[colons] * TP_NS_PER_S;
        if (colons == 0)
            return true;
    }
}

static bool parse_unit_form(const char *text, double *ns)
{
    /* A name comes before any that it starts with. */
    static const unit UNITS[] = {{"ns", 1},    {"us", 1e3},   {"ms", 1e6},
                                 {"sec", 1e9}, {"s", 1e9},    {"min", 60e9},
                                 {"m", 60e9},  {"h", 3600e9}, {"d", 86400e9}};
    do {
        double value;
        if (!take_decimal(&text, &value))
            return false;
        text += strspn(text, " ");
        const unit *match = UNITS;
        while (strncasecmp(text, match->name, strlen(match->name)) != 0)
            if (++match == UNITS + TP_COUNT_OF(UNITS))
                return false;
        text += strlen(match->name);
        *ns += value * match->size;
    } while (*text);
    return true;
}

bool tp_parse_duration(const char *text, int64_t *ns)
{
    double total = 0;
    bool has_unit = text[strspn(text, "0123456789.:")] != '\0';
    if (!(has_unit ? parse_unit_form : parse_clock_form)(text, &total) || total > LONGEST_NS)
        return false;
    *ns = llround(total);
    return true;
}

bool tp_parse_size(const char *text, uint64_t *bytes)
{
    static const struct {
        const char *name;
        double bytes;
    } SIZES[] = {{"B", 1},        {"KB", 1e3},     {"MB", 1e6},     {"GB", 1e9},    {"TB", 1e12},
                 {"K", 0x1p10},   {"M", 0x1p20},   {"G", 0x1p30},   {"T", 0x1p40},  {"KiB", 0x1p10},
                 {"MiB", 0x1p20}, {"GiB", 0x1p30}, {"TiB", 0x1p40}, {"Ki", 0x1p10}, {"Mi", 0x1p20},
                 {"Gi", 0x1p30},  {"Ti", 0x1p40}};
    text += strspn(text, " ");
    char *suffix;
    double number = strtod(text, &suffix);
    if (suffix == text || suffix > text + strspn(text, "0123456789."))
        return false;
    suffix += strspn(suffix, " ");
    size_t length = strcspn(suffix, " ");
    for (size_t i = 0; i < sizeof SIZES / sizeof *SIZES; i++) {
        if (strlen(SIZES[i].name) != length || strncasecmp(suffix, SIZES[i].name, length) != 0)
            continue;
        *bytes = (uint64_t)fmin(number * SIZES[i].bytes, 0x1p62);
        return !suffix[length + strspn(suffix + length, " ")];
    }
    return false;
}

bool tp_parse_count(const char *text, uint64_t *count)
{
    bool is_hex = strncasecmp(text, "0x", 2) == 0;
    const char *digits = is_hex ? text + 2 : text;
    if (!*digits || digits[strspn(digits, is_hex ? "0123456789abcdefABCDEF" : DIGITS)] != '\0')
        return false;
    errno = 0;
    *count = strtoull(digits, NULL, is_hex ? 16 : 10);
    return errno == 0;
}

int64_t tp_now_ns(void)
{
    return (int64_t)uv_hrtime();
}

int64_t tp_now_unix_ns(void)
{
    uv_timeval64_t now;
    uv_gettimeofday(&now);
    return now.tv_sec * TP_NS_PER_S + (int64_t)now.tv_usec * TP_NS_PER_US;
}
