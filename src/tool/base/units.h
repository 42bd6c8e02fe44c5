/* Times, sizes and counts, as people type and read them. None of it depends on the locale. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    TP_NS_PER_US = 1000,
    TP_NS_PER_MS = 1000000,
    TP_NS_PER_S = 1000000000
};

/* Returned by value, so that `tp_show_bytes(n).text` can go straight into printf. */
typedef struct tp_shown {
    char text[40];
} tp_shown;

tp_shown tp_show_count(uint64_t count); /* 1,234,567 */
tp_shown tp_show_bytes(double bytes);   /* 1.50 MiB */
tp_shown tp_show_duration(double ns);   /* 12.3 ms */
tp_shown tp_show_exactly(double value); /* reads back the same, here and in .NET */
tp_shown tp_show_share(double share);   /* 41.2%, from 0.412 */

/* "s", unless `count` is 1. */
static inline const char *tp_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

/* `part / whole`, or 0 of nothing. */
static inline double tp_share(double part, double whole)
{
    return whole > 0 ? part / whole : 0;
}

/* Accepts 10s, 250ms, 1.5m, 1m30s, 2h, bare seconds, [[dd:]hh:]mm:ss and d.hh:mm:ss. */
bool tp_parse_duration(const char *text, int64_t *ns);
/* Accepts 512MB, 1.5 GiB and 4096B. MB is a million bytes, and MiB or M is 2^20. */
bool tp_parse_size(const char *text, uint64_t *bytes);
/* Accepts decimal, and hexadecimal after 0x. */
bool tp_parse_count(const char *text, uint64_t *count);

/* The monotonic clock that the runtime's events use too. */
int64_t tp_now_ns(void);
int64_t tp_now_unix_ns(void);
