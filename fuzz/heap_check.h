/* What must hold for any heap graph, however damaged its source. */
#pragma once

#include "tool/query/heap/summary.h"
#include "tool/read/gcdump.h"
#include "tool/write/gcdump.h"

static inline void check_heap_totals(const tp_heap_graph *graph)
{
    tp_heap_paths paths = {0};
    tp_heap_summary summary = tp_heap_summary_of(graph, &paths);
    int64_t bytes = 0;
    TP_EACH (total, summary.by_type) {
        if (total->retained < total->bytes || total->retained > summary.bytes)
            abort();
        bytes += total->bytes;
    }
    if (bytes != summary.bytes)
        abort();
    const char *steps[TP_HEAP_MAX_PATH_STEPS];
    TP_EACH (total, summary.by_path)
        (void)tp_heap_paths_describe(&paths, total->path, steps);
    tp_heap_summary_free(&summary);
    tp_heap_paths_free(&paths);
}

static inline void check_heap_round_trip(const tp_heap_graph *graph)
{
    char *bytes = NULL;
    size_t size = 0;
    tp_error error;
    FILE *out = open_memstream(&bytes, &size);
    if (!out || !tp_gcdump_write(graph, out, &error) || fclose(out) != 0)
        abort();
    tp_heap_graph *again = tp_gcdump_read(tp_cursor_over(bytes, size), "copy", &error);
    if (!again || again->nodes.count != graph->nodes.count ||
        again->edges.count != graph->edges.count || !again->defect != !graph->defect)
        abort();
    tp_heap_graph_free(again);
    free(bytes);
}

static inline void check_and_free_heap(tp_heap_graph *graph)
{
    if (!graph)
        return;
    check_heap_totals(graph);
    check_heap_round_trip(graph);
    tp_heap_graph_free(graph);
}
