#include "tool/query/allocation_sites.h"

#include "tool/model/reshape.h"

static uint32_t innermost_with_line(const tp_profile *profile, uint32_t leaf)
{
    for (uint32_t at = leaf; at != TP_ROOT_STACK; at = profile->stacks.items[at].parent)
        if (tp_profile_frame(profile, at)->line != 0)
            return at;
    return leaf;
}

static uint32_t place_of(const tp_profile *profile, const uint32_t *by_line, uint32_t stack,
                         tp_allocation_grouping by)
{
    switch (by) {
    case TP_ALLOCATIONS_BY_FUNCTION:
        return tp_profile_frame(profile, stack)->function;
    case TP_ALLOCATIONS_BY_LINE:
        return by_line[profile->stacks.items[stack].frame];
    case TP_ALLOCATIONS_BY_STACK:
        return stack;
    default:
        return 0;
    }
}

static int compare_sites(const void *left, const void *right)
{
    const tp_allocation_site *a = left;
    const tp_allocation_site *b = right;
    if (a->bytes != b->bytes)
        return TP_COMPARE(b->bytes, a->bytes);
    return a->stack != b->stack ? TP_COMPARE(a->stack, b->stack) : strcmp(a->type, b->type);
}

tp_allocation_sites tp_allocation_sites_of(const tp_profile *profile, tp_allocation_grouping by)
{
    tp_allocation_sites sites = {0};
    TP_RESERVE(sites, 1);
    tp_map positions = {0}; /* plus 1 */
    tp_intern_table types = {0};
    uint32_t *by_line = tp_profile_frames_by_line(profile);
    TP_EACH (sample, profile->samples) {
        uint32_t stack = by == TP_ALLOCATIONS_BY_LINE ? innermost_with_line(profile, sample->stack)
                                                      : sample->stack;
        const char *type = tp_profile_label(profile, sample, TP_LABEL_TYPE);
        uint64_t key =
            (uint64_t)tp_intern_text(&types, type) << 32 | place_of(profile, by_line, stack, by);
        uint64_t *position = tp_map_at(&positions, key);
        if (*position == 0) {
            TP_PUSH(sites, (tp_allocation_site){.type = type, .stack = stack});
            *position = sites.count;
        }
        sites.items[*position - 1].events += sample->count;
        sites.items[*position - 1].bytes += sample->weight;
    }
    free(by_line);
    tp_map_free(&positions);
    tp_intern_free(&types);
    TP_SORT(sites, compare_sites);
    return sites;
}
