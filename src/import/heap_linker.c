#include "import/heap_linker.h"

/* Runtimes list objects mostly in address order. So the index holds only runs of consecutive nodes
 * that ascend within one small page: far less memory, and fewer cache misses, than a hash table of
 * objects. */
enum {
    PAGE_SHIFT = 10,
    MAX_RUNS_PER_PAGE = (1 << PAGE_SHIFT) / 8, /* more would mean overlapping objects */
};

static const uint32_t no_node = UINT32_MAX;

typedef struct run {
    uint32_t first;
    uint32_t count;
    uint32_t earlier; /* another run of the same page, or 0 */
} run;

typedef struct linker {
    tp_heap_graph *graph;
    tp_map latest_run;   /* by page */
    TP_VEC(run) runs;    /* from 1 */
    tp_map placeholders; /* by parent and type */
    TP_VEC(tp_heap_edge) added;
} linker;

void tp_heap_references_free(tp_heap_references *references)
{
    TP_VEC_FREE(references->targets);
    TP_VEC_FREE(references->roots);
    TP_VEC_FREE(references->dependents);
}

static void index_addresses(linker *l)
{
    const uint64_t *addresses = l->graph->addresses.items;
    uint32_t count = (uint32_t)l->graph->addresses.count;
    TP_EXTEND(l->runs, 1);
    for (uint32_t first = 0, end = 0; first < count; first = end) {
        uint64_t page = addresses[first] >> PAGE_SHIFT;
        end = first + 1;
        while (end < count && addresses[end] > addresses[end - 1] &&
               addresses[end] >> PAGE_SHIFT == page)
            end++;
        uint64_t *latest = tp_map_at(&l->latest_run, page);
        TP_PUSH(l->runs, (run){first, end - first, (uint32_t)*latest});
        *latest = l->runs.count - 1;
    }
}

static uint32_t find_node(const linker *l, uint64_t address)
{
    const uint64_t *addresses = l->graph->addresses.items;
    uint64_t at = tp_map_get(&l->latest_run, address >> PAGE_SHIFT);
    for (int tried = 0; at != 0 && tried < MAX_RUNS_PER_PAGE; tried++) {
        const run *candidates = &l->runs.items[at];
        uint32_t node = candidates->first;
        for (uint32_t left = candidates->count; left > 1; left -= left / 2)
            node += addresses[node + left / 2] <= address ? left / 2 : 0;
        if (addresses[node] == address)
            return node;
        at = candidates->earlier;
    }
    return no_node;
}

/* An edge is half the size of an address, so the edges overwrite the addresses already read. */
static void resolve_targets(linker *l, tp_heap_references *references)
{
    tp_heap_graph *graph = l->graph;
    uint8_t *memory = (uint8_t *)references->targets.items;
    size_t read = 0;
    uint32_t kept = 0;
    TP_EACH (node, graph->nodes) {
        for (size_t end = TP_MIN(node->edges_end, references->targets.count); read < end; read++) {
            uint32_t target = find_node(l, references->targets.items[read]);
            if (target != no_node)
                memcpy(memory + kept++ * sizeof target, &target, sizeof target);
        }
        node->edges_end = kept;
    }
    graph->edges.items = tp_realloc(memory, kept, sizeof *graph->edges.items);
    graph->edges.count = graph->edges.capacity = kept;
    memset(&references->targets, 0, sizeof references->targets);
}

static uint32_t add_placeholder(tp_heap_graph *graph, uint32_t type)
{
    return tp_heap_graph_add_node(graph, (tp_heap_node){0, type, (uint32_t)graph->edges.count});
}

static uint32_t placeholder_below(linker *l, uint32_t parent, const char *name)
{
    uint32_t type = tp_heap_graph_add_type(l->graph, name, "");
    uint64_t *node = tp_map_at(&l->placeholders, (uint64_t)parent << 32 | type);
    if (*node == 0) {
        *node = add_placeholder(l->graph, type);
        TP_PUSH(l->added, (tp_heap_edge){parent, (uint32_t)*node});
    }
    return (uint32_t)*node;
}

static void link_root(linker *l, const tp_heap_root *root)
{
    uint32_t object = find_node(l, root->object);
    if (object == no_node)
        return;
    uint32_t group = l->graph->root;
    if (root->group)
        group = placeholder_below(l, group, root->group);
    uint32_t holder = placeholder_below(l, group, root->name);
    TP_PUSH(l->added, (tp_heap_edge){holder, object});
}

/* Mono repeats the value in place of the key, and a key may be outside the heap. */
static void link_dependent(linker *l, const tp_heap_dependent *entry)
{
    uint32_t key = find_node(l, entry->key);
    uint32_t value = find_node(l, entry->value);
    if (entry->key == 0 || value == no_node)
        return;
    if (key == no_node || key == value)
        link_root(l, &(tp_heap_root){TP_HEAP_OTHER_ROOTS, TP_HEAP_DEPENDENT_HANDLES, entry->value});
    else
        TP_PUSH(l->added, (tp_heap_edge){key, value});
}

void tp_heap_link(tp_heap_graph *graph, tp_heap_references *references)
{
    linker l = {.graph = graph};
    index_addresses(&l);
    resolve_targets(&l, references);

    graph->root = add_placeholder(graph, tp_heap_graph_add_type(graph, "[.NET Roots]", ""));
    TP_EACH (root, references->roots)
        link_root(&l, root);
    TP_EACH (entry, references->dependents)
        link_dependent(&l, entry);
    tp_heap_graph_insert_edges(graph, l.added.items, l.added.count);
    TP_EXTEND(graph->addresses, graph->nodes.count);

    tp_map_free(&l.latest_run);
    tp_map_free(&l.placeholders);
    TP_VEC_FREE(l.runs);
    TP_VEC_FREE(l.added);
}
