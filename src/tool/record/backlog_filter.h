/* Decides what to leave out while the reader of a queued stream is behind, and counts it. We read
 * on meanwhile, since a target whose events go unread buffers them, and cannot exit. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

typedef struct tp_backlog_filter {
    FILE *stream;
    uint64_t dropped;
} tp_backlog_filter;

/* Whether to leave out one more thing, which it then counts. What `is_precious` is kept for longer.
 * The first time, it warns. */
bool tp_backlog_filter_drops(tp_backlog_filter *filter, bool is_precious);

/* Warns of how many `things` (a plural) were left out, if any. */
void tp_backlog_filter_report(const tp_backlog_filter *filter, const char *things);
