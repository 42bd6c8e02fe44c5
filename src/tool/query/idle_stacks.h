/* Finds the stacks on which a thread waits, without knowing a name. The JIT inlines a blocking call
 * into its callers, so no list of names has them all. But a thread that stays on one stack for a
 * second, outside managed code, is hardly ever working. */
#pragma once

#include "tool/base/memory.h"

/* A thread's latest run of samples with one stack. */
typedef struct tp_stack_stay {
    uint32_t stack;
    uint32_t samples;
    int64_t since_ns;
} tp_stack_stay;

/* Start from a zeroed one. Threads and stacks are a tally's indexes. */
typedef struct tp_idle_stacks {
    TP_VEC(tp_stack_stay) stays; /* by thread */
    TP_VEC(bool) is_idle;        /* by raw stack */
} tp_idle_stacks;

void tp_idle_stacks_free(tp_idle_stacks *idle);

/* For each of the runtime's samples, in order. One in managed code has TP_RAW_NO_STACK. */
void tp_idle_stacks_add(tp_idle_stacks *idle, uint32_t thread, uint32_t stack, int64_t time_ns);

/* Whether any thread stayed that long on the stack, at any time. */
static inline bool tp_idle_stacks_have(const tp_idle_stacks *idle, uint32_t stack)
{
    return stack < idle->is_idle.count && idle->is_idle.items[stack];
}
