/* How much of the processors a recording's processes used, and how much more they were ready for.
 */
#pragma once

#include "tool/model/event.h"

/* Start from a zeroed one. It stays so for a trace that lacks the readings. */
typedef struct tp_cpu_demand {
    double interval_ns; /* that the readings cover */
    double cpu_ns;
    double wait_ns;
} tp_cpu_demand;

tp_sink tp_cpu_demand_sink(tp_cpu_demand *demand);

/* Whether one recording had clearly less CPU time a second than the other, and spent about that
 * much longer waiting for a processor. Both then wanted the same, and the machine gave them less or
 * more. */
bool tp_cpu_demand_differs_by_load(const tp_cpu_demand *a, const tp_cpu_demand *b);
