#include "tool/read/page_trace.h"

#include "common/clr_events.h"
#include "common/nettrace_writer.h"
#include "common/own_events.h"
#include "common/utf.h"
#include "tool/base/intern.h"
#include "tool/base/units.h"
#include "tool/model/event.h"
#include "tool/model/runtime_events.h"

#include <errno.h>

enum {
    LEVEL_INFORMATIONAL = 4,
    MAX_TEXT_BYTES = 4000,
    /* A module's functions lie side by side, from its number in the upper half of the address. */
    MODULE_SHIFT = 32,
    FUNCTION_BYTES = 16,
    SUSPEND_FOR_GC = 1,
    /* In a GCHeapStats event, after the sizes. */
    HEAP_COUNTERS_BYTES = 30,
};

/* On a real thread, `dotnet-trace report` would take each of our events for a sample. */
#define NO_THREAD UINT32_MAX
/* Each sequence of events is in time order: one for a thread's samples, one for its collections. */
#define COLLECTIONS_OF(thread) ((uint64_t)(thread) + (1U << 30))

typedef enum page_event {
    SAMPLE,
    METHOD,
    MODULE,
    SAMPLER_INFO,
    THREAD_NAME,
    NATIVE_MODULE,
    NOTE,
    PAGE_STARTUP,
    SUSPEND_BEGIN,
    GC_START,
    GC_END,
    HEAP_STATS,
    RESTART_END,
    EVENT_KINDS
} page_event;

#define TEXT(field)                             \
    {                                           \
        .name = (field), .type = TP_TYPE_UTF16Z \
    }
#define U32(field)                           \
    {                                        \
        .name = (field), .type = TP_TYPE_U32 \
    }
#define U64(field)                           \
    {                                        \
        .name = (field), .type = TP_TYPE_U64 \
    }
#define OWN(kind, text, ...)                                  \
    [kind] = {.provider = TP_OWN_PROVIDER,                    \
              .name = (text),                                 \
              .id = TP_OWN_##kind,                            \
              .fields = (const tp_wire_field[]){__VA_ARGS__}, \
              .field_count = TP_COUNT_OF(((const tp_wire_field[]){__VA_ARGS__}))}
#define GC(kind) [kind] = {.provider = TP_RUNTIME_PROVIDER, .id = TP_RUNTIME_##kind, .version = 1}

static const tp_nettrace_metadata EVENTS[] = {
    [SAMPLE] = {.provider = TP_SAMPLE_PROVIDER, .id = TP_SAMPLE_EVENT},
    [METHOD] = {.provider = TP_RUNDOWN_PROVIDER, .id = TP_RUNDOWN_METHOD, .version = 1},
    [MODULE] = {.provider = TP_RUNDOWN_PROVIDER, .id = TP_RUNDOWN_MODULE, .version = 1},
    OWN(SAMPLER_INFO, "SamplerInfo", U32("Clock"), U64("PeriodNs"), U32("MaxFrames"),
        TEXT("Sampler")),
    OWN(THREAD_NAME, "ThreadName", U64("Thread"), TEXT("Name")),
    OWN(NATIVE_MODULE, "NativeModule", U64("ModuleId"), U64("Start"), U64("Size"), U64("LoadBias"),
        U32("Kind"), TEXT("Path"), TEXT("BuildId")),
    OWN(NOTE, "Note", TEXT("Key"), TEXT("Text")),
    OWN(PAGE_STARTUP, "PageStartup", U64("DownloadBytes"), U64("DownloadNs"), U64("CompileNs"),
        U64("AssembliesNs"), U64("RuntimeNs"), U64("FirstRenderNs")),
    GC(SUSPEND_BEGIN),
    GC(GC_START),
    GC(GC_END),
    GC(HEAP_STATS),
    GC(RESTART_END),
};

struct tp_page_trace {
    tp_nettrace_writer *writer;
    uint32_t metadata_ids[EVENT_KINDS];
    tp_buffer payload;
    tp_buffer key;
    int64_t settled_ns;
    int64_t newest_ns;
    tp_map sequence_times;
    tp_map idle_threads;
    tp_intern_table modules;
    tp_intern_table functions;
    tp_intern_table notes;
    uint32_t threads;
    uint32_t collections;
};

static int require(int result)
{
    if (result == -ENOMEM)
        tp_out_of_memory();
    return result;
}

/* Writes the payload that has been built up, and empties it. */
static void put_event(tp_page_trace *trace, page_event kind, int64_t time_ns,
                      tp_nettrace_event event)
{
    if (trace->metadata_ids[kind] == 0) {
        tp_nettrace_metadata metadata = EVENTS[kind];
        metadata.level = LEVEL_INFORMATIONAL;
        trace->metadata_ids[kind] =
            (uint32_t)require(tp_nettrace_write_metadata(trace->writer, &metadata));
    }
    if (trace->payload.failed)
        tp_out_of_memory();
    uint64_t *last = tp_map_at(&trace->sequence_times, event.capture_thread);
    event.time = *last = TP_MAX(*last, (uint64_t)TP_MAX(time_ns, trace->settled_ns));
    trace->newest_ns = TP_MAX(trace->newest_ns, (int64_t)event.time);
    event.metadata_id = trace->metadata_ids[kind];
    event.payload = trace->payload.bytes;
    event.payload_bytes = trace->payload.size;
    require(tp_nettrace_write_event(trace->writer, &event));
    tp_buffer_clear(&trace->payload);
}

static void put_description(tp_page_trace *trace, page_event kind)
{
    put_event(trace, kind, 0,
              (tp_nettrace_event){.thread = NO_THREAD, .capture_thread = INT32_MAX});
}

static void put_text(tp_page_trace *trace, const char *text)
{
    tp_utf8_to_utf16(&trace->payload, text, strnlen(text, MAX_TEXT_BYTES));
    tp_buffer_u16(&trace->payload, 0);
}

tp_page_trace *tp_page_trace_new(tp_page_clock clock, uint32_t pid, tp_buffer *out)
{
    tp_nettrace_header header = {.version = 4,
                                 .pointer_size = sizeof(uint64_t),
                                 .start_unix_ms = clock.start_unix_ns / TP_NS_PER_MS,
                                 .start_ticks = (uint64_t)clock.start_ns,
                                 .ticks_per_second = TP_NS_PER_S,
                                 .process_id = pid,
                                 .processor_count = 1,
                                 .sampling_interval_ns = TP_NS_PER_MS};
    tp_page_trace *trace = tp_alloc(1, sizeof *trace);
    trace->writer = tp_nettrace_writer_new(&header, out);
    if (!trace->writer)
        tp_out_of_memory();
    trace->settled_ns = trace->newest_ns = clock.start_ns;
    tp_buffer_u32(&trace->payload, TP_OWN_CLOCK_WALL);
    tp_buffer_u64(&trace->payload, (uint64_t)clock.period_ns);
    tp_buffer_u32(&trace->payload, TP_PAGE_MAX_FRAMES);
    put_text(trace, TP_PAGE_SAMPLER);
    put_description(trace, SAMPLER_INFO);
    tp_page_trace_flush(trace); /* readers must meet it before any sample */
    return trace;
}

void tp_page_trace_flush(tp_page_trace *trace)
{
    require(tp_nettrace_writer_flush(trace->writer));
}

void tp_page_trace_settle(tp_page_trace *trace)
{
    trace->settled_ns = trace->newest_ns;
    require(tp_nettrace_write_sequence_point(trace->writer, (uint64_t)trace->settled_ns));
}

static void put_sample(tp_page_trace *trace, uint32_t thread, int64_t time_ns, int64_t weight_ns,
                       const uint64_t *frames, uint32_t depth)
{
    tp_buffer_u32(&trace->payload, depth > 0 ? TP_SAMPLE_MANAGED : TP_SAMPLE_EXTERNAL);
    if (depth > 0)
        tp_buffer_u64(&trace->payload, (uint64_t)weight_ns);
    put_event(
        trace, SAMPLE, time_ns,
        (tp_nettrace_event){
            .thread = thread, .capture_thread = thread, .frames = frames, .frame_count = depth});
}

uint32_t tp_page_trace_thread(tp_page_trace *trace, const char *name)
{
    tp_buffer_u64(&trace->payload, ++trace->threads);
    put_text(trace, name);
    put_description(trace, THREAD_NAME);
    return trace->threads;
}

static void name_module(tp_page_trace *trace, uint64_t id, const char *path)
{
    tp_buffer *payload = &trace->payload;
    tp_buffer_u64(payload, id);
    tp_buffer_u64(payload, id);                     /* assembly */
    tp_buffer_zeros(payload, 2 * sizeof(uint32_t)); /* flags, reserved */
    put_text(trace, path);
    put_text(trace, "");       /* native image */
    tp_buffer_u16(payload, 0); /* runtime instance */
    put_description(trace, MODULE);
}

/* Returns its id, which is also its first address. */
static uint64_t module_of(tp_page_trace *trace, const char *path, bool is_managed)
{
    size_t known = trace->modules.entries.count;
    uint64_t index = tp_intern_text(&trace->modules, path);
    uint64_t id = (index + 1) << MODULE_SHIFT;
    if (index < known)
        return id;
    name_module(trace, id, path);
    tp_buffer *payload = &trace->payload;
    tp_buffer_u64(payload, id);
    tp_buffer_u64(payload, id);
    tp_buffer_u64(payload, UINT32_MAX);
    tp_buffer_u64(payload, id); /* load bias */
    tp_buffer_u32(payload, is_managed ? TP_OWN_MODULE_PAGE_ASSEMBLY : TP_OWN_MODULE_PAGE_SCRIPT);
    put_text(trace, path);
    put_text(trace, ""); /* build id */
    put_description(trace, NATIVE_MODULE);
    return id;
}

/* A function's key is its module's id, its type and its name. */
static void name_function(tp_page_trace *trace, uint64_t index)
{
    const tp_interned *entry = &trace->functions.entries.items[index];
    tp_cursor key = tp_cursor_over(entry->bytes, entry->size);
    uint64_t module = tp_cursor_u64(&key);
    uint64_t start = module + index * FUNCTION_BYTES;
    tp_buffer *payload = &trace->payload;
    tp_buffer_u64(payload, start); /* id */
    tp_buffer_u64(payload, module);
    tp_buffer_u64(payload, start);
    tp_buffer_u32(payload, FUNCTION_BYTES);
    tp_buffer_u32(payload, 0); /* token */
    tp_buffer_u32(payload, TP_METHOD_JITTED);
    put_text(trace, tp_cursor_cstring(&key));
    put_text(trace, tp_cursor_cstring(&key));
    put_text(trace, "");       /* signature */
    tp_buffer_u16(payload, 0); /* runtime instance */
    put_description(trace, METHOD);
}

static uint64_t frame_of(tp_page_trace *trace, uint64_t module, const char *type, const char *name)
{
    tp_buffer_clear(&trace->key);
    tp_buffer_u64(&trace->key, module);
    tp_buffer_put(&trace->key, type, strlen(type) + 1);
    tp_buffer_put(&trace->key, name, strlen(name) + 1);
    size_t known = trace->functions.entries.count;
    uint64_t index = tp_intern(&trace->functions, trace->key.bytes, trace->key.size);
    if (index == known)
        name_function(trace, index);
    /* Readers look a caller up just before its address. */
    return module + index * FUNCTION_BYTES + FUNCTION_BYTES / 2;
}

uint64_t tp_page_trace_function(tp_page_trace *trace, const char *module, const char *name)
{
    return frame_of(trace, module_of(trace, module, false), "", name);
}

uint64_t tp_page_trace_method(tp_page_trace *trace, const char *assembly, const char *type,
                              const char *name)
{
    char *path = tp_format("%s.dll", assembly);
    uint64_t module = module_of(trace, path, true);
    free(path);
    return frame_of(trace, module, type, name);
}

void tp_page_trace_sample(tp_page_trace *trace, uint32_t thread, int64_t time_ns, int64_t weight_ns,
                          const tp_page_stack *stack)
{
    uint64_t *is_idle = tp_map_at(&trace->idle_threads, thread);
    if (*is_idle && stack->depth == 0)
        return;
    *is_idle = stack->depth == 0;
    put_sample(trace, thread, time_ns, TP_MAX(weight_ns, 0), stack->frames, stack->depth);
}

static void put_heap_sizes(tp_buffer *payload, const tp_page_collection *collection)
{
    const uint64_t sizes_and_promotions[] = {
        0, collection->promoted_bytes, 0, 0, collection->old_bytes, 0, collection->large_bytes, 0};
    tp_buffer_put(payload, sizes_and_promotions, sizeof sizes_and_promotions);
    tp_buffer_zeros(payload, HEAP_COUNTERS_BYTES);
}

/* Each payload ends with the 16 bits of the runtime instance. */
void tp_page_trace_collection(tp_page_trace *trace, uint32_t thread,
                              const tp_page_collection *collection)
{
    tp_nettrace_event event = {.thread = thread, .capture_thread = COLLECTIONS_OF(thread)};
    tp_buffer *payload = &trace->payload;
    uint32_t number = ++trace->collections;
    int64_t end_ns = collection->start_ns + collection->pause_ns;

    tp_buffer_u32(payload, SUSPEND_FOR_GC);
    tp_buffer_u32(payload, number - 1);
    tp_buffer_u16(payload, 0);
    put_event(trace, SUSPEND_BEGIN, collection->start_ns, event);

    tp_buffer_u32(payload, number);
    tp_buffer_u32(payload, collection->generation);
    tp_buffer_u32(payload, collection->reason);
    tp_buffer_u32(payload, 0); /* blocking */
    tp_buffer_u16(payload, 0);
    put_event(trace, GC_START, collection->start_ns, event);

    tp_buffer_u32(payload, number);
    tp_buffer_u32(payload, collection->generation);
    tp_buffer_u16(payload, 0);
    put_event(trace, GC_END, end_ns, event);

    if (collection->old_bytes > 0) {
        put_heap_sizes(payload, collection);
        put_event(trace, HEAP_STATS, end_ns, event);
    }
    tp_buffer_u16(payload, 0);
    put_event(trace, RESTART_END, end_ns, event);
}

void tp_page_trace_startup(tp_page_trace *trace, int64_t time_ns, uint64_t download_bytes,
                           const int64_t phases_ns[TP_STARTUP_PHASES])
{
    tp_buffer_u64(&trace->payload, download_bytes);
    tp_buffer_put(&trace->payload, phases_ns, TP_STARTUP_PHASES * sizeof *phases_ns);
    put_event(trace, PAGE_STARTUP, time_ns,
              (tp_nettrace_event){.thread = NO_THREAD, .capture_thread = COLLECTIONS_OF(0)});
}

bool tp_page_trace_note(tp_page_trace *trace, const char *key, const char *text)
{
    size_t known = trace->notes.entries.count;
    if (tp_intern_text(&trace->notes, text) < known)
        return false;
    put_text(trace, key);
    put_text(trace, text);
    put_description(trace, NOTE);
    return true;
}

/* The stock tools name only the addresses that came before a name. */
static void repeat_names(tp_page_trace *trace)
{
    tp_page_trace_settle(trace);
    for (uint32_t i = 0; i < trace->functions.entries.count; i++)
        name_function(trace, i);
    for (uint32_t i = 0; i < trace->modules.entries.count; i++)
        name_module(trace, (i + UINT64_C(1)) << MODULE_SHIFT, tp_intern_lookup(&trace->modules, i));
}

void tp_page_trace_end(tp_page_trace *trace, int64_t time_ns)
{
    for (uint32_t thread = 1; thread <= trace->threads; thread++)
        if (thread == 1 || !tp_map_get(&trace->idle_threads, thread))
            put_sample(trace, thread, time_ns, 0, NULL, 0);
    repeat_names(trace);
    require(tp_nettrace_write_end(trace->writer));
    tp_nettrace_writer_free(trace->writer);
    tp_buffer_free(&trace->payload);
    tp_buffer_free(&trace->key);
    tp_map_free(&trace->sequence_times);
    tp_map_free(&trace->idle_threads);
    tp_intern_free(&trace->modules);
    tp_intern_free(&trace->functions);
    tp_intern_free(&trace->notes);
    free(trace);
}
