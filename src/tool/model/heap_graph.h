/* A heap snapshot: objects and the references between them, as compressed adjacency lists.
 *
 * A node of size 0 is a placeholder, not an object. Placeholders hang below `root` and name the
 * reasons that objects are alive, such as "[local vars]" or "[static var Shop.Cache.items]". */
#pragma once

#include "tool/base/intern.h"

enum {
    TP_HEAP_MAX_NODES = INT32_MAX,
    TP_HEAP_MAX_EDGES = INT32_MAX
};

#define TP_HEAP_STATIC_PREFIX "[static var "
#define TP_HEAP_UNNAMED_PREFIX "[unnamed type "
#define TP_HEAP_LOCALS "[local vars]"
#define TP_HEAP_OTHER_ROOTS "[other roots]"
#define TP_HEAP_FINALIZER_QUEUE "[finalizer Handles]"
#define TP_HEAP_DEPENDENT_HANDLES "[Dependent Handles]"

typedef struct tp_heap_type {
    const char *name;
    const char *module; /* a path, or "" */
} tp_heap_type;

typedef struct tp_heap_node {
    uint64_t bytes;
    uint32_t type;
    uint32_t edges_end; /* its edges begin where the previous node's end */
} tp_heap_node;

typedef struct tp_heap_graph {
    TP_VEC(tp_heap_type) types;
    TP_VEC(tp_heap_node) nodes;
    TP_VEC(uint32_t) edges;     /* the nodes referred to */
    TP_VEC(uint64_t) addresses; /* by node, or empty */
    uint32_t root;
    uint64_t bytes;

    uint32_t pointer_bytes;
    uint32_t pid;
    int64_t taken_unix_ns; /* 0 if unknown */
    const char *defect;    /* why the graph is partial, or NULL */
    double sampling;       /* real objects to each one here: above 1 if PerfView kept a sample */

    tp_intern_table strings;
    tp_map type_ids;
} tp_heap_graph;

tp_heap_graph *tp_heap_graph_new(void);
void tp_heap_graph_free(tp_heap_graph *graph);

/* Returns the index of an equal type, added if it is new. Strings are copied. */
uint32_t tp_heap_graph_add_type(tp_heap_graph *graph, const char *name, const char *module);
/* Appends a node, and counts its bytes in the graph's. */
uint32_t tp_heap_graph_add_node(tp_heap_graph *graph, tp_heap_node node);
/* Records why the graph is partial. The first reason stands. */
void tp_heap_graph_set_defect(tp_heap_graph *graph, const char *reason);

typedef struct tp_heap_edge {
    uint32_t from;
    uint32_t to;
} tp_heap_edge;

/* Gives existing nodes more edges, in one pass over the graph. Reorders `added`. */
void tp_heap_graph_insert_edges(tp_heap_graph *graph, tp_heap_edge *added, size_t count);

/* A zeroed array for an analysis to keep a number for each node or edge in. Release with free(). */
uint32_t *tp_heap_numbers_new(size_t count);

static inline uint32_t tp_heap_edges_begin(const tp_heap_graph *graph, uint32_t node)
{
    return node > 0 ? graph->nodes.items[node - 1].edges_end : 0;
}

static inline uint32_t tp_heap_edges_end(const tp_heap_graph *graph, uint32_t node)
{
    return graph->nodes.items[node].edges_end;
}

static inline bool tp_heap_is_placeholder(const tp_heap_graph *graph, uint32_t node)
{
    return graph->nodes.items[node].bytes == 0;
}

static inline const char *tp_heap_type_name(const tp_heap_graph *graph, uint32_t node)
{
    return graph->types.items[graph->nodes.items[node].type].name;
}
