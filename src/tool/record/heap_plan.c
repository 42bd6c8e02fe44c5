#include "tool/record/heap_plan.h"

#include "tool/base/memory.h"
#include "tool/base/units.h"

/* The worst case is a heap of the smallest objects: 24 bytes with one reference take 44 as events.
 */
enum {
    EVENT_BYTES_PER_HEAP_BYTE = 2,
    PAUSE_NS_PER_HEAP_BYTE = 5,
    MB = 1 << 20,
};

static const double notable_pause_ns = 2.0 * TP_NS_PER_S;

static char *describe_shortage(const tp_memory_limit *memory, double need, const char *outcome)
{
    char *bound = memory->limit_bytes ? tp_format("under its cgroup limit of %s",
                                                  tp_show_bytes((double)memory->limit_bytes).text)
                                      : tp_strdup("in the machine");
    char *warning =
        tp_format("the target uses %s, so a snapshot may take up to %s more there, and only %s is "
                  "free %s. %s",
                  tp_show_bytes((double)memory->private_bytes).text, tp_show_bytes(need).text,
                  tp_show_bytes((double)memory->free_bytes).text, bound, outcome);
    free(bound);
    return warning;
}

tp_heap_plan tp_heap_plan_make(const tp_memory_limit *memory, uint32_t asked_mb)
{
    tp_heap_plan plan = {.buffer_mb = asked_mb ? asked_mb : TP_HEAP_MAX_BUFFER_MB};
    if (!memory)
        return plan;

    /* A quarter stays free for the target's own needs. */
    uint64_t affordable_mb = TP_MAX(memory->free_bytes / MB / 4 * 3, 1);
    double need = TP_MIN((double)memory->private_bytes * EVENT_BYTES_PER_HEAP_BYTE,
                         (double)plan.buffer_mb * MB);
    if (!asked_mb)
        plan.buffer_mb = (uint32_t)TP_MIN(plan.buffer_mb, affordable_mb);
    if (need > (double)affordable_mb * MB)
        plan.memory_warning = describe_shortage(
            memory, need,
            asked_mb
                ? "With this --buffersize the kernel may kill it."
                : "To keep it alive the buffer is cut to fit, so the snapshot may be partial.");

    double pause_ns = (double)memory->private_bytes * PAUSE_NS_PER_HEAP_BYTE;
    if (pause_ns >= notable_pause_ns)
        plan.pause_warning =
            tp_format("the target uses %s. If that is mostly small objects, it will stand still "
                      "for about %.0f s.",
                      tp_show_bytes((double)memory->private_bytes).text, pause_ns / TP_NS_PER_S);
    return plan;
}

void tp_heap_plan_free(tp_heap_plan *plan)
{
    free(plan->memory_warning);
    free(plan->pause_warning);
}
