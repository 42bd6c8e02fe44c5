#include "tool/query/heap/paths.h"

#include "tool/base/text.h"

/* The order in which roots claim objects. The runtime keeps static fields in an array behind a
 * handle, so a search that treated all roots alike would name that handle, and not the field. */
typedef enum rank {
    RANK_STATIC,
    RANK_LOCAL,
    RANK_HANDLE,
    RANK_LAST_RESORT,
    RANK_COUNT
} rank;

typedef struct walk {
    tp_heap_paths *paths;
    const tp_heap_graph *graph;
    uint32_t *name_of; /* by type */
    uint32_t *path_of; /* by node; 0 until it is reached */
    uint32_t *queue;
    uint32_t queued;
} walk;

void tp_heap_paths_free(tp_heap_paths *paths)
{
    TP_VEC_FREE(paths->steps);
    tp_intern_free(&paths->names);
    tp_map_free(&paths->extensions);
}

/* The earlier part of `path` that adding `name` would merely repeat, or 0. One type twice is not
 * enough: two Object[] along a path are seldom the same structure. */
static uint32_t find_loop(const tp_heap_step *steps, uint32_t path, uint32_t name)
{
    for (uint32_t at = path; at != 0 && steps[at].previous != 0; at = steps[at].previous)
        if (steps[at].name == name &&
            (at == path || steps[steps[at].previous].name == steps[path].name))
            return at;
    return 0;
}

static uint32_t extend(tp_heap_paths *paths, uint32_t path, uint32_t name)
{
    bool full = paths->steps.items[path].length == TP_HEAP_MAX_PATH_STEPS;
    if (full)
        path = paths->steps.items[path].previous;
    uint64_t *known =
        tp_map_at(&paths->extensions, (uint64_t)full << 63 | (uint64_t)name << 32 | path);
    if (*known != 0)
        return (uint32_t)*known;

    uint32_t loop = full ? 0 : find_loop(paths->steps.items, path, name);
    if (loop != 0) {
        paths->steps.items[loop].recursive = true;
        *known = loop;
    } else {
        tp_heap_step step = {path, name, paths->steps.items[path].length + 1, false, full};
        *known = paths->steps.count;
        TP_PUSH(paths->steps, step);
    }
    return (uint32_t)*known;
}

static void reach(walk *w, uint32_t node, uint32_t from_path)
{
    w->path_of[node] = extend(w->paths, from_path, w->name_of[w->graph->nodes.items[node].type]);
    w->queue[w->queued++] = node;
}

static void reach_children(walk *w, uint32_t node)
{
    uint32_t end = tp_heap_edges_end(w->graph, node);
    for (uint32_t edge = tp_heap_edges_begin(w->graph, node); edge < end; edge++)
        if (w->path_of[w->graph->edges.items[edge]] == 0)
            reach(w, w->graph->edges.items[edge], w->path_of[node]);
}

static void spread(walk *w, uint32_t first)
{
    for (uint32_t next = first; next < w->queued; next++)
        reach_children(w, w->queue[next]);
}

/* Queues the placeholders below the root. Each starts a path: the innermost one says it all. */
static void reach_roots(walk *w)
{
    reach(w, w->graph->root, 0);
    for (uint32_t next = 0; next < w->queued; next++) {
        uint32_t node = w->queue[next];
        uint32_t end = tp_heap_edges_end(w->graph, node);
        for (uint32_t edge = tp_heap_edges_begin(w->graph, node); edge < end; edge++) {
            uint32_t child = w->graph->edges.items[edge];
            if (w->path_of[child] == 0 && tp_heap_is_placeholder(w->graph, child))
                reach(w, child, 0);
        }
    }
}

static rank rank_of(const char *root)
{
    if (tp_text_starts_with(root, TP_HEAP_STATIC_PREFIX))
        return RANK_STATIC;
    if (strcmp(root, TP_HEAP_LOCALS) == 0)
        return RANK_LOCAL;
    if (strcmp(root, TP_HEAP_FINALIZER_QUEUE) == 0 || strcmp(root, TP_HEAP_DEPENDENT_HANDLES) == 0)
        return RANK_LAST_RESORT;
    return RANK_HANDLE;
}

static void reach_the_rest(walk *w)
{
    uint32_t unrooted = extend(w->paths, 0, tp_intern_text(&w->paths->names, TP_HEAP_NO_ROOT));
    for (uint32_t node = 0; node < w->graph->nodes.count; node++)
        if (w->path_of[node] == 0)
            reach(w, node, unrooted);
}

uint32_t *tp_heap_paths_assign(tp_heap_paths *paths, const tp_heap_graph *graph)
{
    TP_EXTEND(paths->steps, 1);
    walk w = {
        .paths = paths,
        .graph = graph,
        .name_of = tp_alloc(graph->types.count, sizeof *w.name_of),
        .path_of = tp_heap_numbers_new(graph->nodes.count),
        .queue = tp_heap_numbers_new(graph->nodes.count),
    };
    for (size_t type = 0; type < graph->types.count; type++)
        w.name_of[type] = tp_intern_text(&paths->names, graph->types.items[type].name);

    reach_roots(&w);
    uint32_t roots = w.queued;
    for (rank turn = RANK_STATIC; turn < RANK_COUNT; turn++) {
        uint32_t first = w.queued;
        for (uint32_t i = 0; i < roots; i++)
            if (rank_of(tp_heap_type_name(graph, w.queue[i])) == turn)
                reach_children(&w, w.queue[i]);
        spread(&w, first);
    }
    reach_the_rest(&w);

    free(w.name_of);
    free(w.queue);
    return w.path_of;
}

/* CoreCLR puts the type of a static field's value where Mono puts the class that declares it. The
 * former would mislead, and the next step shows it anyway. */
void tp_heap_put_root(tp_buffer *text, const char *root, const char *held_type)
{
    if (tp_text_starts_with(root, TP_HEAP_STATIC_PREFIX)) {
        tp_buffer_text(text, TP_HEAP_STATIC_PREFIX);
        root += strlen(TP_HEAP_STATIC_PREFIX);
        if (tp_text_starts_with(root, held_type) && root[strlen(held_type)] == '.')
            root += strlen(held_type) + 1;
    }
    tp_buffer_text(text, root);
}

size_t tp_heap_paths_describe(tp_heap_paths *paths, uint32_t path,
                              const char *texts[TP_HEAP_MAX_PATH_STEPS])
{
    tp_buffer text = {0};
    const char *held_type = "";
    for (uint32_t at = path; at != 0; at = paths->steps.items[at].previous) {
        const tp_heap_step *step = &paths->steps.items[at];
        const char *name = tp_heap_paths_name(paths, step->name);
        tp_buffer_clear(&text);
        if (step->previous == 0)
            tp_heap_put_root(&text, name, held_type);
        else
            tp_buffer_printf(&text, "%s%s%s", step->after_gap ? "... " : "", name,
                             step->recursive ? " (recursive)" : "");
        texts[step->length - 1] = tp_intern_string(&paths->names, tp_buffer_cstring(&text));
        held_type = name;
    }
    tp_buffer_free(&text);
    return paths->steps.items[path].length;
}
