/* The runtime recompiles hot methods on a thread of its own, for which no code waits. In a service
 * that is mostly idle, that can be most of the CPU time. */
#pragma once

#include "tool/query/totals.h"

/* The function with the most self weight outside that work, which is then all that `self` counts.
 * If there is nothing else, its `self` is 0. */
tp_total tp_hottest_outside_background_jit(const tp_profile *profile);
