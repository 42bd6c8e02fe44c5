/* Self and total weights of a profile, by function or by any other grouping of frames. */
#pragma once

#include "tool/model/profile.h"

typedef struct tp_total {
    uint32_t key;
    double self;         /* with the key at the leaf */
    double total;        /* with the key anywhere; recursion counts once */
    uint64_t self_count; /* the same two, in events */
    uint64_t total_count;
} tp_total;

typedef TP_VEC(tp_total) tp_totals;

/* `key_of_frame` gives each frame a key below `key_count`. Returns the keys that occur, by self and
 * then total weight, largest first. Release with TP_VEC_FREE. */
tp_totals tp_totals_by_key(const tp_profile *profile, const uint32_t *key_of_frame,
                           size_t key_count);
/* Keys are functions. */
tp_totals tp_totals_by_function(const tp_profile *profile);
/* Keys are the values of one label, as ids in the profile's strings; self equals total. */
tp_totals tp_totals_by_label(tp_profile *profile, const char *key);

void tp_totals_sort_by_total(tp_totals *totals);
