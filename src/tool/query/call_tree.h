/* A profile as a tree of functions: from the roots down, or from one function up to its callers. */
#pragma once

#include "tool/model/profile.h"

typedef struct tp_call {
    uint32_t function;
    uint32_t depth; /* 0 at the top */
    double self;    /* going up: the part for which the stack ends here */
    double total;
} tp_call;

/* In the order of printing: each call is followed by those under it, heaviest first. */
typedef TP_VEC(tp_call) tp_calls;

/* Both leave out calls below `least_share` of the tree. Release the result with TP_VEC_FREE. */
tp_calls tp_call_tree(const tp_profile *profile, double least_share);
/* Direct recursion is folded, and a stack counts once, for the call nearest to its leaf. */
tp_calls tp_caller_tree(const tp_profile *profile, uint32_t function, double least_share);
