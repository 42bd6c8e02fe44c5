/* A sink that passes only some events on to another. */
#pragma once

#include "common/map.h"
#include "tool/host/process.h"
#include "tool/model/event.h"
#include "tool/record/backlog_filter.h"

typedef struct tp_event_filter {
    tp_sink to;
    bool (*keeps)(const void *rule, const tp_schema *schema); /* NULL keeps every kind */
    const void *rule;
    const tp_map *unsampled_threads; /* whose samples are dropped; or NULL */
    /* Or NULL. What it drops reaches `to` as a loss. Events that name code are the last to go. */
    tp_backlog_filter *backlog;
    /* The end of any session writes a ProcessInfo into all. dotnet-trace would take the time
     * between two for that of one more thread, so only the first passes. */
    bool has_process_info;
} tp_event_filter;

/* The event filter must stay where it is while the sink is in use. */
tp_sink tp_event_filter_sink(tp_event_filter *event_filter);

/* Fills a set for `unsampled_threads`. The thread that serves our commands makes the snapshot of
 * names, which in a large and quiet process would otherwise head its profile. */
void tp_event_filter_find_diagnostics_threads(tp_pid pid, tp_map *set);
