/* Filtering single events by state and stack, for lists and slices. Profiles can also split a
 * sample by its thread's CPU time; see samples.h. */
#pragma once

#include "tool/model/filter.h"
#include "tool/symbols/code_map.h"

/* What `dotnet-trace collect-linux` writes. */
static inline bool tp_is_universal_sample(const tp_schema *schema)
{
    return schema->source == TP_SOURCE_UNIVERSAL_EVENTS && strcmp(schema->name, "cpu") == 0;
}

/* From any sampler. */
bool tp_is_sample(const tp_schema *schema);

/* The code of a frame of the event's stack, or NULL. */
const tp_code *tp_event_frame(tp_code_map *code, const tp_event *event, uint32_t index);

typedef struct tp_sample_states {
    tp_code_map *code;
    bool own_sampler; /* which sees only running threads */
} tp_sample_states;

/* Learns which sampler made the trace. */
tp_sink tp_sample_states_sink(tp_sample_states *states);

/* Applies the parts of the filter that need names. A sample of the runtime's that ends in a known
 * blocking call is waiting, any other sample running, and any other event both. */
bool tp_filter_keeps_stack(const tp_filter *filter, const tp_sample_states *states,
                           const tp_event *event);
