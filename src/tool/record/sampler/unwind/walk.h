/* Walks the user's part of one sample: by unwind rules through the copy of the stack, and beyond
 * the copy along the frame pointers that the kernel followed. */
#pragma once

#include "common/cursor.h"
#include "tool/record/sampler/unwind/rule.h"

enum {
    TP_WALK_MAX_FRAMES = 512
};

typedef struct tp_user_sample {
    tp_machine machine;
    uint64_t registers[TP_REGISTER_COUNT];
    tp_cursor stack; /* from the stack pointer up */
    bool stack_is_cut;
    const uint64_t *chain; /* the return addresses that the kernel found */
    uint32_t chain_depth;
} tp_user_sample;

typedef struct tp_rule_source {
    void *self;
    /* `address` is that of the next instruction if `is_leaf`, else the last byte of a call. */
    tp_unwind_rule (*find)(void *self, uint64_t address, bool is_leaf);
} tp_rule_source;

typedef struct tp_walked_frame {
    uint64_t address;  /* as in a sample's stack; TP_OWN_FRAME_MISSING for a gap */
    uint64_t position; /* where on the stack that was read, or 0 */
} tp_walked_frame;

typedef enum tp_walk_end {
    TP_WALK_ROOT,
    TP_WALK_CUT, /* by depth */
    TP_WALK_BROKEN,
} tp_walk_end;

typedef struct tp_walk {
    tp_walk_end end;
    bool has_gap;
    bool is_unchecked; /* it trusted a frame pointer in code without unwind data */
    bool is_inferred;
    uint32_t depth;
    uint32_t copied_depth;                      /* how many of the frames came from the copy */
    tp_walked_frame frames[TP_WALK_MAX_FRAMES]; /* leaf first */
} tp_walk;

void tp_walk_stack(const tp_user_sample *sample, tp_rule_source rules, tp_walk *walk);
