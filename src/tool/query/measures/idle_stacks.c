#include "tool/query/measures/idle_stacks.h"

#include "tool/query/tally_private.h"

void tp_idle_stacks_free(tp_idle_stacks *idle)
{
    TP_VEC_FREE(idle->stays);
    TP_VEC_FREE(idle->is_idle);
}

void tp_idle_stacks_mark(tp_idle_stacks *idle, uint32_t stack)
{
    if (stack <= TP_RAW_OVERFLOW)
        return;
    TP_EXTEND(idle->is_idle, (size_t)stack + 1);
    idle->is_idle.items[stack] = true;
}
