#include "tool/record/plan_event.h"

#include "common/clr_events.h"
#include "tool/record/sampler/own_stream.h"

static const tp_wire_field FIELDS[] = {
    {.name = "Keywords", .type = TP_TYPE_U64},
    {.name = "Level", .type = TP_TYPE_U32},
};

static const tp_schema SCHEMA = {
    .source = TP_SOURCE_OWN,
    .provider = TP_OWN_PROVIDER,
    .name = "RuntimeKeywords",
    .id = TP_OWN_RUNTIME_KEYWORDS,
    .level = TP_PROVIDER_LEVEL_INFO,
    .fields = FIELDS,
    .field_count = TP_COUNT_OF(FIELDS),
};

void tp_plan_write_event(const tp_plan *plan, uint32_t pid, tp_sink sink)
{
    const tp_provider_config *asked = tp_provider_list_find(&plan->providers, TP_RUNTIME_PROVIDER);
    tp_buffer payload = {0};
    tp_buffer_u64(&payload, asked ? asked->keywords : 0);
    tp_buffer_u32(&payload, asked ? asked->level : 0);
    tp_event event = {.schema = &SCHEMA,
                      .thread = TP_OWN_NO_THREAD,
                      .capture_thread = TP_OWN_NO_THREAD,
                      .pid = pid,
                      .pointer_bytes = sizeof(void *),
                      .payload = payload.bytes,
                      .payload_bytes = (uint32_t)payload.size};
    tp_own_stream stream;
    tp_own_open(&stream, sink, pid, tp_monotonic_ns());
    if (!sink.wants || sink.wants(sink.self, &SCHEMA))
        sink.event(sink.self, &event);
    tp_own_end(&stream);
    tp_own_free(&stream);
    tp_buffer_free(&payload);
}
