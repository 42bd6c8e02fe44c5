/* Adds profiles together by the names in them, so it does not matter where code was loaded. */
#pragma once

#include "tool/model/profile.h"

/* Start from a zeroed one, and set the first two members. */
typedef struct tp_profile_merge {
    int64_t time_slice_ns; /* as in a tally: samples merge only within one */
    bool across_threads;   /* samples of any threads merge, and keep the first one's */

    tp_profile *sum; /* NULL until something is added */
    tp_intern_table sample_keys;
    tp_intern_table thread_keys;
    double named_count; /* the two sides of the sum's `named_share` */
    double counted;
} tp_profile_merge;

/* Frees `profile`. Returns false, and adds nothing, if it has samples in another unit than the sum.
 */
bool tp_profile_merge_add(tp_profile_merge *merge, tp_profile *profile);

/* Returns the sum, or NULL if nothing was added, and frees the rest. */
tp_profile *tp_profile_merge_finish(tp_profile_merge *merge);
