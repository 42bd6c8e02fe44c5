/* A snapshot's objects added up by type and by the path that holds them, or the growth of both from
 * one snapshot to another. A summary outlives its graph. */
#pragma once

#include "tool/query/heap/paths.h"

typedef struct tp_heap_total {
    uint32_t type; /* an id in the paths' names; types of one name count as one */
    uint32_t path; /* 0 in a total by type */
    int64_t count;
    int64_t bytes;
    int64_t retained; /* an instance that another of its type retains counts once, under that one */
} tp_heap_total;

typedef TP_VEC(tp_heap_total) tp_heap_totals;

typedef struct tp_heap_summary {
    int64_t objects;      /* as dotnet-gcdump counts them: with the placeholders */
    int64_t placeholders; /* which no total includes */
    int64_t bytes;
    int64_t unrooted_bytes; /* that no root reaches */
    int64_t unnamed_bytes;  /* of types whose names the snapshot lacks */
    tp_heap_totals by_type; /* indexed by type, so many are empty */
    tp_heap_totals by_path; /* likewise */
} tp_heap_summary;

tp_heap_summary tp_heap_summary_of(const tp_heap_graph *graph, tp_heap_paths *paths);
/* `after` minus `before`. They must have been made with the same `paths`. */
tp_heap_summary tp_heap_summary_growth(const tp_heap_summary *before, const tp_heap_summary *after);
void tp_heap_summary_free(tp_heap_summary *summary);

typedef enum tp_heap_order {
    TP_HEAP_BY_RETAINED,
    TP_HEAP_BY_BYTES,
    TP_HEAP_BY_COUNT
} tp_heap_order;

/* The totals with a count or bytes, largest first. Release with TP_VEC_FREE. */
tp_heap_totals tp_heap_totals_ranked(const tp_heap_totals *totals, tp_heap_order order);
