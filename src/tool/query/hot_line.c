#include "tool/query/hot_line.h"

/* A sample's innermost frame of the user's, and what that frame calls. */
typedef struct charged_frames {
    uint32_t own;    /* a stack; the root if there is none */
    uint32_t callee; /* likewise */
} charged_frames;

static charged_frames charge(const tp_profile *profile, uint32_t stack)
{
    charged_frames frames = {stack, TP_ROOT_STACK};
    for (; frames.own != TP_ROOT_STACK; frames.own = profile->stacks.items[frames.own].parent) {
        const tp_frame *frame = tp_profile_frame(profile, frames.own);
        if (!profile->functions.items[frame->function].mine)
            frames.callee = frames.own;
        else if (frame->line != 0 || !frame->inlined)
            break;
    }
    return frames;
}

/* Overloads and inlined copies of one line count together. */
static bool is_same_line(const tp_frame *a, const tp_frame *b)
{
    return a->function == b->function && a->file == b->file && a->line == b->line;
}

static const tp_frame *heaviest_line(const tp_profile *profile)
{
    tp_intern_table lines = {0};
    TP_VEC(double) weights = {0};
    const tp_frame *heaviest = NULL;
    double most = 0;
    TP_EACH (sample, profile->samples) {
        uint32_t own = charge(profile, sample->stack).own;
        if (own == TP_ROOT_STACK)
            continue;
        const tp_frame *frame = tp_profile_frame(profile, own);
        const uintptr_t key[] = {frame->function, (uintptr_t)frame->file, frame->line};
        uint32_t line = tp_intern(&lines, key, sizeof key);
        TP_EXTEND(weights, (size_t)line + 1);
        weights.items[line] += sample->weight;
        if (weights.items[line] > most) {
            most = weights.items[line];
            heaviest = frame;
        }
    }
    TP_VEC_FREE(weights);
    tp_intern_free(&lines);
    return heaviest;
}

tp_hot_line tp_hot_line_of(const tp_profile *profile)
{
    tp_hot_line hot = {.frame = heaviest_line(profile)};
    if (!hot.frame)
        return hot;
    double *by_callee = tp_alloc(profile->functions.count, sizeof *by_callee);
    TP_EACH (sample, profile->samples) {
        charged_frames frames = charge(profile, sample->stack);
        if (frames.own == TP_ROOT_STACK ||
            !is_same_line(tp_profile_frame(profile, frames.own), hot.frame))
            continue;
        hot.weight += sample->weight;
        if (frames.callee == TP_ROOT_STACK)
            continue;
        hot.library_weight += sample->weight;
        uint32_t callee = tp_profile_frame(profile, frames.callee)->function;
        by_callee[callee] += sample->weight;
        if (!hot.library || by_callee[callee] > by_callee[hot.library - profile->functions.items])
            hot.library = &profile->functions.items[callee];
    }
    free(by_callee);
    return hot;
}
