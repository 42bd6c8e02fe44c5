/* Lengauer and Tarjan's algorithm with path compression, O(m log n). The simpler semi-NCA turns
 * quadratic on a long list whose items are also held elsewhere, which real heaps have.
 *
 * Nodes are renamed by their depth-first number, called a vertex here. The root is vertex 0, so 0
 * also serves as "none" wherever the root cannot occur. */
#include "tool/query/heap/dominators.h"

static const uint32_t unvisited = UINT32_MAX;

typedef struct search {
    const tp_heap_graph *graph;
    uint32_t *vertex_of; /* by node */
    uint32_t *node_of;   /* by vertex, like the rest */
    uint32_t *parent;
    uint32_t count;
    uint32_t reachable; /* the vertices below this are those that the root reaches */
} search;

typedef struct predecessors {
    uint32_t *begin; /* by vertex, with one extra */
    uint32_t *vertices;
} predecessors;

typedef struct forest {
    uint32_t *ancestor;
    uint32_t *semi;
    uint32_t *best; /* the vertex of least semidominator on the way to `ancestor` */
    TP_VEC(uint32_t) path;
} forest;

static uint32_t enter(search *s, uint32_t *next_edge, uint32_t node, uint32_t parent)
{
    uint32_t vertex = s->count++;
    s->vertex_of[node] = vertex;
    s->node_of[vertex] = node;
    s->parent[vertex] = parent;
    next_edge[vertex] = tp_heap_edges_begin(s->graph, node);
    return vertex;
}

/* The chain of parents is the stack. */
static void search_from(search *s, uint32_t *next_edge, uint32_t start)
{
    uint32_t first = enter(s, next_edge, start, 0);
    for (uint32_t vertex = first;;) {
        if (next_edge[vertex] < tp_heap_edges_end(s->graph, s->node_of[vertex])) {
            uint32_t child = s->graph->edges.items[next_edge[vertex]++];
            if (s->vertex_of[child] == unvisited)
                vertex = enter(s, next_edge, child, vertex);
        } else if (vertex == first) {
            return;
        } else {
            vertex = s->parent[vertex];
        }
    }
}

/* Starts from the objects that nothing refers to, so that they keep what they hold. */
static void search_unreachable(search *s, uint32_t *next_edge)
{
    uint32_t count = (uint32_t)s->graph->nodes.count;
    bool *referred = tp_alloc(count, sizeof *referred);
    TP_EACH (target, s->graph->edges)
        referred[*target] = true;
    for (uint32_t node = 0; node < count; node++)
        if (s->vertex_of[node] == unvisited && !referred[node])
            search_from(s, next_edge, node);
    for (uint32_t node = 0; node < count; node++)
        if (s->vertex_of[node] == unvisited)
            search_from(s, next_edge, node);
    free(referred);
}

static search number_vertices(const tp_heap_graph *graph)
{
    size_t count = graph->nodes.count;
    search s = {graph,
                tp_heap_numbers_new(count),
                tp_heap_numbers_new(count),
                tp_heap_numbers_new(count),
                0,
                0};
    memset(s.vertex_of, UINT8_MAX, count * sizeof *s.vertex_of);
    uint32_t *next_edge = tp_heap_numbers_new(count);
    search_from(&s, next_edge, graph->root);
    s.reachable = s.count;
    if (s.count < count)
        search_unreachable(&s, next_edge);
    free(next_edge);
    return s;
}

/* Asks early for what a later edge will need, in two steps since one load leads to the others. */
static inline __attribute__((always_inline)) void look_ahead(const search *s,
                                                             const predecessors *found, size_t edge)
{
    const size_t distance = 16;
    const uint32_t *edges = s->graph->edges.items;
    if (edge + 2 * distance >= s->graph->edges.count)
        return;
    __builtin_prefetch(&s->vertex_of[edges[edge + 2 * distance]]);
    uint32_t to = s->vertex_of[edges[edge + distance]];
    __builtin_prefetch(&s->parent[to]);
    __builtin_prefetch(&found->begin[to]);
}

/* Counts each vertex's predecessors or, once `vertices` exists, files them. Edges of the search
 * tree, the majority in a heap, are left out: `parent` has them. */
static void scan_edges(const search *s, predecessors *found)
{
    for (uint32_t node = 0; node < s->count; node++) {
        uint32_t from = s->vertex_of[node];
        uint32_t end = tp_heap_edges_end(s->graph, node);
        for (uint32_t edge = tp_heap_edges_begin(s->graph, node); edge < end; edge++) {
            look_ahead(s, found, edge);
            uint32_t to = s->vertex_of[s->graph->edges.items[edge]];
            bool from_garbage = from >= s->reachable && to < s->reachable;
            if (to == from || from_garbage || s->parent[to] == from)
                continue;
            if (found->vertices)
                found->vertices[--found->begin[to]] = from;
            else
                found->begin[to]++;
        }
    }
}

static predecessors find_predecessors(const search *s)
{
    predecessors found = {tp_heap_numbers_new((size_t)s->count + 1), NULL};
    scan_edges(s, &found);
    for (uint32_t vertex = 0; vertex < s->count; vertex++)
        found.begin[vertex + 1] += found.begin[vertex];
    found.vertices = tp_heap_numbers_new(found.begin[s->count]);
    scan_edges(s, &found);
    return found;
}

/* The vertex of least semidominator on the way up from `vertex`, among those above `floor`. */
static uint32_t evaluate(forest *f, uint32_t vertex, uint32_t floor)
{
    uint32_t top = vertex;
    for (; f->ancestor[top] > floor; top = f->ancestor[top])
        TP_PUSH(f->path, top);
    while (f->path.count > 0) {
        uint32_t below = f->path.items[--f->path.count];
        if (f->semi[f->best[top]] < f->semi[f->best[below]])
            f->best[below] = f->best[top];
        f->ancestor[below] = f->ancestor[top];
        top = below;
    }
    return f->best[vertex];
}

static uint32_t find_semidominator(forest *f, const predecessors *preceding, uint32_t vertex)
{
    uint32_t semi = f->ancestor[vertex];
    for (uint32_t i = preceding->begin[vertex]; i < preceding->begin[vertex + 1]; i++) {
        uint32_t from = preceding->vertices[i];
        uint32_t candidate = from < vertex ? from : f->semi[evaluate(f, from, vertex)];
        semi = TP_MIN(semi, candidate);
    }
    return semi;
}

/* Returns each vertex's immediate dominator. Overwrites `parent`. */
static uint32_t *find_dominators(uint32_t *parent, const predecessors *preceding, uint32_t count)
{
    forest f = {.semi = tp_heap_numbers_new(count), .best = tp_heap_numbers_new(count)};
    f.ancestor = parent;
    uint32_t *dominator = tp_heap_numbers_new(count);

    /* The vertices whose semidominator is v wait in a list. Until v's turn best[v] is free to head
     * it, and until their own they are linked through `dominator`. */
    for (uint32_t vertex = count; vertex-- > 0;) {
        for (uint32_t waiting = f.best[vertex], next; waiting != 0; waiting = next) {
            next = dominator[waiting];
            uint32_t least = evaluate(&f, waiting, vertex);
            dominator[waiting] = f.semi[least] < vertex ? least : vertex;
        }
        if (vertex == 0)
            break;
        uint32_t semi = find_semidominator(&f, preceding, vertex);
        f.semi[vertex] = semi;
        f.best[vertex] = vertex;
        dominator[vertex] = f.best[semi];
        f.best[semi] = vertex;
    }
    for (uint32_t vertex = 1; vertex < count; vertex++)
        if (dominator[vertex] != f.semi[vertex])
            dominator[vertex] = dominator[dominator[vertex]];

    free(f.semi);
    free(f.best);
    TP_VEC_FREE(f.path);
    return dominator;
}

/* A dominator's number is below those it dominates, so two sweeps replace a walk of the tree. */
static tp_dominator_tree lay_out(const uint32_t *dominator, const uint32_t *node_of, uint32_t count)
{
    tp_dominator_tree tree = {tp_heap_numbers_new(count), tp_heap_numbers_new(count), NULL};
    uint32_t *slot =
        tp_heap_numbers_new(count); /* first its descendants, then its next child's position */
    for (uint32_t vertex = count - 1; vertex > 0; vertex--)
        slot[dominator[vertex]] += slot[vertex] + 1;
    for (uint32_t vertex = 0; vertex < count; vertex++) {
        uint32_t position = vertex == 0 ? 0 : slot[dominator[vertex]];
        tree.node[position] = node_of[vertex];
        tree.end[position] = position + slot[vertex] + 1;
        slot[dominator[vertex]] = tree.end[position];
        slot[vertex] = position + 1;
    }
    free(slot);
    return tree;
}

tp_dominator_tree tp_dominator_tree_of(const tp_heap_graph *graph)
{
    search s = number_vertices(graph);
    predecessors preceding = find_predecessors(&s);
    free(s.vertex_of);

    uint32_t *dominator = find_dominators(s.parent, &preceding, s.count);
    free(s.parent);
    free(preceding.begin);
    free(preceding.vertices);

    tp_dominator_tree tree = lay_out(dominator, s.node_of, s.count);
    free(dominator);
    free(s.node_of);

    tree.before = tp_alloc((size_t)s.count + 1, sizeof *tree.before);
    for (uint32_t at = 0; at < s.count; at++)
        tree.before[at + 1] = tree.before[at] + graph->nodes.items[tree.node[at]].bytes;
    return tree;
}

void tp_dominator_tree_free(tp_dominator_tree *tree)
{
    free(tree->node);
    free(tree->end);
    free(tree->before);
    *tree = (tp_dominator_tree){0};
}
