/* Stands between one session's reader and a sink, and makes the session fit in with the others of
 * its process: it drops what another delivers too, and gives a process in a pid namespace the ids
 * that we, and the OS sampler, know it by. */
#pragma once

#include "collect/plan.h"

typedef struct tp_inlet {
    tp_sink to;
    const tp_plan *repeats_of; /* drop what this plan's events session gets; or NULL */
    pid_t os_pid;              /* or 0 */

    bool translates;
    tp_map outer_threads; /* by inner id */
} tp_inlet;

/* The inlet must stay where it is while the sink is in use. */
tp_sink tp_inlet_sink(tp_inlet *inlet);
void tp_inlet_free(tp_inlet *inlet);
