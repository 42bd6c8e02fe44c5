#include "tool/model/heap_graph.h"

#include "tool/base/system.h"

/* Keeps every sum and difference of sizes inside 64 signed bits. */
static const uint64_t max_heap_bytes = UINT64_C(1) << 60;

tp_heap_graph *tp_heap_graph_new(void)
{
    tp_heap_graph *graph = tp_alloc(1, sizeof *graph);
    graph->pointer_bytes = sizeof(uint64_t);
    graph->sampling = 1;
    return graph;
}

void tp_heap_graph_free(tp_heap_graph *graph)
{
    if (!graph)
        return;
    TP_VEC_FREE(graph->types);
    TP_VEC_FREE(graph->nodes);
    TP_VEC_FREE(graph->edges);
    TP_VEC_FREE(graph->addresses);
    tp_intern_free(&graph->strings);
    tp_map_free(&graph->type_ids);
    free(graph);
}

uint32_t tp_heap_graph_add_type(tp_heap_graph *graph, const char *name, const char *module)
{
    uint32_t name_id = tp_intern_text(&graph->strings, name);
    uint32_t module_id = tp_intern_text(&graph->strings, module);
    uint64_t *known = tp_map_at(&graph->type_ids, (uint64_t)module_id << 32 | name_id);
    if (*known == 0) {
        TP_PUSH(graph->types, (tp_heap_type){tp_intern_lookup(&graph->strings, name_id),
                                             tp_intern_lookup(&graph->strings, module_id)});
        *known = graph->types.count;
    }
    return (uint32_t)(*known - 1);
}

uint32_t tp_heap_graph_add_node(tp_heap_graph *graph, tp_heap_node node)
{
    if (node.bytes > max_heap_bytes - graph->bytes) {
        tp_heap_graph_set_defect(graph, "an object has an impossible size");
        node.bytes = 0;
    }
    graph->bytes += node.bytes;
    TP_PUSH(graph->nodes, node);
    return (uint32_t)(graph->nodes.count - 1);
}

void tp_heap_graph_set_defect(tp_heap_graph *graph, const char *reason)
{
    if (!graph->defect)
        graph->defect = tp_intern_string(&graph->strings, reason);
}

static int compare_edges(const void *left, const void *right)
{
    const tp_heap_edge *a = left;
    const tp_heap_edge *b = right;
    return a->from != b->from ? TP_COMPARE(a->from, b->from) : TP_COMPARE(a->to, b->to);
}

void tp_heap_graph_insert_edges(tp_heap_graph *graph, tp_heap_edge *added, size_t count)
{
    if (count == 0)
        return;
    qsort(added, count, sizeof *added, compare_edges);
    TP_EXTEND(graph->edges, graph->edges.count + count);

    /* From the back, so that each list moves once, into space that is already free. */
    uint32_t *edges = graph->edges.items;
    for (uint32_t node = (uint32_t)graph->nodes.count; count > 0;) {
        node--;
        uint32_t begin = tp_heap_edges_begin(graph, node);
        uint32_t end = tp_heap_edges_end(graph, node);
        graph->nodes.items[node].edges_end = end + (uint32_t)count;
        for (; count > 0 && added[count - 1].from == node; count--)
            edges[end + count - 1] = added[count - 1].to;
        memmove(edges + begin + count, edges + begin, (end - begin) * sizeof *edges);
    }
}

/* Following references is random access, which on small pages mostly waits for the page tables. */
uint32_t *tp_heap_numbers_new(size_t count)
{
    uint32_t *numbers = tp_alloc(count, sizeof *numbers);
    tp_memory_prefer_large_pages(numbers, count * sizeof *numbers);
    return numbers;
}
