#include "tool/query/idle_stacks.h"

#include "tool/base/units.h"
#include "tool/query/tally_private.h"

enum {
    IDLE_AFTER_STAY_NS = TP_NS_PER_S,
    /* A few samples far apart show only that the process was stopped. */
    FEWEST_STAY_SAMPLES = 50
};

void tp_idle_stacks_free(tp_idle_stacks *idle)
{
    TP_VEC_FREE(idle->stays);
    TP_VEC_FREE(idle->is_idle);
}

void tp_idle_stacks_add(tp_idle_stacks *idle, uint32_t thread, uint32_t stack, int64_t time_ns)
{
    TP_EXTEND(idle->stays, (size_t)thread + 1);
    tp_stack_stay *stay = &idle->stays.items[thread];
    if (stay->stack != stack)
        *stay = (tp_stack_stay){.stack = stack, .since_ns = time_ns};
    if (stack <= TP_RAW_OVERFLOW || tp_idle_stacks_have(idle, stack) ||
        ++stay->samples < FEWEST_STAY_SAMPLES ||
        (double)time_ns - (double)stay->since_ns < IDLE_AFTER_STAY_NS)
        return;
    TP_EXTEND(idle->is_idle, (size_t)stack + 1);
    idle->is_idle.items[stack] = true;
}
