#include "tool/query/pgo_run.h"

#include "common/utf.h"
#include "tool/model/runtime_events.h"

enum {

    RANK_SHIFT = 8, /* in the flags of a type */
    RANK_MASK = 0x3F,
    CHUNK_NUMBER_MASK = 0x7FFFFFFF,
    DYNAMIC_MODULE = 0x4, /* in the flags of a module */
    MONO_INSTANCE = 9,    /* the ClrInstanceID that Mono always gives, and Windows often */
    CORECLR_SKU = 0x2,
};

static uint64_t key_of(uint32_t pid, uint64_t id)
{
    return id ^ tp_hash_mix(0, pid);
}

const tp_run_type *tp_pgo_run_type(const tp_pgo_run *run, uint32_t pid, uint64_t id)
{
    return (const tp_run_type *)(uintptr_t)tp_map_get(&run->types, key_of(pid, id));
}

const tp_run_method *tp_pgo_run_method(const tp_pgo_run *run, uint32_t pid, uint64_t id)
{
    uint64_t index = tp_map_get(&run->method_indexes, key_of(pid, id));
    return index ? &run->methods.items[index - 1] : NULL;
}

bool tp_pgo_run_is_emitted(const tp_pgo_run *run, uint32_t pid, uint64_t module_id)
{
    return tp_map_get(&run->emitted_modules, key_of(pid, module_id)) != 0;
}

/* What an event says of a method. Zeros stand for what it leaves out. */
typedef struct mention {
    uint64_t id;
    uint64_t module_id;
    uint32_t token;
    const char *name;
    const char *fullname;
} mention;

/* The id of a method that was freed can be given to another. */
static bool is_another(const tp_run_method *method, const mention *seen)
{
    return (method->token && seen->token && method->token != seen->token) ||
           (method->name && seen->name && method->name != seen->name);
}

static tp_run_method *note(tp_pgo_run *run, const tp_event *event, const mention *seen)
{
    uint64_t *index = tp_map_at(&run->method_indexes, key_of(event->pid, seen->id));
    if (!*index || is_another(&run->methods.items[*index - 1], seen)) {
        TP_PUSH(run->methods, (tp_run_method){.pid = event->pid, .first_ns = INT64_MIN});
        *index = run->methods.count;
    }
    tp_run_method *method = &run->methods.items[*index - 1];
    if (seen->token)
        method->token = seen->token;
    if (seen->module_id)
        method->module_id = seen->module_id;
    if (seen->name) {
        method->name = seen->name;
        method->fullname = seen->fullname;
    }
    return method;
}

static const char *take_text(tp_pgo_run *run, tp_cursor *payload)
{
    return tp_intern_string(&run->texts,
                            tp_utf16_cstring(&run->scratch, tp_cursor_utf16z(payload)));
}

static void take_names(tp_pgo_run *run, tp_cursor *payload, mention *seen)
{
    const char *type = take_text(run, payload);
    seen->name = take_text(run, payload);
    const char *parameters = strchr(take_text(run, payload), '(');
    tp_buffer_clear(&run->scratch);
    tp_buffer_printf(&run->scratch, "%s%s%s%s", type, *type ? "." : "", seen->name,
                     parameters ? parameters : "");
    seen->fullname = tp_intern_string(&run->texts, tp_buffer_cstring(&run->scratch));
}

static tp_type_ids keep_ids(tp_pgo_run *run, tp_cursor ids)
{
    size_t size = tp_cursor_left(&ids);
    return (tp_type_ids){(uint32_t)(size / sizeof(uint64_t)),
                         size ? tp_arena_copy(&run->arena, ids.at, size) : NULL};
}

static void on_types(tp_pgo_run *run, const tp_event *event, tp_cursor payload)
{
    uint32_t left = tp_cursor_u32(&payload);
    run->is_mono = tp_cursor_u16(&payload) == MONO_INSTANCE;
    for (; left > 0; left--) {
        uint64_t id = tp_cursor_u64(&payload);
        tp_run_type type = {.module_id = tp_cursor_u64(&payload)};
        type.token = tp_cursor_u32(&payload);
        type.rank = tp_cursor_u32(&payload) >> RANK_SHIFT & RANK_MASK;
        type.element = tp_cursor_u8(&payload);
        tp_cursor_utf16z(&payload); /* its name, which is mostly left empty */
        tp_cursor ids = tp_cursor_split(&payload, tp_cursor_u32(&payload) * sizeof(uint64_t));
        if (payload.failed)
            return;
        /* A type is described again for each of its methods. */
        const tp_run_type *known = tp_pgo_run_type(run, event->pid, id);
        if (known && known->module_id == type.module_id && known->token == type.token)
            continue;
        type.arguments = keep_ids(run, ids);
        *tp_map_at(&run->types, key_of(event->pid, id)) =
            (uintptr_t)tp_arena_copy(&run->arena, &type, sizeof type);
    }
}

static void on_details(tp_pgo_run *run, const tp_event *event, tp_cursor payload)
{
    mention seen = {.id = tp_cursor_u64(&payload)};
    uint64_t type_id = tp_cursor_u64(&payload);
    seen.token = tp_cursor_u32(&payload);
    uint32_t count = tp_cursor_u32(&payload);
    tp_cursor_u64(&payload); /* the module that loaded it, which need not define it */
    tp_cursor ids = tp_cursor_split(&payload, count * sizeof(uint64_t));
    if (payload.failed)
        return;
    tp_run_method *method = note(run, event, &seen);
    method->type_id = type_id;
    method->arguments = keep_ids(run, ids);
    run->has_details = true;
}

static void on_first_call(tp_pgo_run *run, const tp_event *event, tp_cursor payload)
{
    mention seen = {.id = tp_cursor_u64(&payload)};
    if (event->schema->id == TP_RUNTIME_JIT_START) {
        seen.module_id = tp_cursor_u64(&payload);
        seen.token = tp_cursor_u32(&payload);
        tp_cursor_u32(&payload); /* the size of its IL */
    }
    take_names(run, &payload, &seen);
    if (payload.failed)
        return;
    tp_run_method *method = note(run, event, &seen);
    if (!method->ran)
        method->first_ns = event->time_ns;
    method->ran = true;
}

static void on_rundown(tp_pgo_run *run, const tp_event *event, tp_cursor payload)
{
    mention seen = {.id = tp_cursor_u64(&payload)};
    seen.module_id = tp_cursor_u64(&payload);
    tp_cursor_skip(&payload, sizeof(uint64_t) + sizeof(uint32_t)); /* its code */
    seen.token = tp_cursor_u32(&payload);
    uint32_t flags = tp_cursor_u32(&payload);
    take_names(run, &payload, &seen);
    if (payload.failed || !seen.id)
        return;
    tp_run_method *method = note(run, event, &seen);
    method->ran = true;
    method->is_generic = flags & (TP_METHOD_GENERIC | TP_METHOD_SHARED_GENERIC);
}

static void on_counts(tp_pgo_run *run, const tp_event *event, tp_cursor payload)
{
    tp_cursor_u16(&payload); /* runtime instance */
    uint32_t chunk = tp_cursor_u32(&payload) & CHUNK_NUMBER_MASK;
    uint32_t size = tp_cursor_u32(&payload);
    mention seen = {.id = tp_cursor_u64(&payload)};
    if (event->schema->id == TP_RUNTIME_PGO_COUNTS_VERBOSE && chunk == 0) {
        seen.module_id = tp_cursor_u64(&payload);
        seen.token = tp_cursor_u32(&payload);
        take_names(run, &payload, &seen);
    }
    /* The data comes last, whatever precedes it. */
    size_t left = tp_cursor_left(&payload);
    if (payload.failed || size > left)
        return;
    tp_run_method *method = note(run, event, &seen);
    method->ran = true;
    if (chunk == 0) {
        tp_buffer_clear(&method->counts);
        method->next_chunk = 0;
    }
    /* After a gap the data stays without its closing record, and so is refused later. */
    if (chunk == method->next_chunk) {
        tp_buffer_put(&method->counts, payload.at + (left - size), size);
        method->next_chunk++;
    }
}

static void on_module(tp_pgo_run *run, const tp_event *event, tp_cursor payload)
{
    uint64_t id = tp_cursor_u64(&payload);
    tp_cursor_u64(&payload); /* its assembly */
    uint32_t flags = tp_cursor_u32(&payload);
    *tp_map_at(&run->emitted_modules, key_of(event->pid, id)) = flags & DYNAMIC_MODULE;
}

static void on_runtime(tp_pgo_run *run, const tp_event *event, tp_cursor payload)
{
    (void)event;
    tp_cursor_u16(&payload); /* runtime instance */
    run->names_coreclr = tp_cursor_u16(&payload) == CORECLR_SKU;
}

static void on_process(tp_pgo_run *run, const tp_event *event, tp_cursor payload)
{
    (void)event;
    tp_cursor_utf16z(&payload); /* command line */
    run->os = take_text(run, &payload);
    run->architecture = take_text(run, &payload);
}

typedef void handler(tp_pgo_run *run, const tp_event *event, tp_cursor payload);

static handler *handler_of(const tp_schema *schema)
{
    static const struct {
        tp_source source;
        uint32_t id;
        handler *handle;
    } handlers[] = {
        {TP_SOURCE_RUNTIME, TP_RUNTIME_BULK_TYPE, on_types},
        {TP_SOURCE_RUNTIME, TP_RUNTIME_METHOD_DETAILS, on_details},
        {TP_SOURCE_RUNTIME, TP_RUNTIME_JIT_START, on_first_call},
        {TP_SOURCE_RUNTIME, TP_RUNTIME_R2R_ENTRY, on_first_call},
        {TP_SOURCE_RUNTIME, TP_RUNTIME_PGO_COUNTS, on_counts},
        {TP_SOURCE_RUNTIME, TP_RUNTIME_PGO_COUNTS_VERBOSE, on_counts},
        {TP_SOURCE_RUNTIME, TP_RUNTIME_MODULE_LOAD, on_module},
        {TP_SOURCE_RUNTIME, TP_RUNDOWN_RUNTIME_INFO, on_runtime},
        {TP_SOURCE_RUNDOWN, TP_RUNDOWN_RUNTIME_INFO, on_runtime},
        {TP_SOURCE_RUNDOWN, TP_RUNDOWN_MODULE, on_module},
        {TP_SOURCE_RUNDOWN, TP_RUNDOWN_MODULE_AT_START, on_module},
        {TP_SOURCE_RUNDOWN, TP_RUNDOWN_METHOD, on_rundown},
        {TP_SOURCE_RUNDOWN, TP_RUNDOWN_METHOD_AT_START, on_rundown},
        {TP_SOURCE_EVENTPIPE, TP_PROCESS_INFO_EVENT, on_process},
    };
    for (size_t i = 0; i < TP_COUNT_OF(handlers); i++)
        if (tp_schema_is(schema, handlers[i].source, handlers[i].id))
            return handlers[i].handle;
    return NULL;
}

static bool wants(void *self, const tp_schema *schema)
{
    (void)self;
    return handler_of(schema) != NULL;
}

static void on_event(void *self, const tp_event *event)
{
    handler *handle = handler_of(event->schema);
    if (handle)
        handle(self, event, tp_event_payload(event));
}

static void on_end(void *self, const tp_trace *trace)
{
    (void)trace;
    tp_pgo_run *run = self;
    /* Mono names itself only in its rundown, which a browser may drop. */
    run->is_mono = run->is_mono && !run->names_coreclr;
    /* An entry point of precompiled code comes without its module. */
    TP_EACH (method, run->methods) {
        const tp_run_type *type = tp_pgo_run_type(run, method->pid, method->type_id);
        if (type)
            method->module_id = type->module_id;
    }
}

tp_sink tp_pgo_run_sink(tp_pgo_run *run)
{
    return (tp_sink){.self = run, .wants = wants, .event = on_event, .end = on_end};
}

void tp_pgo_run_free(tp_pgo_run *run)
{
    TP_EACH (method, run->methods)
        tp_buffer_free(&method->counts);
    TP_VEC_FREE(run->methods);
    tp_map_free(&run->calls);
    tp_map_free(&run->method_indexes);
    tp_map_free(&run->types);
    tp_map_free(&run->emitted_modules);
    tp_intern_free(&run->texts);
    tp_arena_free(&run->arena);
    tp_buffer_free(&run->scratch);
}
