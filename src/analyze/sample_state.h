/* The state of a single sample, for lists of events. Profiles can also split a sample by its
 * thread's CPU time; see samples.h. */
#pragma once

#include "model/filter.h"
#include "symbols/code_map.h"

/* What `dotnet-trace collect-linux` writes. */
static inline bool tp_is_universal_sample(const tp_schema *schema)
{
    return schema->source == TP_SOURCE_UNIVERSAL_EVENTS && strcmp(schema->name, "cpu") == 0;
}

typedef struct tp_sample_states {
    tp_code_map *code;
    bool own_sampler; /* which sees only running threads */
} tp_sample_states;

/* Learns which sampler made the trace. */
tp_sink tp_sample_states_sink(tp_sample_states *states);

/* Waiting for a sample of the runtime's that ends in a known blocking call, running for any other
 * sample, and both for an event that is no sample. */
tp_state tp_sample_state(const tp_sample_states *states, const tp_event *event);
