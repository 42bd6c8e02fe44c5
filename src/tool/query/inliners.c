#include "tool/query/inliners.h"

#include "tool/host/path.h"
#include "tool/model/source_name.h"

enum {
    MOST_PLACES_NAMED = 3
};

/* Beside the method's own frames, less than this part of their time is not worth a word. */
static const double NOTABLE_PART = 0.25;

static const tp_inlinable_call *call_in(const tp_inlinable_calls *calls, const char *file,
                                        tp_line_range range)
{
    TP_EACH (call, *calls)
        if (call->line >= range.first && call->line <= range.last && strcmp(call->file, file) == 0)
            return call;
    return NULL;
}

/* For each frame, the weight of the samples that have it and none of the marked frames. Returns the
 * weight of the others. Where the method has frames, only a frame's own time can hide more. */
static double weigh_frames(const tp_profile *profile, const bool *marked, double *self,
                           double *total)
{
    bool *is_under = tp_alloc(profile->stacks.count, sizeof *is_under);
    for (size_t stack = 1; stack < profile->stacks.count; stack++)
        is_under[stack] = marked[profile->stacks.items[stack].frame] ||
                          is_under[profile->stacks.items[stack].parent];
    double own = 0;
    TP_EACH (sample, profile->samples) {
        if (is_under[sample->stack]) {
            own += sample->weight;
            continue;
        }
        self[profile->stacks.items[sample->stack].frame] += sample->weight;
        for (uint32_t at = sample->stack; at != TP_ROOT_STACK;
             at = profile->stacks.items[at].parent)
            total[profile->stacks.items[at].frame] += sample->weight;
    }
    free(is_under);
    return own;
}

static void add_note(tp_profile *profile, const char *callee, const char *places, bool has_frames)
{
    tp_buffer scratch = {0};
    tp_notes_warn(&profile->notes, "inlined",
                  "%s %s inlined into %s, so %s time counts for the line of the call. To tell the "
                  "two apart, record with --inlines.",
                  tp_written_name(callee, &scratch),
                  has_frames ? "may have been" : "has no samples of its own. It was probably",
                  places, has_frames ? "some of its" : "its");
    tp_buffer_free(&scratch);
}

void tp_choose_inliners(tp_profile *profile, tp_lines *lines, const char *name, bool *frames)
{
    tp_inlinable_calls calls = tp_lines_inlinable_calls(lines, name);
    double *self = tp_alloc(profile->frames.count, sizeof *self);
    double *total = tp_alloc(profile->frames.count, sizeof *total);
    double own = weigh_frames(profile, frames, self, total);
    tp_buffer places = {0};
    const char *callee = NULL;
    size_t count = 0;
    for (size_t i = 0; i < profile->frames.count; i++) {
        const tp_frame *frame = &profile->frames.items[i];
        bool is_notable = own > 0 ? self[i] > NOTABLE_PART * own : total[i] > 0;
        /* A method without any frame may be too cheap for its caller's line to have one either. */
        tp_line_range range =
            own > 0 ? (tp_line_range){frame->line, TP_MAX(frame->line, frame->last_line)}
                    : tp_lines_extent(lines, frame->file, frame->line);
        const tp_inlinable_call *call = is_notable ? call_in(&calls, frame->file, range) : NULL;
        if (!call)
            continue;
        frames[i] = true;
        callee = call->callee;
        char *place = tp_format("%s (%s:%u)", profile->functions.items[frame->function].name,
                                tp_path_base(call->file), call->line);
        if (!strstr(tp_buffer_cstring(&places), place) && count++ < MOST_PLACES_NAMED)
            tp_buffer_printf(&places, "%s%s", count > 1 ? ", " : "", place);
        free(place);
    }
    if (count > MOST_PLACES_NAMED)
        tp_buffer_printf(&places, " and %zu more", count - MOST_PLACES_NAMED);
    if (callee)
        add_note(profile, callee, tp_buffer_cstring(&places), own > 0);
    tp_buffer_free(&places);
    free(total);
    free(self);
    TP_VEC_FREE(calls);
}
