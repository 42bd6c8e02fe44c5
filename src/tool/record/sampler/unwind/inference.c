#include "tool/record/sampler/unwind/inference.h"

#include "common/own_events.h"

enum {
    /* So many frames in a row must have the same return addresses at the same places. */
    PROVING_FRAMES = 3,
    /* The C library starts a program or a thread with at most so many calls. */
    ENTRY_CALLS = 2,
};

/* The C library's entry code has no frame pointers, so the kernel's chain stops just short of the
 * root. What is left is the same for every thread. */
static void add_entry_calls(tp_walk *walk, const tp_map *entry_calls)
{
    for (int calls = 0; calls <= ENTRY_CALLS && walk->depth < TP_WALK_MAX_FRAMES; calls++) {
        const uint64_t *caller = tp_map_find(entry_calls, walk->frames[walk->depth - 1].address);
        if (!caller)
            return;
        if (*caller == 0) {
            walk->end = TP_WALK_ROOT;
            return;
        }
        walk->frames[walk->depth++] = (tp_walked_frame){*caller, 0};
    }
}

static void learn_entry_calls(const tp_walk *walk, tp_map *entry_calls)
{
    uint64_t caller = 0;
    for (uint32_t i = walk->depth - 1; i > 0 && walk->depth - i <= 1 + ENTRY_CALLS; i--) {
        *tp_map_at(entry_calls, walk->frames[i].address) = caller;
        caller = walk->frames[i].address;
    }
}

/* Finds the outermost frames of the copy in the known stack. `*index` is that of the last. */
static bool find_same_frames(const tp_walk *walk, const tp_known_stack *known, size_t *index)
{
    if (walk->copied_depth <= PROVING_FRAMES)
        return false;
    const tp_walked_frame *proof = &walk->frames[walk->copied_depth - PROVING_FRAMES];
    for (size_t i = 0; i + PROVING_FRAMES <= known->count; i++) {
        if (known->items[i].position != proof->position)
            continue;
        *index = i + PROVING_FRAMES - 1;
        return memcmp(&known->items[i], proof, PROVING_FRAMES * sizeof *proof) == 0;
    }
    return false;
}

/* Whether the known callers from `next` on are those of the kernel's chain, as far as that goes. */
static bool agrees_with_chain(const tp_walk *walk, const tp_known_stack *known, size_t next)
{
    for (uint32_t i = walk->copied_depth; i < walk->depth; i++, next++) {
        bool is_gap = walk->frames[i].address == TP_OWN_FRAME_MISSING;
        i += is_gap;
        while (is_gap && i < walk->depth && next < known->count &&
               known->items[next].address != walk->frames[i].address)
            next++;
        if (i < walk->depth &&
            (next >= known->count || known->items[next].address != walk->frames[i].address))
            return false;
    }
    return true;
}

static void add_known_callers(tp_walk *walk, const tp_known_stack *known)
{
    size_t last;
    if (!find_same_frames(walk, known, &last) || !agrees_with_chain(walk, known, last + 1))
        return;
    size_t count = known->count - (last + 1);
    if (walk->copied_depth + count > TP_WALK_MAX_FRAMES)
        return;
    memcpy(walk->frames + walk->copied_depth, known->items + last + 1,
           count * sizeof *known->items);
    walk->depth = walk->copied_depth + (uint32_t)count;
    walk->end = TP_WALK_ROOT;
    walk->has_gap = false;
    walk->is_inferred = true;
}

void tp_infer_callers(tp_walk *walk, tp_known_stack *known, tp_map *entry_calls)
{
    if (walk->end == TP_WALK_ROOT && walk->depth == walk->copied_depth && !walk->is_unchecked)
        learn_entry_calls(walk, entry_calls);
    if (walk->end == TP_WALK_CUT)
        add_entry_calls(walk, entry_calls);
    if (walk->end == TP_WALK_CUT || walk->has_gap)
        add_known_callers(walk, known);
    if (walk->end != TP_WALK_ROOT || walk->has_gap || walk->is_unchecked)
        return;
    TP_RESERVE(*known, walk->depth);
    memcpy(known->items, walk->frames, walk->depth * sizeof *known->items);
    known->count = walk->depth;
}
