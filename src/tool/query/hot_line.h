/* The line of the user's own code that takes the most, counting the library code that it calls. */
#pragma once

#include "tool/model/profile.h"

typedef struct tp_hot_line {
    const tp_frame *frame; /* NULL if no sample is in the user's code; its line may be unknown */
    double weight;
    double library_weight;      /* the part of that in code that is not the user's */
    const tp_function *library; /* the callee with most of that part, or NULL */
} tp_hot_line;

/* The profile's functions must be marked, and it should have lines. */
tp_hot_line tp_hot_line_of(const tp_profile *profile);
