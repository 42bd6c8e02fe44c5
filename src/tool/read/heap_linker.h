/* Turns references by address, as a snapshot's events give them, into the edges of a heap graph. */
#pragma once

#include "tool/model/heap_graph.h"

/* A reason for objects to be alive. It becomes a placeholder node. */
typedef struct tp_heap_root {
    const char *group; /* the placeholder above it, or NULL */
    const char *name;
    uint64_t object;
} tp_heap_root;

/* An entry of a ConditionalWeakTable: the value lives as long as the key does. */
typedef struct tp_heap_dependent {
    uint64_t key;
    uint64_t value;
} tp_heap_dependent;

typedef struct tp_heap_references {
    TP_VEC(uint64_t) targets; /* of all objects in turn; the nodes' `edges_end` index it */
    TP_VEC(tp_heap_root) roots;
    TP_VEC(tp_heap_dependent) dependents;
} tp_heap_references;

void tp_heap_references_free(tp_heap_references *references);

/* Gives a graph of objects with addresses its edges and its root, reusing the memory of `targets`.
 * References to what is not in the graph, such as string literals, are dropped. */
void tp_heap_link(tp_heap_graph *graph, tp_heap_references *references);
