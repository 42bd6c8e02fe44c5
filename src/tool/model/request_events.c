#include "tool/model/request_events.h"

#include "common/own_events.h"
#include "tool/model/runtime_events.h"

static const struct {
    tp_source source;
    uint32_t id;
    tp_request_event event;
} BY_ID[] = {
    {TP_SOURCE_RUNTIME, TP_RUNTIME_RESTART_END, TP_EVENT_RESTART},
    {TP_SOURCE_RUNTIME, TP_RUNTIME_SUSPEND_BEGIN, TP_EVENT_SUSPEND},
    {TP_SOURCE_RUNTIME, TP_RUNTIME_GC_TRIGGERED, TP_EVENT_GC_TRIGGERED},
    {TP_SOURCE_RUNTIME, TP_RUNTIME_WORKER_START, TP_EVENT_WORKER_START},
    {TP_SOURCE_RUNTIME, TP_RUNTIME_WORKER_STOP, TP_EVENT_WORKER_STOP},
    {TP_SOURCE_RUNTIME, TP_RUNTIME_POOL_ADJUSTMENT, TP_EVENT_POOL_ADJUSTMENT},
    {TP_SOURCE_RUNTIME, TP_RUNTIME_CONTENTION_START, TP_EVENT_LOCK_START},
    {TP_SOURCE_RUNTIME, TP_RUNTIME_CONTENTION_STOP, TP_EVENT_LOCK_STOP},
    {TP_SOURCE_RUNTIME, TP_RUNTIME_WAIT_START, TP_EVENT_WAIT_START},
    {TP_SOURCE_RUNTIME, TP_RUNTIME_WAIT_STOP, TP_EVENT_WAIT_STOP},
    {TP_SOURCE_SAMPLER, TP_SAMPLE_EVENT, TP_EVENT_SAMPLE},
    {TP_SOURCE_OWN, TP_OWN_CONTEXT_SWITCH, TP_EVENT_CONTEXT_SWITCH},
    {TP_SOURCE_OWN, TP_OWN_SAMPLES_LOST, TP_EVENT_SAMPLES_LOST},
    {TP_SOURCE_OWN, TP_OWN_SESSION_STATE, TP_EVENT_SESSION_STATE},
    {TP_SOURCE_OWN, TP_OWN_THREAD_STACK, TP_EVENT_THREAD_STACK},
};

/* Some of these providers number their events in the order of first use. */
static const struct {
    const char *provider;
    const char *name;
    tp_request_event event;
} BY_NAME[] = {
    {TP_TASKS_PROVIDER, "SetActivityId", TP_EVENT_SET_ACTIVITY},
    {TP_TASKS_PROVIDER, "TaskWaitBegin", TP_EVENT_AWAIT_BEGIN},
    {TP_TASKS_PROVIDER, "TaskWaitEnd", TP_EVENT_AWAIT_END},
    {TP_HOSTING_PROVIDER, "RequestStart", TP_EVENT_REQUEST_START},
    {TP_HOSTING_PROVIDER, "RequestStop", TP_EVENT_REQUEST_STOP},
    {TP_HOSTING_PROVIDER, "UnhandledException", TP_EVENT_REQUEST_FAILED},
    {TP_GRPC_PROVIDER, "CallFailed", TP_EVENT_REQUEST_FAILED},
    {TP_GRPC_PROVIDER, "CallDeadlineExceeded", TP_EVENT_REQUEST_FAILED},
    {TP_DIAGNOSTIC_PROVIDER, "Event", TP_EVENT_DIAGNOSTIC},
    {TP_DIAGNOSTIC_PROVIDER, "Activity2Start", TP_EVENT_EF_START},
    {TP_DIAGNOSTIC_PROVIDER, "Activity2Stop", TP_EVENT_EF_STOP},
    {TP_HTTP_PROVIDER, "RequestStart", TP_EVENT_HTTP_START},
    {TP_HTTP_PROVIDER, "RequestStop", TP_EVENT_HTTP_STOP},
    {TP_NPGSQL_PROVIDER, "CommandStart", TP_EVENT_NPGSQL_START},
    {TP_NPGSQL_PROVIDER, "CommandStop", TP_EVENT_NPGSQL_STOP},
    {TP_FRAMEWORK_PROVIDER, "ThreadPoolEnqueueWork", TP_EVENT_ENQUEUE},
    {TP_FRAMEWORK_PROVIDER, "ThreadPoolDequeueWork", TP_EVENT_DEQUEUE},
};

tp_request_event tp_request_event_of(const tp_schema *schema)
{
    for (size_t i = 0; i < TP_COUNT_OF(BY_ID); i++)
        if (tp_schema_is(schema, BY_ID[i].source, BY_ID[i].id))
            return BY_ID[i].event;
    for (size_t i = 0; schema->source == TP_SOURCE_OTHER && i < TP_COUNT_OF(BY_NAME); i++)
        if (strcmp(schema->name, BY_NAME[i].name) == 0 &&
            strcmp(schema->provider, BY_NAME[i].provider) == 0)
            return BY_NAME[i].event;
    return TP_EVENT_UNRELATED;
}

uint32_t tp_pool_adjustment_reason(tp_cursor *payload)
{
    tp_cursor_skip(payload, sizeof(double) + sizeof(uint32_t)); /* throughput, goal */
    return tp_cursor_u32(payload);
}

bool tp_utf16_is(tp_utf16 text, const char *word)
{
    for (size_t i = 0; i < text.units; i++)
        if (!word[i] || text.bytes[2 * i] != (uint8_t)word[i] || text.bytes[2 * i + 1] != 0)
            return false;
    return word[text.units] == '\0';
}

tp_diagnostic_arguments tp_diagnostic_arguments_of(const tp_event *event)
{
    tp_diagnostic_arguments arguments = {.rest = tp_event_payload(event)};
    (void)tp_cursor_utf16z(&arguments.rest); /* SourceName */
    (void)tp_cursor_utf16z(&arguments.rest); /* EventName */
    arguments.left = tp_cursor_u16(&arguments.rest);
    return arguments;
}

bool tp_diagnostic_arguments_next(tp_diagnostic_arguments *arguments)
{
    if (arguments->left == 0)
        return false;
    arguments->left--;
    arguments->key = tp_cursor_utf16z(&arguments->rest);
    arguments->value = tp_cursor_utf16z(&arguments->rest);
    return !arguments->rest.failed;
}
