#include "tool/read/heap_linker.h"

/* Runtimes list objects mostly in address order. So the index holds only runs of consecutive nodes
 * that ascend within one small page, each with a bit for every slot where an object starts: a
 * fraction of the memory, and of the cache misses, of a hash table of objects. */
enum {
    WORD_BITS = 64,
    SLOTS_PER_PAGE = 2 * WORD_BITS,
    PAGES_PER_REGION = 16, /* so that the hash table is small enough to stay in the cache */
    BATCH = 64,            /* lookups whose cache misses overlap */
};

static const uint32_t no_node = UINT32_MAX;

typedef struct run {
    uint64_t starts[SLOTS_PER_PAGE / WORD_BITS];
    uint32_t first;
    uint32_t earlier; /* another run of the same page, or 0 */
} run;

typedef struct linker {
    tp_heap_graph *graph;
    int slot_shift; /* objects are aligned to a pointer's size */
    tp_map regions; /* to their first page in `latest_runs`; 0 stands for any empty one */
    TP_VEC(uint32_t) latest_runs; /* by page */
    TP_VEC(run) runs;             /* from 1 */
    tp_map placeholders;          /* by parent and type */
    TP_VEC(tp_heap_edge) added;
} linker;

void tp_heap_references_free(tp_heap_references *references)
{
    TP_VEC_FREE(references->targets);
    TP_VEC_FREE(references->roots);
    TP_VEC_FREE(references->dependents);
}

static uint32_t *add_page(linker *l, uint64_t page)
{
    uint64_t *first = tp_map_at(&l->regions, page / PAGES_PER_REGION);
    if (*first == 0) {
        *first = l->latest_runs.count;
        TP_EXTEND(l->latest_runs, *first + PAGES_PER_REGION);
    }
    return &l->latest_runs.items[*first + page % PAGES_PER_REGION];
}

static uint32_t latest_run_of(const linker *l, uint64_t slot)
{
    uint64_t page = slot / SLOTS_PER_PAGE;
    return l->latest_runs
        .items[tp_map_get(&l->regions, page / PAGES_PER_REGION) + page % PAGES_PER_REGION];
}

static void index_addresses(linker *l)
{
    TP_EXTEND(l->runs, 1);
    TP_EXTEND(l->latest_runs, PAGES_PER_REGION);
    uint64_t previous = UINT64_MAX;
    for (uint32_t node = 0; node < l->graph->addresses.count; node++) {
        uint64_t slot = l->graph->addresses.items[node] >> l->slot_shift;
        if (slot <= previous || slot / SLOTS_PER_PAGE != previous / SLOTS_PER_PAGE) {
            uint32_t *latest = add_page(l, slot / SLOTS_PER_PAGE);
            TP_PUSH(l->runs, (run){.first = node, .earlier = *latest});
            *latest = (uint32_t)l->runs.count - 1;
        }
        uint64_t *starts = l->runs.items[l->runs.count - 1].starts;
        starts[slot % SLOTS_PER_PAGE / WORD_BITS] |= UINT64_C(1) << slot % WORD_BITS;
        previous = slot;
    }
}

static uint32_t find_in_page(const linker *l, uint64_t latest_run, uint64_t slot)
{
    size_t word = slot % SLOTS_PER_PAGE / WORD_BITS;
    uint64_t bit = UINT64_C(1) << slot % WORD_BITS;
    /* More runs than slots would mean overlapping objects. */
    for (uint64_t at = latest_run, tried = 0; at != 0 && tried < SLOTS_PER_PAGE; tried++) {
        const run *candidate = &l->runs.items[at];
        if (candidate->starts[word] & bit)
            return candidate->first +
                   (uint32_t)(__builtin_popcountll(candidate->starts[word] & (bit - 1)) +
                              __builtin_popcountll(word > 0 ? candidate->starts[0] : 0));
        at = candidate->earlier;
    }
    return no_node;
}

static uint32_t find_node(const linker *l, uint64_t address)
{
    uint64_t slot = address >> l->slot_shift;
    return find_in_page(l, latest_run_of(l, slot), slot);
}

/* Replaces each address with its node. */
static void resolve_batch(const linker *l, uint64_t *targets, size_t count)
{
    uint64_t runs[BATCH];
    for (size_t i = 0; i < count; i++) {
        targets[i] >>= l->slot_shift;
        runs[i] = latest_run_of(l, targets[i]);
        __builtin_prefetch(&l->runs.items[runs[i]]);
    }
    for (size_t i = 0; i < count; i++)
        targets[i] = find_in_page(l, runs[i], targets[i]);
}

/* An edge is half the size of an address, so the edges overwrite the addresses already read. */
static void resolve_targets(linker *l, tp_heap_references *references)
{
    tp_heap_graph *graph = l->graph;
    uint64_t *targets = references->targets.items;
    size_t count = references->targets.count;
    size_t read = 0;
    uint32_t kept = 0;
    TP_EACH (node, graph->nodes) {
        for (size_t end = TP_MIN(node->edges_end, count); read < end; read++) {
            if (read % BATCH == 0)
                resolve_batch(l, targets + read, TP_MIN(BATCH, count - read));
            uint32_t target = (uint32_t)targets[read];
            if (target != no_node)
                memcpy((uint8_t *)targets + kept++ * sizeof target, &target, sizeof target);
        }
        node->edges_end = kept;
    }
    graph->edges.items = tp_realloc(targets, kept, sizeof *graph->edges.items);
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
    linker l = {.graph = graph, .slot_shift = graph->pointer_bytes == sizeof(uint32_t) ? 2 : 3};
    index_addresses(&l);
    resolve_targets(&l, references);

    graph->root = add_placeholder(graph, tp_heap_graph_add_type(graph, "[.NET Roots]", ""));
    TP_EACH (root, references->roots)
        link_root(&l, root);
    TP_EACH (entry, references->dependents)
        link_dependent(&l, entry);
    tp_heap_graph_insert_edges(graph, l.added.items, l.added.count);
    TP_EXTEND(graph->addresses, graph->nodes.count);

    tp_map_free(&l.regions);
    TP_VEC_FREE(l.latest_runs);
    tp_map_free(&l.placeholders);
    TP_VEC_FREE(l.runs);
    TP_VEC_FREE(l.added);
}
