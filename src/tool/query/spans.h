/* Any provider's Start and Stop events, paired. A pair shares its activity id or, if it has none,
 * its thread. */
#pragma once

#include "tool/query/query.h"
#include "tool/query/requests/request.h"

typedef struct tp_span_kind {
    const char *provider;
    const char *name; /* of its events, without Start or Stop */
    uint64_t count;
    uint64_t unpaired; /* starts and stops */
    int64_t total_ns;
    tp_latency latency;
    TP_VEC(int64_t) durations_ns;
} tp_span_kind;

typedef TP_VEC(tp_span_kind) tp_span_kinds;

/* Adds the analysis to a query, which frees it. After the run the list has the most time first. A
 * span is selected by its start. The runtime's own pairs count only `with_runtime`. */
const tp_span_kinds *tp_query_spans(tp_query *query, bool with_runtime);
