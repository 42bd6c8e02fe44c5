#include "common/windows_libc.h"

#include "common/buffer.h"

#include <ctype.h>

enum {
    SECONDS_PER_DAY = 86400,
    DAYS_PER_400_YEARS = 146097,
    DAYS_FROM_YEAR_0_TO_1970 = 719468, /* counting from the first of March */
    TM_FIRST_YEAR = 1900,
    THURSDAY = 4
};

char *strndup(const char *text, size_t most)
{
    size_t length = strnlen(text, most);
    char *copy = calloc(length + 1, 1);
    return copy ? memcpy(copy, text, length) : NULL;
}

char *strsep(char **rest, const char *separators)
{
    char *word = *rest;
    *rest = word ? strpbrk(word, separators) : NULL;
    if (*rest)
        *(*rest)++ = '\0';
    return word;
}

char *stpcpy(char *to, const char *from)
{
    size_t length = strlen(from);
    return (char *)memcpy(to, from, length + 1) + length;
}

char *strcasestr(const char *text, const char *part)
{
    for (size_t length = strlen(part); _strnicmp(text, part, length) != 0; text++)
        if (!*text)
            return NULL;
    return (char *)text;
}

int strverscmp(const char *a, const char *b)
{
    static const char digits[] = "0123456789";
    size_t at = 0;
    size_t number = 0; /* where the digits around `at` begin */
    for (; a[at] && a[at] == b[at]; at++)
        if (!isdigit((unsigned char)a[at]))
            number = at + 1;
    size_t a_digits = strspn(a + number, digits);
    size_t b_digits = strspn(b + number, digits);
    bool are_whole = a_digits > 0 && b_digits > 0 && a[number] != '0' && b[number] != '0';
    if (are_whole && a_digits != b_digits)
        return a_digits < b_digits ? -1 : 1;
    /* After leading zeros alone, the one that goes on is the smaller fraction. */
    bool follows_zeros = at > number && strspn(a + number, "0") >= at - number;
    if (follows_zeros && (a_digits > at - number) != (b_digits > at - number))
        return a_digits > b_digits ? -1 : 1;
    return (unsigned char)a[at] - (unsigned char)b[at];
}

void *memmem(const void *bytes, size_t size, const void *part, size_t part_size)
{
    const uint8_t *at = bytes;
    for (const uint8_t *end = at + size; part_size > 0; at++) {
        at = memchr(at, *(const uint8_t *)part, (size_t)(end - at));
        if (!at || (size_t)(end - at) < part_size)
            return NULL;
        if (memcmp(at, part, part_size) == 0)
            break;
    }
    return (void *)at;
}

void *memrchr(const void *bytes, int value, size_t size)
{
    while (size-- > 0)
        if (((const uint8_t *)bytes)[size] == (uint8_t)value)
            return (uint8_t *)bytes + size;
    return NULL;
}

void *reallocarray(void *items, size_t count, size_t item_bytes)
{
    size_t bytes;
    return __builtin_mul_overflow(count, item_bytes, &bytes) ? NULL : realloc(items, bytes);
}

typedef int comparison(const void *, const void *);

/* NOLINTNEXTLINE(misc-no-recursion): `count` halves */
static void merge_sort(uint8_t *items, size_t count, size_t size, comparison *compare,
                       uint8_t *spare)
{
    if (count < 2)
        return;
    size_t half = count / 2;
    uint8_t *right = items + half * size;
    const uint8_t *end = items + count * size;
    merge_sort(items, half, size, compare, spare);
    merge_sort(right, count - half, size, compare, spare);
    uint8_t *left = memcpy(spare, items, half * size);
    for (; left < spare + half * size; items += size) {
        uint8_t **next = right < end && compare(left, right) > 0 ? &right : &left;
        memcpy(items, *next, size);
        *next += size;
    }
}

#undef qsort
void tp_libc_qsort(void *items, size_t count, size_t item_bytes, comparison *compare)
{
    uint8_t *spare = reallocarray(NULL, count / 2 + 1, item_bytes);
    if (spare)
        merge_sort(items, count, item_bytes, compare, spare);
    else
        qsort(items, count, item_bytes, compare);
    free(spare);
}

static int64_t divide_down(int64_t value, int64_t divisor)
{
    return value / divisor - (value % divisor < 0);
}

/* The days from 1970 to the start of a month, which counts from 0 and may lie outside its year. */
static int64_t days_until(int64_t year, int64_t month)
{
    /* In a year that starts in March, the leap day comes last. */
    int64_t months = year * 12 + month - 2;
    year = divide_down(months, 12);
    month = months - year * 12;
    return year * 365 + divide_down(year, 4) - divide_down(year, 100) + divide_down(year, 400) +
           (153 * month + 2) / 5 - DAYS_FROM_YEAR_0_TO_1970;
}

struct tm *gmtime_r(const time_t *seconds, struct tm *parts)
{
    int64_t days = divide_down(*seconds, SECONDS_PER_DAY);
    int rest = (int)(*seconds - days * SECONDS_PER_DAY);
    int64_t year = 1969 + divide_down(days * 400, DAYS_PER_400_YEARS);
    while (days_until(year + 1, 0) <= days)
        year++;
    int month = 0;
    while (days_until(year, month + 1) <= days)
        month++;
    *parts = (struct tm){.tm_sec = rest % 60,
                         .tm_min = rest / 60 % 60,
                         .tm_hour = rest / 3600,
                         .tm_mday = (int)(days - days_until(year, month)) + 1,
                         .tm_mon = month,
                         .tm_year = (int)(year - TM_FIRST_YEAR),
                         .tm_wday = (int)(days + THURSDAY - divide_down(days + THURSDAY, 7) * 7),
                         .tm_yday = (int)(days - days_until(year, 0))};
    return parts;
}

time_t timegm(struct tm *parts)
{
    int64_t days = days_until((int64_t)parts->tm_year + TM_FIRST_YEAR, parts->tm_mon);
    time_t seconds = (days + parts->tm_mday - 1) * SECONDS_PER_DAY +
                     (parts->tm_hour * INT64_C(60) + parts->tm_min) * 60 + parts->tm_sec;
    gmtime_r(&seconds, parts);
    return seconds;
}

struct tm *localtime_r(const time_t *seconds, struct tm *parts)
{
    return localtime_s(parts, seconds) == 0 ? parts : gmtime_r(seconds, parts);
}

size_t strftime(char *out, size_t capacity, const char *layout, const struct tm *parts)
{
    tp_buffer plain = {0};
    for (const char *at = layout; *at;) {
        size_t length = at[0] == '%' && at[1] ? 2 : 1;
        if (length == 2 && (at[1] == 'F' || at[1] == 'T'))
            tp_buffer_text(&plain, at[1] == 'F' ? "%Y-%m-%d" : "%H:%M:%S");
        else
            tp_buffer_put(&plain, at, length);
        at += length;
    }
    size_t length = (strftime)(out, capacity, tp_buffer_cstring(&plain), parts);
    tp_buffer_free(&plain);
    return length;
}
