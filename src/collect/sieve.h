/* A sink that passes only some kinds of event on to another. */
#pragma once

#include "model/event.h"

typedef struct tp_sieve {
    tp_sink to;
    bool (*keeps)(const void *rule, const tp_schema *schema);
    const void *rule;
} tp_sieve;

/* The sieve must stay where it is while the sink is in use. */
tp_sink tp_sieve_sink(tp_sieve *sieve);
