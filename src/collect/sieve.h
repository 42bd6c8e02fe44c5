/* A sink that passes only some events on to another. */
#pragma once

#include "base/map.h"
#include "model/event.h"

typedef struct tp_sieve {
    tp_sink to;
    bool (*keeps)(const void *rule, const tp_schema *schema); /* NULL keeps every kind */
    const void *rule;
    const tp_map *unsampled_threads; /* whose samples are dropped; or NULL */
    /* The end of any session writes a ProcessInfo into all. dotnet-trace would take the time
     * between two for that of one more thread, so only the first passes. */
    bool has_process_info;
} tp_sieve;

/* The sieve must stay where it is while the sink is in use. */
tp_sink tp_sieve_sink(tp_sieve *sieve);
