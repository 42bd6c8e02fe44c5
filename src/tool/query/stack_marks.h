/* Whether a recorded stack has all its callers. */
#pragma once

#include "tool/model/profile.h"

typedef struct tp_stack_marks {
    bool is_cut;
    bool lacks_cut_frame; /* its recorder left none */
    bool is_broken;
    bool is_inferred;
    bool is_unchecked;
} tp_stack_marks;

/* Shortens `*depth` by a frame that is only there to be counted. `max_frames` is the profile's. */
tp_stack_marks tp_stack_marks_read(const uint64_t *addresses, uint32_t *depth, uint32_t max_frames);

/* The stack in the profile under which such a stack's frames go. */
uint32_t tp_stack_marks_root(tp_profile *profile, tp_stack_marks marks);
void tp_stack_marks_count(tp_profile *profile, tp_stack_marks marks, uint64_t count);
