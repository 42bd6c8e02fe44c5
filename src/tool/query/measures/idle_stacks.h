/* Finds the stacks on which a thread waits, without knowing a name. The JIT inlines a blocking call
 * into its callers, so no list of names has them all. But a thread that stays on one stack for a
 * second, outside managed code, is hardly ever working. */
#pragma once

#include "tool/base/memory.h"
#include "tool/base/units.h"

enum {
    TP_IDLE_STAY_NS = TP_NS_PER_S,
    /* A few samples far apart show only that the process was stopped. */
    TP_IDLE_STAY_SAMPLES = 50
};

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

void tp_idle_stacks_mark(tp_idle_stacks *idle, uint32_t stack);

/* For each of the runtime's samples, in order. One in managed code has TP_RAW_NO_STACK. */
static inline void tp_idle_stacks_add(tp_idle_stacks *idle, uint32_t thread, uint32_t stack,
                                      int64_t time_ns)
{
    TP_EXTEND(idle->stays, (size_t)thread + 1);
    tp_stack_stay *stay = &idle->stays.items[thread];
    /* Whether a thread has moved is too random to branch on. */
    uint64_t stays = 0 - (uint64_t)(stay->stack == stack);
    stay->stack = stack;
    stay->samples = (stay->samples & (uint32_t)stays) + 1;
    stay->since_ns = (int64_t)(((uint64_t)stay->since_ns & stays) | ((uint64_t)time_ns & ~stays));
    if (stay->samples >= TP_IDLE_STAY_SAMPLES &&
        (double)time_ns - (double)stay->since_ns >= TP_IDLE_STAY_NS)
        tp_idle_stacks_mark(idle, stack);
}

/* Whether any thread stayed that long on the stack, at any time. */
static inline bool tp_idle_stacks_have(const tp_idle_stacks *idle, uint32_t stack)
{
    return stack < idle->is_idle.count && idle->is_idle.items[stack];
}
