/* The dominator tree of a heap. A node dominates those that every path from the root reaches only
 * through it: they would be freed with it. Nothing here recurses. */
#pragma once

#include "tool/model/heap_graph.h"

/* The nodes in preorder of the tree, so that a node's subtree is one run of positions. What the
 * root cannot reach hangs directly below it, and takes nothing away from the rest. */
typedef struct tp_dominator_tree {
    uint32_t *node;   /* by position; the root is at 0 */
    uint32_t *end;    /* by position: the first position past its subtree */
    uint64_t *before; /* by position, with one extra: the bytes of all earlier positions */
} tp_dominator_tree;

/* The graph must have a node. Takes at most 32 bytes a node and 4 an edge while it works. */
tp_dominator_tree tp_dominator_tree_of(const tp_heap_graph *graph);
void tp_dominator_tree_free(tp_dominator_tree *tree);

/* The bytes of a node and of all that it dominates. */
static inline uint64_t tp_dominator_retained(const tp_dominator_tree *tree, uint32_t position)
{
    return tree->before[tree->end[position]] - tree->before[position];
}
