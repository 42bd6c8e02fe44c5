/* Time spent waiting for a lock that another thread holds. */
#pragma once

#include "tool/query/tally.h"

typedef struct tp_contention tp_contention;

tp_contention *tp_contention_new(const tp_tally_options *options);
void tp_contention_free(tp_contention *contention);
tp_sink tp_contention_sink(tp_contention *contention);

/* Each wait weighs its wall time, and belongs to the moment when it began. Stacks end at the code
 * that asked for the lock. `lines` may be NULL. The caller frees the profile. */
tp_profile *tp_contention_profile(tp_contention *contention, tp_lines *lines);

/* The waits that had not ended when the recording did, as in a deadlock. They count up to then. */
uint64_t tp_contention_unfinished(const tp_contention *contention);
