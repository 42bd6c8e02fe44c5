#include "tool/write/gcdump.h"
#include "tool/cli/command.h"
#include "tool/cli/heap.h"

static bool write_gcdump(const tp_args *args, const tp_texts *inputs, FILE *out, tp_error *error)
{
    if (inputs->count > 1)
        tp_usage_error(args, "a .gcdump holds one snapshot. Name one trace.");
    tp_heap_graph *graph = tp_heap_load(args, inputs->items[0], error);
    bool written = graph && tp_gcdump_write(graph, out, error);
    tp_heap_graph_free(graph);
    return written;
}

const tp_variant tp_format_gcdump = {
    .name = "gcdump",
    .summary = "the trace's heap snapshot, for dotnet-gcdump, PerfView and Visual Studio",
    .rank = 80,
    .ending = ".gcdump",
    .write = write_gcdump,
};
