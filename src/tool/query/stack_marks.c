#include "tool/query/stack_marks.h"

#include "common/own_events.h"

tp_stack_marks tp_stack_marks_read(const uint64_t *addresses, uint32_t *depth, uint32_t max_frames)
{
    tp_stack_marks marks = {.lacks_cut_frame = max_frames > 0 && *depth == max_frames};
    marks.is_cut = marks.lacks_cut_frame;
    for (uint32_t i = 0; i < *depth; i++) {
        marks.is_cut |= addresses[i] == TP_OWN_FRAME_CUT;
        marks.is_broken |=
            addresses[i] == TP_OWN_FRAME_BROKEN || addresses[i] == TP_OWN_FRAME_MISSING;
    }
    marks.is_broken &= !marks.is_cut;
    uint64_t outermost = *depth > 0 ? addresses[*depth - 1] : 0;
    marks.is_inferred = outermost == TP_OWN_FRAME_INFERRED;
    marks.is_unchecked = outermost == TP_OWN_FRAME_UNCHECKED;
    *depth -= marks.is_inferred || marks.is_unchecked;
    return marks;
}

uint32_t tp_stack_marks_root(tp_profile *profile, tp_stack_marks marks)
{
    if (!marks.lacks_cut_frame)
        return TP_ROOT_STACK;
    uint32_t function = tp_profile_add_function(profile, (tp_function){.name = TP_CUT_STACK_NAME,
                                                                       .module = "[tracepipe]",
                                                                       .kind = TP_FUNCTION_NATIVE});
    return tp_profile_add_stack(profile, TP_ROOT_STACK,
                                tp_profile_add_frame(profile, (tp_frame){.function = function}));
}

void tp_stack_marks_count(tp_profile *profile, tp_stack_marks marks, uint64_t count)
{
    profile->cut_count += marks.is_cut ? count : 0;
    profile->broken_count += marks.is_broken ? count : 0;
    profile->inferred_count += marks.is_inferred ? count : 0;
    profile->unchecked_count += marks.is_unchecked ? count : 0;
}
