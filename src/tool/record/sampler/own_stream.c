#include "tool/record/sampler/own_stream.h"

#include "common/clr_events.h"
#include "common/utf.h"
#include "tool/base/memory.h"
#include "tool/base/system.h"
#include "tool/base/units.h"

enum {
    LEVEL_INFORMATIONAL = 4,
    LEVEL_VERBOSE = 5,
    LOADER_KEYWORD = 0x8,
    JIT_KEYWORDS = 0x30,
    METHOD_EVENT_VERSION = 1,
    METHOD_EVENT_VERSION_WITH_CODE_ID = 2,
    MODULE_EVENT_VERSION = 2,
    /* Three such strings still fit in an event. */
    MAX_TEXT_BYTES = 8000,
};

/* On a real thread, `dotnet-trace report` would take each of our events for a sample. */
#define NO_THREAD UINT32_MAX

typedef enum {
    SAMPLE,
    METHOD,
    METHOD_WITH_CODE_ID,
    MODULE,
    SAMPLER_INFO,
    THREAD_NAME,
    THREAD_CPU_TIME,
    NATIVE_MODULE,
    SAMPLES_LOST,
    CONTEXT_SWITCH,
    CPU_WAIT,
    SAMPLING_ENDS,
} event_kind;

#define FIELD(text, code)                      \
    {                                          \
        .name = (text), .type = TP_TYPE_##code \
    }

static const tp_wire_field sampler_info[] = {FIELD("Clock", U32), FIELD("PeriodNs", U64),
                                             FIELD("MaxFrames", U32), FIELD("Sampler", UTF16Z)};
static const tp_wire_field thread_name[] = {FIELD("Thread", U64), FIELD("Name", UTF16Z)};
static const tp_wire_field thread_cpu_time[] = {FIELD("Thread", U64), FIELD("CpuNs", U64)};
static const tp_wire_field native_module[] = {
    FIELD("ModuleId", U64), FIELD("Start", U64),   FIELD("Size", U64),      FIELD("LoadBias", U64),
    FIELD("Kind", U32),     FIELD("Path", UTF16Z), FIELD("BuildId", UTF16Z)};
static const tp_wire_field samples_lost[] = {FIELD("Count", U64)};
static const tp_wire_field context_switch[] = {FIELD("Thread", U64), FIELD("State", U32)};
static const tp_wire_field cpu_wait[] = {FIELD("IntervalNs", U64), FIELD("CpuNs", U64),
                                         FIELD("WaitNs", U64)};

#define OWN_IDENTITY(kind, text)                                                           \
    .index = (kind), .source = TP_SOURCE_OWN, .provider = TP_OWN_PROVIDER, .name = (text), \
    .level = LEVEL_INFORMATIONAL, .id = TP_OWN_##kind
#define OWN(kind, text, list) \
    [kind] = {OWN_IDENTITY(kind, text), .fields = (list), .field_count = TP_COUNT_OF(list)}
#define RUNDOWN(kind, event, event_version, mask) \
    [kind] = {.index = (kind),                    \
              .source = TP_SOURCE_RUNDOWN,        \
              .provider = TP_RUNDOWN_PROVIDER,    \
              .name = "",                         \
              .id = (event),                      \
              .version = (event_version),         \
              .keywords = (mask),                 \
              .level = LEVEL_INFORMATIONAL}

static const tp_schema schemas[] = {
    [SAMPLE] = {.index = SAMPLE,
                .source = TP_SOURCE_SAMPLER,
                .provider = TP_SAMPLE_PROVIDER,
                .name = "",
                .id = TP_SAMPLE_EVENT,
                .level = LEVEL_VERBOSE},
    RUNDOWN(METHOD, TP_RUNDOWN_METHOD, METHOD_EVENT_VERSION, JIT_KEYWORDS),
    RUNDOWN(METHOD_WITH_CODE_ID, TP_RUNDOWN_METHOD, METHOD_EVENT_VERSION_WITH_CODE_ID,
            JIT_KEYWORDS),
    RUNDOWN(MODULE, TP_RUNDOWN_MODULE, MODULE_EVENT_VERSION, LOADER_KEYWORD),
    OWN(SAMPLER_INFO, "SamplerInfo", sampler_info),
    OWN(THREAD_NAME, "ThreadName", thread_name),
    OWN(THREAD_CPU_TIME, "ThreadCpuTime", thread_cpu_time),
    OWN(NATIVE_MODULE, "NativeModule", native_module),
    OWN(SAMPLES_LOST, "SamplesLost", samples_lost),
    OWN(CONTEXT_SWITCH, "ContextSwitch", context_switch),
    OWN(CPU_WAIT, "CpuWait", cpu_wait),
    [SAMPLING_ENDS] = {OWN_IDENTITY(SAMPLING_ENDS, "SamplingEnds")},
};

int64_t tp_monotonic_ns(void)
{
    return tp_now_ns();
}

int64_t tp_thread_cpu_ns(void)
{
    return tp_thread_work_ns();
}

tp_trace_header tp_own_header(uint32_t pid, int64_t start_ns)
{
    return (tp_trace_header){
        .format = "nettrace",
        .version = 4,
        .pointer_bytes = sizeof(uint64_t),
        .pid = pid,
        .processors = tp_processor_count(),
        .start_unix_ns = tp_now_unix_ns() - (tp_monotonic_ns() - start_ns),
        .start_ticks = start_ns,
        .ticks_per_second = TP_NS_PER_S,
        .sample_period_ns = TP_NS_PER_MS, /* the runtime's, which its own headers always give */
    };
}

void tp_own_open(tp_own_stream *stream, tp_sink sink, uint32_t pid, int64_t start_ns)
{
    *stream = (tp_own_stream){.sink = sink, .pid = pid, .origin_ns = start_ns, .time_ns = start_ns};
    tp_trace_header header = tp_own_header(pid, start_ns);
    if (sink.header)
        sink.header(sink.self, &header);
}

void tp_own_end(tp_own_stream *stream)
{
    tp_trace trace = {.header = tp_own_header(stream->pid, stream->origin_ns),
                      .end_ns = stream->time_ns - stream->origin_ns,
                      .complete = true};
    if (stream->sink.end)
        stream->sink.end(stream->sink.self, &trace);
}

void tp_own_free(tp_own_stream *stream)
{
    tp_buffer_free(&stream->payload);
}

void tp_own_advance(tp_own_stream *stream, int64_t time_ns)
{
    stream->time_ns = TP_MAX(stream->time_ns, time_ns);
}

void tp_own_watermark(tp_own_stream *stream, int64_t time_ns)
{
    tp_own_advance(stream, time_ns);
    if (stream->sink.watermark)
        stream->sink.watermark(stream->sink.self, stream->time_ns - stream->origin_ns);
}

/* Delivers the payload that has been built up, and empties it. */
static void deliver(tp_own_stream *stream, event_kind kind, uint32_t thread, const tp_stack *stack)
{
    /* Above any Linux thread id, so that it is mistaken for none. */
    const uint64_t capture_thread = INT32_MAX;
    if (stream->payload.failed)
        tp_out_of_memory();
    tp_event event = {
        .schema = &schemas[kind],
        .time_ns = stream->time_ns - stream->origin_ns,
        .thread = thread,
        .capture_thread = capture_thread,
        .pid = stream->pid,
        .pointer_bytes = sizeof(uint64_t),
        .stack = stack,
        .payload = stream->payload.bytes,
        .payload_bytes = (uint32_t)stream->payload.size,
    };
    stream->sink.event(stream->sink.self, &event);
    tp_buffer_clear(&stream->payload);
}

static void put_text(tp_own_stream *stream, const char *text)
{
    if (text)
        tp_utf8_to_utf16(&stream->payload, text, strnlen(text, MAX_TEXT_BYTES));
    tp_buffer_u16(&stream->payload, 0);
}

void tp_own_sampler_info(tp_own_stream *stream, int64_t period_ns)
{
    tp_buffer_u32(&stream->payload, TP_OWN_CLOCK_CPU);
    tp_buffer_u64(&stream->payload, (uint64_t)period_ns);
    tp_buffer_u32(&stream->payload, 0); /* a frame says so where a stack is cut */
    put_text(stream, "os");
    deliver(stream, SAMPLER_INFO, NO_THREAD, NULL);
}

void tp_own_sample(tp_own_stream *stream, uint32_t thread, const uint64_t *frames, uint32_t depth)
{
    tp_stack stack = {.addresses = frames, .depth = depth, .serial = ++stream->stacks};
    tp_buffer_u32(&stream->payload, depth > 0 ? TP_SAMPLE_MANAGED : TP_SAMPLE_EXTERNAL);
    deliver(stream, SAMPLE, thread, depth > 0 ? &stack : NULL);
}

void tp_own_samples_lost(tp_own_stream *stream, uint64_t count)
{
    tp_buffer_u64(&stream->payload, count);
    deliver(stream, SAMPLES_LOST, NO_THREAD, NULL);
}

void tp_own_sampling_ends(tp_own_stream *stream)
{
    deliver(stream, SAMPLING_ENDS, NO_THREAD, NULL);
}

void tp_own_context_switch(tp_own_stream *stream, uint32_t thread, tp_own_thread_state state)
{
    tp_buffer_u64(&stream->payload, thread);
    tp_buffer_u32(&stream->payload, state);
    deliver(stream, CONTEXT_SWITCH, NO_THREAD, NULL);
}

void tp_own_thread_name(tp_own_stream *stream, uint32_t thread, const char *name)
{
    tp_buffer_u64(&stream->payload, thread);
    put_text(stream, name);
    deliver(stream, THREAD_NAME, NO_THREAD, NULL);
}

void tp_own_thread_cpu_time(tp_own_stream *stream, uint32_t thread, uint64_t cpu_ns)
{
    tp_buffer_u64(&stream->payload, thread);
    tp_buffer_u64(&stream->payload, cpu_ns);
    deliver(stream, THREAD_CPU_TIME, NO_THREAD, NULL);
}

void tp_own_cpu_wait(tp_own_stream *stream, uint64_t interval_ns, uint64_t cpu_ns, uint64_t wait_ns)
{
    tp_buffer_u64(&stream->payload, interval_ns);
    tp_buffer_u64(&stream->payload, cpu_ns);
    tp_buffer_u64(&stream->payload, wait_ns);
    deliver(stream, CPU_WAIT, NO_THREAD, NULL);
}

void tp_own_mapping(tp_own_stream *stream, const tp_own_module *module)
{
    tp_buffer_u64(&stream->payload, module->id);
    tp_buffer_u64(&stream->payload, module->start);
    tp_buffer_u64(&stream->payload, module->size);
    tp_buffer_u64(&stream->payload, module->load_bias);
    tp_buffer_u32(&stream->payload, module->kind);
    put_text(stream, module->path);
    put_text(stream, module->build_id);
    deliver(stream, NATIVE_MODULE, NO_THREAD, NULL);
}

void tp_own_rundown_module(tp_own_stream *stream, uint64_t module_id, const char *path)
{
    const size_t no_pdb_bytes = TP_GUID_BYTES + sizeof(uint32_t) + sizeof(uint16_t);
    tp_buffer *payload = &stream->payload;
    tp_buffer_u64(payload, module_id);
    tp_buffer_u64(payload, module_id); /* assembly */
    tp_buffer_u32(payload, 0);         /* flags */
    tp_buffer_u32(payload, 0);         /* reserved */
    put_text(stream, path);
    put_text(stream, "");                       /* native image */
    tp_buffer_u16(payload, 0);                  /* runtime instance */
    tp_buffer_zeros(payload, 2 * no_pdb_bytes); /* managed and native: GUID, age, path */
    deliver(stream, MODULE, stream->pid, NULL);
}

void tp_own_rundown_method(tp_own_stream *stream, const tp_own_method *method)
{
    tp_buffer *payload = &stream->payload;
    tp_buffer_u64(payload, method->id);
    tp_buffer_u64(payload, method->module_id);
    tp_buffer_u64(payload, method->start);
    tp_buffer_u32(payload, (uint32_t)TP_MIN(method->size, (uint64_t)INT32_MAX));
    tp_buffer_u32(payload, 0); /* token */
    tp_buffer_u32(payload, method->flags);
    put_text(stream, method->type);
    put_text(stream, method->name);
    put_text(stream, method->signature);
    tp_buffer_u16(payload, 0); /* runtime instance */
    deliver(stream, METHOD, stream->pid, NULL);
}

void tp_own_rundown_copy(tp_own_stream *stream, uint32_t version, tp_cursor payload)
{
    tp_buffer_put(&stream->payload, payload.at, tp_cursor_left(&payload));
    deliver(stream, version >= METHOD_EVENT_VERSION_WITH_CODE_ID ? METHOD_WITH_CODE_ID : METHOD,
            stream->pid, NULL);
}
