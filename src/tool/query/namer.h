/* Turns the raw stacks of a tally into the named stacks of a profile. */
#pragma once

#include "tool/query/places.h"
#include "tool/query/stack_marks.h"
#include "tool/query/tally_private.h"

typedef struct tp_naming {
    tp_lines *lines;
    tp_cause cause;
    bool leaf_is_exact; /* a sampled address, not a return address */
    bool keep_gc_polls;
} tp_naming;

typedef struct tp_named_stack {
    uint32_t stack; /* in the profile */
    uint32_t frames;
    uint32_t named_frames;
    uint32_t managed_frames;
    uint32_t named_managed_frames;
    tp_stack_marks marks;
    bool has_gap;
    bool kept; /* by the include and exclude filters */
} tp_named_stack;

typedef struct tp_namer tp_namer;

tp_namer *tp_namer_new(tp_tally *tally, tp_profile *profile, tp_naming naming);

/* NULL if the filters reject the entry's stack. Valid until the next call. */
const tp_named_stack *tp_namer_name(tp_namer *namer, const tp_tally_entry *entry);
/* Adds `sample` to the profile, with the stack, thread, labels and time of the entry. */
void tp_namer_add(tp_namer *namer, const tp_tally_entry *entry, const tp_named_stack *stack,
                  tp_sample sample);
/* Completes the profile's totals and order, and frees the namer. */
void tp_namer_finish(tp_namer *namer);
