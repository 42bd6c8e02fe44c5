#include "tool/query/totals.h"

static int compare_by_self(const void *left, const void *right)
{
    const tp_total *a = left;
    const tp_total *b = right;
    if (a->self != b->self)
        return TP_COMPARE(b->self, a->self);
    return a->total != b->total ? TP_COMPARE(b->total, a->total) : TP_COMPARE(a->key, b->key);
}

static int compare_by_total(const void *left, const void *right)
{
    const tp_total *a = left;
    const tp_total *b = right;
    return a->total != b->total ? TP_COMPARE(b->total, a->total) : compare_by_self(left, right);
}

void tp_totals_sort_by_total(tp_totals *totals)
{
    TP_SORT(*totals, compare_by_total);
}

/* Turns an array indexed by key into the sorted list of the keys that occur. */
static tp_totals ranked(tp_totals by_key)
{
    size_t kept = 0;
    for (size_t key = 0; key < by_key.count; key++) {
        tp_total total = by_key.items[key];
        total.key = (uint32_t)key;
        if (total.total_count > 0 || total.total > 0)
            by_key.items[kept++] = total;
    }
    by_key.count = kept;
    TP_SORT(by_key, compare_by_self);
    return by_key;
}

static void add_self(tp_total *total, double weight, uint64_t count)
{
    total->self += weight;
    total->self_count += count;
}

static void add_total(tp_total *total, double weight, uint64_t count)
{
    total->total += weight;
    total->total_count += count;
}

tp_totals tp_totals_by_key(const tp_profile *profile, const uint32_t *key_of_frame,
                           size_t key_count)
{
    tp_total *by_stack = tp_alloc(profile->stacks.count, sizeof *by_stack);
    TP_EACH (sample, profile->samples)
        add_self(&by_stack[sample->stack], sample->weight, sample->count);

    tp_totals totals = {tp_alloc(key_count, sizeof(tp_total)), key_count, key_count};
    uint32_t *last_leaf = tp_alloc(key_count, sizeof *last_leaf); /* so recursion counts once */
    const tp_stack_node *nodes = profile->stacks.items;
    for (uint32_t leaf = 1; leaf < profile->stacks.count; leaf++) {
        const tp_total *own = &by_stack[leaf];
        if (own->self_count == 0 && own->self == 0)
            continue;
        add_self(&totals.items[key_of_frame[nodes[leaf].frame]], own->self, own->self_count);
        for (uint32_t stack = leaf; stack != TP_ROOT_STACK; stack = nodes[stack].parent) {
            uint32_t key = key_of_frame[nodes[stack].frame];
            if (last_leaf[key] != leaf)
                add_total(&totals.items[key], own->self, own->self_count);
            last_leaf[key] = leaf;
        }
    }
    free(last_leaf);
    free(by_stack);
    return ranked(totals);
}

tp_totals tp_totals_by_function(const tp_profile *profile)
{
    uint32_t *keys = tp_alloc(profile->frames.count, sizeof *keys);
    for (size_t frame = 0; frame < profile->frames.count; frame++)
        keys[frame] = profile->frames.items[frame].function;
    tp_totals totals = tp_totals_by_key(profile, keys, profile->functions.count);
    free(keys);
    return totals;
}

tp_totals tp_totals_by_label(tp_profile *profile, const char *key)
{
    tp_totals totals = {0};
    TP_EACH (sample, profile->samples) {
        uint32_t value = tp_intern_text(&profile->strings, tp_profile_label(profile, sample, key));
        TP_EXTEND(totals, (size_t)value + 1);
        add_self(&totals.items[value], sample->weight, sample->count);
        add_total(&totals.items[value], sample->weight, sample->count);
    }
    return ranked(totals);
}
