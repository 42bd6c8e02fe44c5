#include "tool/query/heap/profile.h"

#include "tool/base/text.h"
#include "tool/host/file.h"
#include "tool/query/heap/dominators.h"
#include "tool/query/heap/paths.h"

/* From this depth on, a chain grows only by types that are new to it, so that a long list of
 * alternating types does not become a stack as deep. Retained sizes stay exact. */
enum {
    FAITHFUL_DEPTH = 24
};

typedef struct holder {
    uint32_t end; /* of its subtree */
    uint32_t frame;
    uint32_t stack;
    uint32_t base; /* the stack that repeated types below it go on */
    uint32_t depth;
} holder;

static uint32_t *add_type_frames(tp_profile *profile, const tp_heap_graph *graph)
{
    uint32_t *frames = tp_alloc(graph->types.count, sizeof *frames);
    /* Types of one name count as one, as in the heap reports, and the first gives the module. */
    tp_map first_of_name = {0};
    for (size_t i = 0; i < graph->types.count; i++) {
        const tp_heap_type *type = &graph->types.items[i];
        uint64_t *first = tp_map_at(&first_of_name, tp_intern_text(&profile->strings, type->name));
        if (*first == 0)
            *first = i + 1;
        tp_function function = {.name = type->name,
                                .module = tp_path_base(graph->types.items[*first - 1].module)};
        tp_frame frame = {
            .function = tp_profile_add_function(profile, function), .file = "", .arguments = ""};
        frames[i] = tp_profile_add_frame(profile, frame);
    }
    tp_map_free(&first_of_name);
    return frames;
}

static uint32_t add_field_frame(tp_profile *profile, const char *field, const char *held_type)
{
    tp_buffer name = {0};
    tp_heap_put_root(&name, field, held_type);
    tp_function function = {.name = tp_buffer_cstring(&name), .module = ""};
    tp_frame frame = {
        .function = tp_profile_add_function(profile, function), .file = "", .arguments = ""};
    tp_buffer_free(&name);
    return tp_profile_add_frame(profile, frame);
}

/* From an object to the frame of a static field that refers to it. CoreCLR also holds each such
 * object through a handle, so that no field ever dominates its value. */
static tp_map find_static_fields(tp_profile *profile, const tp_heap_graph *graph)
{
    tp_map fields = {0};
    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        if (!tp_heap_is_placeholder(graph, node))
            continue;
        const char *name = tp_heap_type_name(graph, node);
        if (!tp_text_starts_with(name, TP_HEAP_STATIC_PREFIX))
            continue;
        uint32_t end = tp_heap_edges_end(graph, node);
        for (uint32_t edge = tp_heap_edges_begin(graph, node); edge < end; edge++) {
            uint32_t value = graph->edges.items[edge];
            if (!tp_map_find(&fields, value))
                *tp_map_at(&fields, value) =
                    add_field_frame(profile, name, tp_heap_type_name(graph, value));
        }
    }
    return fields;
}

static holder place_under(tp_profile *profile, const holder *parent, uint32_t frame, bool repeated)
{
    holder placed = *parent;
    placed.frame = frame;
    if (frame == parent->frame)
        return placed;
    if (repeated && parent->depth >= FAITHFUL_DEPTH) {
        bool is_base = profile->stacks.items[parent->base].frame == frame;
        placed.stack = is_base ? parent->base : tp_profile_add_stack(profile, parent->base, frame);
        return placed;
    }
    placed.stack = placed.base = tp_profile_add_stack(profile, parent->stack, frame);
    placed.depth++;
    return placed;
}

static void add_object(tp_profile *profile, tp_map *sample_numbers, uint32_t stack, uint64_t bytes)
{
    uint64_t *number = tp_map_at(sample_numbers, stack);
    if (*number == 0) {
        TP_PUSH(profile->samples, (tp_sample){.stack = stack});
        *number = profile->samples.count;
    }
    profile->samples.items[*number - 1].count++;
    profile->samples.items[*number - 1].weight += (double)bytes;
    profile->count++;
    profile->weight += (double)bytes;
}

tp_profile *tp_heap_profile(const tp_heap_graph *graph)
{
    tp_profile *profile = tp_profile_new(TP_UNIT_BYTES);
    TP_PUSH(profile->threads, (tp_thread){.name = ""});
    uint32_t *frames = add_type_frames(profile, graph);
    uint32_t *open_of_frame = tp_alloc(profile->frames.count, sizeof *open_of_frame);
    tp_dominator_tree tree = tp_dominator_tree_of(graph);
    tp_map fields = find_static_fields(profile, graph);
    tp_map sample_numbers = {0};

    TP_VEC(holder) open = {0};
    TP_PUSH(open, (holder){.end = UINT32_MAX, .frame = UINT32_MAX});
    uint32_t first = tp_heap_is_placeholder(graph, graph->root) ? 1 : 0;
    for (uint32_t position = first; position < tree.end[0]; position++) {
        while (open.items[open.count - 1].end <= position)
            open_of_frame[open.items[--open.count].frame]--;
        const tp_heap_node *node = &graph->nodes.items[tree.node[position]];
        uint32_t frame = frames[node->type];
        holder parent = open.items[open.count - 1];
        const uint64_t *field = open.count == 1 ? tp_map_find(&fields, tree.node[position]) : NULL;
        if (field)
            parent = place_under(profile, &parent, (uint32_t)*field, false);
        holder placed = place_under(profile, &parent, frame, open_of_frame[frame]++ > 0);
        placed.end = tree.end[position];
        TP_PUSH(open, placed);
        if (node->bytes > 0)
            add_object(profile, &sample_numbers, placed.stack, node->bytes);
    }

    TP_VEC_FREE(open);
    tp_map_free(&sample_numbers);
    tp_map_free(&fields);
    tp_dominator_tree_free(&tree);
    free(open_of_frame);
    free(frames);
    return profile;
}
