#include "tool/query/measures/sample_state.h"

#include "common/clr_events.h"

bool tp_is_sample(const tp_schema *schema)
{
    return tp_schema_is(schema, TP_SOURCE_SAMPLER, TP_SAMPLE_EVENT) ||
           tp_is_universal_sample(schema);
}

const tp_code *tp_event_frame(tp_code_map *code, const tp_event *event, uint32_t index)
{
    uint64_t address = tp_code_map_frame_address(code, event->stack, index);
    return tp_code_map_find(code, event->pid, address, event->time_ns);
}

static tp_call_kind call_kind_of(const tp_profile *profile, uint32_t stack, tp_call_kinds *known)
{
    uint32_t function = tp_profile_frame(profile, stack)->function;
    TP_EXTEND(*known, (size_t)function + 1);
    if (known->items[function] == TP_CALL_UNKNOWN)
        known->items[function] = tp_call_kind_of(profile->functions.items[function].name);
    return known->items[function];
}

bool tp_stack_blocks(const tp_profile *profile, uint32_t stack, bool is_external,
                     tp_call_kinds *known)
{
    /* The runtime does not name every stub through which a method calls native code. */
    if (is_external && tp_profile_function(profile, stack)->unnamed)
        stack = profile->stacks.items[stack].parent;
    while (stack != TP_ROOT_STACK && call_kind_of(profile, stack, known) == TP_CALL_AS_CALLER)
        stack = profile->stacks.items[stack].parent;
    return stack != TP_ROOT_STACK && call_kind_of(profile, stack, known) == TP_CALL_BLOCKS;
}
