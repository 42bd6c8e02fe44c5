#include "tool/model/reshape.h"

#include "tool/base/text.h"

static uint32_t parent_of(const tp_profile *profile, uint32_t stack)
{
    return profile->stacks.items[stack].parent;
}

static uint32_t add_bare_frame(tp_profile *profile, uint32_t function)
{
    return tp_profile_add_frame(profile,
                                (tp_frame){.function = function, .file = "", .arguments = ""});
}

static uint32_t add_named_frame(tp_profile *profile, const char *name)
{
    tp_function function = {.name = name, .module = ""};
    return add_bare_frame(profile, tp_profile_add_function(profile, function));
}

static bool has_prefix(const char *name, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (tp_text_starts_with(name, *prefixes))
            return true;
    return false;
}

void tp_profile_trim_leaves(tp_profile *profile, const char *const *prefixes)
{
    uint32_t *trimmed = tp_alloc(profile->stacks.count, sizeof *trimmed);
    for (uint32_t stack = 1; stack < profile->stacks.count; stack++) {
        bool drop = has_prefix(tp_profile_function(profile, stack)->name, prefixes);
        trimmed[stack] = drop ? trimmed[parent_of(profile, stack)] : stack;
    }
    TP_EACH (sample, profile->samples)
        if (trimmed[sample->stack] != TP_ROOT_STACK)
            sample->stack = trimmed[sample->stack];
    free(trimmed);
}

static bool is_application(const tp_function *function)
{
    static const char *const framework[] = {"System.", "Microsoft.", NULL};
    return !function->unnamed && !has_prefix(function->name, framework) &&
           !has_prefix(function->module, framework);
}

uint32_t *tp_profile_frames_by_line(const tp_profile *profile)
{
    uint32_t *firsts = tp_alloc(profile->frames.count, sizeof *firsts);
    tp_map seen = {0};
    tp_intern_table places = {0};
    for (uint32_t i = 0; i < profile->frames.count; i++) {
        const tp_frame *frame = &profile->frames.items[i];
        const uint64_t place[] = {frame->function, (uintptr_t)frame->file, frame->line,
                                  frame->last_line};
        uint64_t *first = tp_map_at(&seen, tp_intern(&places, place, sizeof place));
        *first = *first ? *first : i + 1;
        firsts[i] = (uint32_t)*first - 1;
    }
    tp_intern_free(&places);
    tp_map_free(&seen);
    return firsts;
}

void tp_profile_keep_sites(tp_profile *profile)
{
    uint32_t *frames = tp_profile_frames_by_line(profile);
    TP_EACH (sample, profile->samples) {
        uint32_t caller = sample->stack;
        while (caller != TP_ROOT_STACK && !is_application(tp_profile_function(profile, caller)))
            caller = parent_of(profile, caller);
        uint32_t site = TP_ROOT_STACK;
        if (caller != TP_ROOT_STACK && caller != sample->stack)
            site = tp_profile_add_stack(profile, site, frames[profile->stacks.items[caller].frame]);
        sample->stack =
            tp_profile_add_stack(profile, site, frames[profile->stacks.items[sample->stack].frame]);
    }
    free(frames);
}

uint32_t tp_profile_append_labels(tp_profile *profile)
{
    uint32_t first = (uint32_t)profile->functions.count;
    TP_EACH (sample, profile->samples) {
        const char *type = tp_profile_label(profile, sample, TP_LABEL_TYPE);
        if (!*type)
            continue;
        uint32_t frame = add_named_frame(profile, type);
        sample->stack = tp_profile_add_stack(profile, sample->stack, frame);
    }
    return first;
}

uint32_t *tp_profile_copy_paths(tp_profile *to, const tp_profile *from)
{
    size_t function_count = from->functions.count;
    uint32_t *frames = tp_alloc(function_count, sizeof *frames);
    for (size_t i = 0; i < function_count; i++)
        frames[i] = add_bare_frame(to, tp_profile_add_function(to, from->functions.items[i]));

    size_t stack_count = from->stacks.count;
    uint32_t *stacks = tp_alloc(stack_count, sizeof *stacks);
    for (uint32_t stack = 1; stack < stack_count; stack++)
        stacks[stack] = tp_profile_add_stack(to, stacks[parent_of(from, stack)],
                                             frames[tp_profile_frame(from, stack)->function]);
    free(frames);
    return stacks;
}

void tp_profile_drop_lines(tp_profile *profile)
{
    uint32_t *stacks = tp_profile_copy_paths(profile, profile);
    TP_EACH (sample, profile->samples)
        sample->stack = stacks[sample->stack];
    free(stacks);
}

void tp_profile_drop_inlined(tp_profile *profile)
{
    size_t count = profile->stacks.count;
    uint32_t *stacks = tp_alloc(count, sizeof *stacks);
    for (uint32_t stack = 1; stack < count; stack++) {
        tp_frame frame = *tp_profile_frame(profile, stack);
        frame.line = frame.last_line = 0;
        frame.file = "";
        uint32_t parent = stacks[parent_of(profile, stack)];
        stacks[stack] =
            frame.inlined && parent != TP_ROOT_STACK
                ? parent
                : tp_profile_add_stack(profile, parent, tp_profile_add_frame(profile, frame));
    }
    TP_EACH (sample, profile->samples)
        sample->stack = stacks[sample->stack];
    free(stacks);
}

double *tp_profile_stack_totals(const tp_profile *profile)
{
    double *totals = tp_alloc(profile->stacks.count, sizeof *totals);
    TP_EACH (sample, profile->samples)
        totals[sample->stack] += sample->weight;
    for (size_t stack = profile->stacks.count; stack-- > 1;)
        totals[profile->stacks.items[stack].parent] += totals[stack];
    return totals;
}

static int by_falling_weight(const void *a, const void *b)
{
    return TP_COMPARE(*(const double *)b, *(const double *)a);
}

static size_t count_used(const double *totals, size_t count)
{
    size_t used = 0;
    for (size_t i = 0; i < count; i++)
        used += totals[i] > 0;
    return used;
}

static double weight_at_rank(const double *totals, size_t count, size_t rank)
{
    double *sorted = tp_alloc(count, sizeof *sorted);
    memcpy(sorted, totals, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, by_falling_weight);
    double weight = sorted[rank];
    free(sorted);
    return weight;
}

/* Hangs the leaf of every stack that weighs no more than `least` under its last heavier caller. */
static double fold_light_stacks(tp_profile *profile, const double *totals, double least)
{
    uint32_t rare = add_named_frame(profile, "[rare calls]");
    double folded = 0;
    TP_EACH (sample, profile->samples) {
        tp_stack_node leaf = profile->stacks.items[sample->stack];
        uint32_t kept = leaf.parent;
        while (kept != TP_ROOT_STACK &&
               (totals[kept] <= least || profile->stacks.items[kept].frame == rare))
            kept = parent_of(profile, kept);
        if (kept == leaf.parent)
            continue;
        uint32_t gap = tp_profile_add_stack(profile, kept, rare);
        sample->stack = tp_profile_add_stack(profile, gap, leaf.frame);
        folded += sample->weight;
    }
    return folded;
}

double tp_profile_prune(tp_profile *profile, size_t most_stacks)
{
    double folded = 0;
    bool fits = false;
    /* The leaves that are kept take room too, so one round may not be enough. */
    for (size_t rank = most_stacks / 2; rank > 0 && !fits; rank /= 2) {
        size_t count = profile->stacks.count;
        double *totals = tp_profile_stack_totals(profile);
        fits = count_used(totals, count) <= most_stacks;
        if (!fits)
            folded = fold_light_stacks(profile, totals, weight_at_rank(totals, count, rank));
        free(totals);
    }
    return folded;
}

void tp_profile_path(const tp_profile *profile, uint32_t stack, tp_stack_path *path)
{
    size_t depth = 0;
    for (uint32_t at = stack; at != TP_ROOT_STACK; at = parent_of(profile, at))
        depth++;
    TP_RESERVE(*path, depth);
    path->count = depth;
    for (uint32_t at = stack; depth > 0; at = parent_of(profile, at))
        path->items[--depth] = at;
}
