#include "tool/query/sample_state.h"

#include "common/clr_events.h"
#include "common/own_events.h"
#include "tool/query/blocking.h"
#include "tool/query/namer.h"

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

static const char *frame_name(tp_code_map *map, const tp_event *event, uint32_t index)
{
    const tp_code *code = tp_event_frame(map, event, index);
    return code ? code->name : NULL;
}

/* The frame that a profile charges with the sample. */
static uint32_t charged_frame(tp_code_map *map, const tp_event *event)
{
    uint32_t leaf = 0;
    for (uint32_t i = 0; i + 1 < event->stack->depth; i++) {
        const char *name = frame_name(map, event, i);
        if (name && tp_is_gc_poll(name))
            leaf = i + 1;
    }
    return leaf;
}

static bool ends_in_blocking_call(tp_code_map *map, const tp_event *event)
{
    tp_cursor payload = tp_event_payload(event);
    bool is_external = tp_cursor_u32(&payload) != TP_SAMPLE_MANAGED;
    uint32_t leaf = charged_frame(map, event);
    for (uint32_t at = leaf; at < event->stack->depth; at++) {
        const char *name = frame_name(map, event, at);
        if (!name && is_external && at == leaf)
            continue; /* the stub through which a method calls native code */
        tp_call_kind kind = name ? tp_call_kind_of(name) : TP_CALL_RUNS;
        if (kind != TP_CALL_AS_CALLER)
            return kind == TP_CALL_BLOCKS;
    }
    return false;
}

static tp_state state_of(const tp_sample_states *states, const tp_event *event)
{
    if (tp_is_universal_sample(event->schema))
        return TP_STATE_RUNNING;
    if (!tp_schema_is(event->schema, TP_SOURCE_SAMPLER, TP_SAMPLE_EVENT))
        return TP_STATE_ALL;
    return !states->own_sampler && event->stack && ends_in_blocking_call(states->code, event)
               ? TP_STATE_WAITING
               : TP_STATE_RUNNING;
}

static bool keeps_frames(const tp_filter *filter, tp_code_map *map, const tp_event *event)
{
    bool included = filter->include_count == 0;
    uint32_t depth = event->stack ? event->stack->depth : 0;
    for (uint32_t i = 0; i < depth && (!included || filter->exclude_count > 0); i++) {
        const tp_code *code = tp_event_frame(map, event, i);
        if (!code)
            continue;
        const char *name = code->name ? code->name : "";
        if (tp_filter_excludes(filter, name, code->module->name))
            return false;
        included = included || tp_filter_includes(filter, name, code->module->name);
    }
    return included;
}

bool tp_filter_keeps_stack(const tp_filter *filter, const tp_sample_states *states,
                           const tp_event *event)
{
    return (filter->states == TP_STATE_ALL || filter->states & state_of(states, event)) &&
           keeps_frames(filter, states->code, event);
}

static bool is_sampler_info(void *self, const tp_schema *schema)
{
    (void)self;
    return tp_schema_is(schema, TP_SOURCE_OWN, TP_OWN_SAMPLER_INFO);
}

static void on_sampler_info(void *self, const tp_event *event)
{
    (void)event;
    ((tp_sample_states *)self)->own_sampler = true;
}

tp_sink tp_sample_states_sink(tp_sample_states *states)
{
    return (tp_sink){.self = states, .wants = is_sampler_info, .event = on_sampler_info};
}
