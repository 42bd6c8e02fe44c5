#include "tool/query/coverage.h"

#include "common/clr_events.h"
#include "common/own_events.h"

static void switch_on(tp_recorded_events *recorded, uint64_t keywords, uint32_t level)
{
    for (uint32_t i = 0; i <= level && i < TP_COUNT_OF(recorded->keywords); i++)
        recorded->keywords[i] |= keywords;
}

static bool wants(void *self, const tp_schema *schema)
{
    (void)self;
    return tp_schema_is(schema, TP_SOURCE_OWN, TP_OWN_RUNTIME_KEYWORDS) ||
           tp_schema_is(schema, TP_SOURCE_EVENTPIPE, TP_PROCESS_INFO_EVENT);
}

static void on_event(void *self, const tp_event *event)
{
    tp_recorded_events *recorded = self;
    if (event->schema->source == TP_SOURCE_EVENTPIPE) {
        recorded->file_is_browser = tp_is_browser_process(event);
        return;
    }
    tp_cursor payload = tp_event_payload(event);
    uint64_t keywords = tp_cursor_u64(&payload);
    uint32_t level = tp_cursor_u32(&payload);
    /* Level 0 asks for every level. */
    switch_on(recorded, keywords, level ? level : TP_PROVIDER_LEVEL_VERBOSE);
    recorded->file_says = true;
}

/* Where a file does not say, an event with a single keyword proves that it was on. */
static void on_end(void *self, const tp_trace *trace)
{
    tp_recorded_events *recorded = self;
    bool has_runtime = recorded->file_says;
    for (size_t i = 0; i < trace->schema_count; i++) {
        const tp_schema *schema = trace->schemas[i];
        bool has_one_keyword = (schema->keywords & (schema->keywords - 1)) == 0;
        if (schema->source == TP_SOURCE_RUNTIME && has_one_keyword && schema->count > 0)
            switch_on(recorded, schema->keywords, schema->level);
        has_runtime |= schema->source == TP_SOURCE_RUNTIME || schema->source == TP_SOURCE_EVENTPIPE;
        recorded->has_own_sampler |= tp_schema_is(schema, TP_SOURCE_OWN, TP_OWN_SAMPLER_INFO);
    }
    recorded->has_runtime |= has_runtime;
    recorded->has_other_runtime |= has_runtime && !recorded->file_is_browser;
    recorded->has_unknown_file |= has_runtime && !recorded->file_says;
    recorded->file_says = recorded->file_is_browser = false;
}

tp_sink tp_recorded_events_sink(tp_recorded_events *recorded)
{
    return (tp_sink){.self = recorded, .wants = wants, .event = on_event, .end = on_end};
}

tp_coverage tp_coverage_of(const tp_recorded_events *recorded, const tp_event_needs *needs)
{
    if (!recorded->has_runtime)
        return recorded->has_own_sampler ? TP_NO_RUNTIME : TP_COVERAGE_UNKNOWN;
    if (needs->is_absent_in_browser && !recorded->has_other_runtime)
        return TP_RUNTIME_CANNOT;
    for (size_t i = 0; i < TP_COUNT_OF(needs->either); i++)
        if (recorded->keywords[needs->either[i].level] & needs->either[i].keyword)
            return TP_RECORDED;
    return recorded->has_unknown_file ? TP_COVERAGE_UNKNOWN : TP_NOT_RECORDED;
}

const char *tp_coverage_name(tp_coverage coverage)
{
    static const char *const NAMES[] = {
        [TP_COVERAGE_UNKNOWN] = "unknown", [TP_NOT_RECORDED] = "not_recorded",
        [TP_NO_RUNTIME] = "unsupported",   [TP_RUNTIME_CANNOT] = "unsupported",
        [TP_RECORDED] = "recorded",
    };
    return NAMES[coverage];
}
