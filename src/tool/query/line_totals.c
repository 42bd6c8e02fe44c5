#include "tool/query/line_totals.h"

#include "tool/model/source_name.h"

#include <strings.h>

void tp_line_totals_fold_inlined(tp_profile *profile)
{
    TP_EACH (sample, profile->samples) {
        const tp_frame *frame;
        while ((frame = tp_profile_frame(profile, sample->stack))->inlined && frame->line == 0)
            sample->stack = profile->stacks.items[sample->stack].parent;
    }
}

static tp_totals totals_by_place(const tp_profile *profile, const bool *chosen)
{
    uint32_t left_out = (uint32_t)profile->frames.count;
    uint32_t *keys = tp_alloc(profile->frames.count, sizeof *keys);
    uint32_t *first_frames = tp_alloc(profile->frames.count, sizeof *first_frames);
    tp_intern_table places = {0};
    for (uint32_t i = 0; i < profile->frames.count; i++) {
        const tp_frame *frame = &profile->frames.items[i];
        keys[i] = left_out;
        if (chosen && (!chosen[i] || frame->line == 0))
            continue;
        uint64_t place[] = {chosen ? 0 : frame->function, (uintptr_t)frame->file, frame->line,
                            frame->last_line};
        size_t known = places.entries.count;
        uint32_t id = tp_intern(&places, place, sizeof place);
        if (id == known)
            first_frames[id] = i;
        keys[i] = first_frames[id];
    }
    tp_totals totals = tp_totals_by_key(profile, keys, (size_t)left_out + 1);
    size_t kept = 0;
    TP_EACH (total, totals)
        if (total->key != left_out)
            totals.items[kept++] = *total;
    totals.count = kept;

    tp_intern_free(&places);
    free(first_frames);
    free(keys);
    return totals;
}

tp_totals tp_totals_by_line(const tp_profile *profile)
{
    return totals_by_place(profile, NULL);
}

tp_totals tp_totals_by_line_within(const tp_profile *profile, const bool *chosen)
{
    return totals_by_place(profile, chosen);
}

static size_t mark(const tp_profile *profile, const char *name,
                   bool (*fits)(const char *function, const char *name), bool *chosen)
{
    size_t count = 0;
    for (size_t i = 0; i < profile->functions.count; i++) {
        chosen[i] = tp_function_fits(&profile->functions.items[i], name, fits);
        count += chosen[i];
    }
    return count;
}

bool *tp_functions_of_source(const tp_profile *profile, const char *name)
{
    bool *chosen = tp_alloc(profile->functions.count, sizeof *chosen);
    if (mark(profile, name, tp_function_is_called, chosen) == 0)
        (void)mark(profile, name, tp_function_matches, chosen);
    return chosen;
}
