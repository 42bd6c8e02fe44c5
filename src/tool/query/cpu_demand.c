#include "tool/query/cpu_demand.h"

#include "common/own_events.h"

#include <math.h>

static const double LEAST_CPU_GAP = 0.03; /* of the larger */
/* Of the gap. Helper threads wait too, so the waits may well exceed it. */
static const double LEAST_WAIT_GAP = 0.6;
static const double MOST_WAIT_GAP = 3;
/* By which share the waits of two equally starved runs differ. */
static const double WAIT_VARIATION = 0.25;

static bool wants(void *self, const tp_schema *schema)
{
    (void)self;
    return tp_schema_is(schema, TP_SOURCE_OWN, TP_OWN_CPU_WAIT);
}

static void on_event(void *self, const tp_event *event)
{
    tp_cpu_demand *demand = self;
    tp_cursor payload = tp_event_payload(event);
    demand->interval_ns += (double)tp_cursor_u64(&payload);
    demand->cpu_ns += (double)tp_cursor_u64(&payload);
    demand->wait_ns += (double)tp_cursor_u64(&payload);
}

tp_sink tp_cpu_demand_sink(tp_cpu_demand *demand)
{
    return (tp_sink){.self = demand, .wants = wants, .event = on_event};
}

bool tp_cpu_demand_differs_by_load(const tp_cpu_demand *a, const tp_cpu_demand *b)
{
    if (a->interval_ns <= 0 || b->interval_ns <= 0)
        return false;
    double cores_a = a->cpu_ns / a->interval_ns;
    double cores_b = b->cpu_ns / b->interval_ns;
    if (fabs(cores_a - cores_b) <= LEAST_CPU_GAP * fmax(cores_a, cores_b))
        return false;
    const tp_cpu_demand *starved = cores_a < cores_b ? a : b;
    const tp_cpu_demand *other = cores_a < cores_b ? b : a;
    double gap = fabs(cores_a - cores_b);
    double other_waiting = other->wait_ns / other->interval_ns;
    double wait_gap = starved->wait_ns / starved->interval_ns - other_waiting;
    double slack = WAIT_VARIATION * other_waiting;
    return wait_gap + slack >= LEAST_WAIT_GAP * gap && wait_gap - slack <= MOST_WAIT_GAP * gap;
}
