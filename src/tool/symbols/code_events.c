/* Feeds the code map from the events that name code: the runtime's, ours and the universal ones. */
#include "tool/symbols/code_map_private.h"

#include "common/own_events.h"
#include "common/utf.h"
#include "tool/model/runtime_events.h"
#include "tool/symbols/aot_names.h"

enum {
    METHOD_VERSION_WITH_CODE_VERSION = 2,
    MODULE_VERSION_WITH_PDB = 2,
};

typedef void code_handler(tp_code_map *map, const tp_event *event, tp_sighting_kind kind);

static const char *take_text(tp_code_map *map, tp_cursor *payload)
{
    return tp_intern_string(&map->strings,
                            tp_utf16_cstring(&map->scratch, tp_cursor_utf16z(payload)));
}

/* Reads a type, a name and a signature such as "void  (int32)". */
static void take_method_name(tp_code_map *map, tp_cursor *payload, tp_code *code)
{
    tp_buffer_clear(&map->scratch);
    tp_utf16_to_utf8(&map->scratch, tp_cursor_utf16z(payload));
    if (map->scratch.size > 0)
        tp_buffer_u8(&map->scratch, '.');
    tp_utf16_to_utf8(&map->scratch, tp_cursor_utf16z(payload));
    code->name = tp_intern_string(&map->strings, tp_buffer_cstring(&map->scratch));
    const char *arguments = strchr(take_text(map, payload), '(');
    code->arguments = arguments ? arguments : "";
}

static void on_method(tp_code_map *map, const tp_event *event, tp_sighting_kind kind)
{
    tp_cursor payload = tp_event_payload(event);
    tp_code code = {.pid = event->pid, .method_id = tp_cursor_u64(&payload)};
    tp_module *module = tp_code_map_touch_module(map, event->pid, tp_cursor_u64(&payload));
    code.module = module;
    code.start = tp_cursor_u64(&payload);
    code.size = tp_cursor_u32(&payload);
    code.token = tp_cursor_u32(&payload);
    code.flags = tp_cursor_u32(&payload);
    take_method_name(map, &payload, &code);
    if (payload.failed)
        return;
    module->is_native_aot |= code.token == 0 && tp_aot_is_telltale(code.name);
    if (event->pointer_bytes == sizeof(uint32_t))
        code.start = (uint32_t)code.start; /* some runtimes extend the sign */
    tp_cursor_u16(&payload);               /* runtime instance */
    if (event->schema->version >= METHOD_VERSION_WITH_CODE_VERSION)
        code.code_version = tp_cursor_u64(&payload);
    tp_code_map_add(map, &map->named, code, kind, event->time_ns);
}

static void on_entry_point(tp_code_map *map, const tp_event *event, tp_sighting_kind kind)
{
    tp_cursor payload = tp_event_payload(event);
    tp_code code = {.pid = event->pid, .method_id = tp_cursor_u64(&payload)};
    take_method_name(map, &payload, &code);
    code.start = tp_cursor_u64(&payload);
    code.module = tp_code_map_touch_module(map, event->pid, 0);
    if (!payload.failed)
        tp_code_map_add(map, &map->entries, code, kind, event->time_ns);
}

static void on_method_details(tp_code_map *map, const tp_event *event, tp_sighting_kind kind)
{
    (void)kind;
    tp_cursor payload = tp_event_payload(event);
    uint64_t method_id = tp_cursor_u64(&payload);
    tp_cursor_skip(&payload, sizeof(uint64_t) + 2 * sizeof(uint32_t)); /* type, token, arity */
    *tp_map_at(&map->method_modules, tp_code_key(event->pid, method_id)) = tp_cursor_u64(&payload);
}

/* An assembly that was rebuilt and loaded again can have both its old id and its old path. */
static bool is_rebuilt(const tp_module *module, const uint8_t guid[TP_GUID_BYTES])
{
    static const uint8_t UNKNOWN[TP_GUID_BYTES];
    return module && memcmp(module->pdb_guid, UNKNOWN, TP_GUID_BYTES) != 0 &&
           memcmp(module->pdb_guid, guid, TP_GUID_BYTES) != 0;
}

/* Native AOT tells of one module, with a native path alone. Its id is its address. */
static void read_aot_program(tp_code_map *map, uint32_t pid, uint64_t module_id, tp_cursor payload)
{
    const char *path = take_text(map, &payload);
    tp_cursor_u16(&payload);            /* runtime instance */
    for (int pdb = 0; pdb < 2; pdb++) { /* a managed and a native one: id, age and path */
        tp_cursor_skip(&payload, TP_GUID_BYTES + sizeof(uint32_t));
        tp_cursor_utf16z(&payload);
    }
    const char *build_id = take_text(map, &payload);
    if (*path && *build_id)
        tp_code_map_add_aot_program(map, pid, module_id, path, build_id);
}

static void on_process_info(tp_code_map *map, const tp_event *event, tp_sighting_kind kind)
{
    (void)kind;
    tp_cursor payload = tp_event_payload(event);
    *tp_map_at(&map->command_lines, event->pid) = (uintptr_t)take_text(map, &payload);
}

static void on_rundown_mark(tp_code_map *map, const tp_event *event, tp_sighting_kind kind)
{
    (void)kind;
    map->rundown_is_open = event->schema->id == TP_RUNDOWN_BEGINS;
}

static void on_module(tp_code_map *map, const tp_event *event, tp_sighting_kind kind)
{
    (void)kind;
    tp_cursor payload = tp_event_payload(event);
    uint64_t module_id = tp_cursor_u64(&payload);
    tp_cursor_skip(&payload, sizeof(uint64_t) + 2 * sizeof(uint32_t)); /* assembly, flags, zero */
    const char *path = take_text(map, &payload);
    if (!*path)
        read_aot_program(map, event->pid, module_id, payload);
    tp_cursor_utf16z(&payload); /* native image */
    tp_cursor_u16(&payload);    /* runtime instance */
    const uint8_t *guid = event->schema->version >= MODULE_VERSION_WITH_PDB
                              ? tp_cursor_take(&payload, TP_GUID_BYTES)
                              : NULL;
    if (guid && is_rebuilt(tp_code_map_module(map, event->pid, module_id), guid))
        tp_code_map_renew_module(map, event->pid, module_id);
    tp_module *module = tp_code_map_name_module(map, event->pid, module_id, path);
    if (!guid)
        return;
    memcpy(module->pdb_guid, guid, TP_GUID_BYTES);
    module->pdb_age = tp_cursor_u32(&payload);
    module->pdb_path = take_text(map, &payload);
    tp_code_map_list_assembly(map, module);
}

static void on_native_module(tp_code_map *map, const tp_event *event, tp_sighting_kind kind)
{
    tp_cursor payload = tp_event_payload(event);
    uint64_t module_id = tp_cursor_u64(&payload);
    tp_code code = {.pid = event->pid, .arguments = "", .start = tp_cursor_u64(&payload)};
    code.size = tp_cursor_u64(&payload);
    uint64_t load_bias = tp_cursor_u64(&payload);
    uint32_t module_kind = tp_cursor_u32(&payload);
    tp_module *module =
        tp_code_map_name_module(map, event->pid, module_id, take_text(map, &payload));
    module->build_id = take_text(map, &payload);
    module->load_bias = load_bias;
    bool is_managed =
        module_kind == TP_OWN_MODULE_MANAGED || module_kind == TP_OWN_MODULE_PAGE_ASSEMBLY;
    module->is_of_page =
        module_kind == TP_OWN_MODULE_PAGE_SCRIPT || module_kind == TP_OWN_MODULE_PAGE_ASSEMBLY;
    module->kind = is_managed                            ? TP_FUNCTION_MANAGED
                   : module_kind == TP_OWN_MODULE_KERNEL ? TP_FUNCTION_KERNEL
                                                         : TP_FUNCTION_NATIVE;
    code.module = module;
    if (!payload.failed)
        tp_code_map_add(map, &map->mappings, code, kind, event->time_ns);
}

static void name_thread(void *self, uint64_t thread, const char *name)
{
    tp_code_map *map = self;
    *tp_map_at(&map->thread_names, thread) = (uintptr_t)tp_intern_string(&map->strings, name);
}

static void on_thread_name(tp_code_map *map, const tp_event *event, tp_sighting_kind kind)
{
    (void)kind;
    tp_cursor payload = tp_event_payload(event);
    uint64_t thread = tp_cursor_u64(&payload);
    name_thread(map, thread, take_text(map, &payload));
}

static const struct route {
    tp_source source;
    uint32_t id;
    const char *name; /* matched instead of the id */
    code_handler *handle;
    tp_sighting_kind kind;
} ROUTES[] = {
    {TP_SOURCE_RUNDOWN, TP_RUNDOWN_METHOD, NULL, on_method, TP_SEEN_ALIVE},
    {TP_SOURCE_RUNTIME, TP_RUNTIME_METHOD_LOAD, NULL, on_method, TP_SEEN_LOADING},
    {TP_SOURCE_RUNTIME, TP_RUNTIME_R2R_ENTRY, NULL, on_entry_point, TP_SEEN_LOADING},
    {TP_SOURCE_RUNTIME, TP_RUNTIME_METHOD_DETAILS, NULL, on_method_details, TP_SEEN_ALIVE},
    {TP_SOURCE_RUNTIME, TP_RUNTIME_METHOD_UNLOAD, NULL, on_method, TP_SEEN_UNLOADING},
    {TP_SOURCE_RUNDOWN, TP_RUNDOWN_METHOD_AT_START, NULL, on_method, TP_SEEN_ALIVE},
    {TP_SOURCE_RUNTIME, TP_RUNTIME_MODULE_LOAD, NULL, on_module, TP_SEEN_LOADING},
    {TP_SOURCE_RUNTIME, TP_RUNTIME_MODULE_UNLOAD, NULL, on_module, TP_SEEN_UNLOADING},
    {TP_SOURCE_RUNDOWN, TP_RUNDOWN_MODULE_AT_START, NULL, on_module, TP_SEEN_ALIVE},
    {TP_SOURCE_RUNDOWN, TP_RUNDOWN_MODULE, NULL, on_module, TP_SEEN_ALIVE},
    {TP_SOURCE_RUNDOWN, TP_RUNDOWN_BEGINS, NULL, on_rundown_mark, TP_SEEN_ALIVE},
    {TP_SOURCE_RUNDOWN, TP_RUNDOWN_ENDS, NULL, on_rundown_mark, TP_SEEN_ALIVE},
    {TP_SOURCE_EVENTPIPE, TP_PROCESS_INFO_EVENT, NULL, on_process_info, TP_SEEN_ALIVE},
    {TP_SOURCE_OWN, TP_OWN_NATIVE_MODULE, NULL, on_native_module, TP_SEEN_ALIVE},
    {TP_SOURCE_OWN, TP_OWN_THREAD_NAME, NULL, on_thread_name, TP_SEEN_ALIVE},
    {TP_SOURCE_UNIVERSAL_SYSTEM, 0, "ProcessMapping", tp_code_map_add_universal_mapping,
     TP_SEEN_ALIVE},
    {TP_SOURCE_UNIVERSAL_SYSTEM, 0, "ProcessSymbol", tp_code_map_add_universal_symbol,
     TP_SEEN_ALIVE},
};

static const struct route *route_of(const tp_schema *schema)
{
    for (const struct route *route = ROUTES; route < ROUTES + TP_COUNT_OF(ROUTES); route++)
        if (route->source == schema->source &&
            (route->name ? strcmp(route->name, schema->name) == 0 : route->id == schema->id))
            return route;
    return NULL;
}

static bool wants(void *self, const tp_schema *schema)
{
    (void)self;
    return route_of(schema) != NULL;
}

static void on_event(void *self, const tp_event *event)
{
    const struct route *route = route_of(event->schema);
    if (route)
        route->handle(self, event, route->kind);
}

static void on_end(void *self, const tp_trace *trace)
{
    (void)trace;
    tp_code_map *map = self;
    tp_code_index_sort(&map->named);
    tp_code_index_sort(&map->entries);
    tp_code_index_sort(&map->mappings);
}

tp_sink tp_code_map_sink(tp_code_map *map)
{
    return (tp_sink){
        .self = map, .wants = wants, .event = on_event, .thread_name = name_thread, .end = on_end};
}
