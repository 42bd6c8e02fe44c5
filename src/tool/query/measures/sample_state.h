/* Which events are samples, and whether a sample of the runtime's was waiting. */
#pragma once

#include "tool/query/measures/blocking.h"

/* What `dotnet-trace collect-linux` writes. */
static inline bool tp_is_universal_sample(const tp_schema *schema)
{
    return schema->source == TP_SOURCE_UNIVERSAL_EVENTS && strcmp(schema->name, "cpu") == 0;
}

/* From any sampler. */
bool tp_is_sample(const tp_schema *schema);

/* The code of a frame of the event's stack, or NULL. */
const tp_code *tp_event_frame(tp_code_map *code, const tp_event *event, uint32_t index);

/* By function, for one profile. Start from a zeroed one, and release with TP_VEC_FREE. */
typedef TP_VEC(tp_call_kind) tp_call_kinds;

/* Whether a stack ends in a known blocking call. A sample can be "managed" there too: a thread that
 * wakes is held up by the sampler itself. */
bool tp_stack_blocks(const tp_profile *profile, uint32_t stack, bool is_external,
                     tp_call_kinds *known);
