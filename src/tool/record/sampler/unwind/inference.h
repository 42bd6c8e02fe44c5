/* Gives a stack that was deeper than its copy the callers that earlier samples showed. */
#pragma once

#include "tool/base/memory.h"
#include "tool/record/sampler/unwind/walk.h"

/* A thread's latest stack that reached its root. A zeroed one is empty. */
typedef TP_VEC(tp_walked_frame) tp_known_stack;

/* Completes `walk` where it can, and learns from it. `entry_calls` is the process's: it maps each
 * return address in the code that starts threads to its caller's. */
void tp_infer_callers(tp_walk *walk, tp_known_stack *known, tp_map *entry_calls);
