#include "tool/query/call_tree.h"

enum {
    TOP = 0
};

typedef struct node {
    tp_call call;
    uint32_t parent;
    uint32_t first_child;
    uint32_t next_sibling;
} node;

typedef struct tree {
    TP_VEC(node) nodes; /* a parent precedes its children; TOP stands above the real ones */
    tp_map children;
} tree;

static uint32_t child_of(tree *calls, uint32_t parent, uint32_t function)
{
    uint64_t *index = tp_map_at(&calls->children, (uint64_t)parent << 32 | function);
    if (*index == TOP) {
        uint32_t depth = parent == TOP ? 0 : calls->nodes.items[parent].call.depth + 1;
        *index = calls->nodes.count;
        TP_PUSH(calls->nodes, (node){.call = {function, depth, 0, 0}, .parent = parent});
    }
    return (uint32_t)*index;
}

static int compare_lightest_first(const void *left, const void *right)
{
    const node *a = *(node *const *)left;
    const node *b = *(node *const *)right;
    return a->call.total != b->call.total ? TP_COMPARE(a->call.total, b->call.total)
                                          : TP_COMPARE(b, a);
}

/* Sums the totals, and links the nodes that are heavy enough to their parents. */
static void link_children(tree *calls, double least_share)
{
    node *nodes = calls->nodes.items;
    for (size_t i = calls->nodes.count - 1; i > TOP; i--) {
        nodes[i].call.total += nodes[i].call.self;
        nodes[nodes[i].parent].call.total += nodes[i].call.total;
    }
    TP_VEC(node *) kept = {0};
    for (node *child = nodes + 1; child < nodes + calls->nodes.count; child++)
        if (child->call.total > 0 && child->call.total >= least_share * nodes[TOP].call.total)
            TP_PUSH(kept, child);
    TP_SORT(kept, compare_lightest_first);
    TP_EACH (child, kept) {
        node *parent = &nodes[(*child)->parent];
        (*child)->next_sibling = parent->first_child;
        parent->first_child = (uint32_t)(*child - nodes);
    }
    TP_VEC_FREE(kept);
}

/* Frees the tree. */
static tp_calls flatten(tree *calls, double least_share)
{
    link_children(calls, least_share);
    const node *nodes = calls->nodes.items;
    tp_calls list = {0};
    for (uint32_t at = nodes[TOP].first_child; at != TOP;) {
        TP_PUSH(list, nodes[at].call);
        if (nodes[at].first_child != TOP) {
            at = nodes[at].first_child;
            continue;
        }
        while (at != TOP && nodes[at].next_sibling == TOP)
            at = nodes[at].parent;
        at = nodes[at].next_sibling;
    }
    TP_VEC_FREE(calls->nodes);
    tp_map_free(&calls->children);
    return list;
}

tp_calls tp_call_tree(const tp_profile *profile, double least_share)
{
    tree calls = {0};
    TP_PUSH(calls.nodes, (node){0});
    uint32_t *node_of = tp_alloc(profile->stacks.count, sizeof *node_of);
    for (uint32_t stack = 1; stack < profile->stacks.count; stack++)
        node_of[stack] = child_of(&calls, node_of[profile->stacks.items[stack].parent],
                                  tp_profile_frame(profile, stack)->function);
    TP_EACH (sample, profile->samples)
        calls.nodes.items[node_of[sample->stack]].call.self += sample->weight;
    free(node_of);
    return flatten(&calls, least_share);
}

tp_calls tp_caller_tree(const tp_profile *profile, uint32_t function, double least_share)
{
    tree calls = {0};
    TP_PUSH(calls.nodes, (node){0});
    TP_EACH (sample, profile->samples) {
        uint32_t at = TOP;
        for (uint32_t stack = sample->stack; stack != TP_ROOT_STACK;
             stack = profile->stacks.items[stack].parent) {
            uint32_t caller = tp_profile_frame(profile, stack)->function;
            if (at == TOP ? caller == function : caller != calls.nodes.items[at].call.function)
                at = child_of(&calls, at, caller);
        }
        calls.nodes.items[at].call.self += sample->weight;
    }
    return flatten(&calls, least_share);
}
