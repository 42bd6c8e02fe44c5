/* The mappings and symbols of Universal.System, which `dotnet-trace collect-linux` writes. */
#include "tool/symbols/code_map_private.h"

#include "common/clr_events.h"
#include "tool/base/text.h"

/* Ids of mappings, symbols and assemblies are small numbers, kept apart here from the runtime's. */
static const uint64_t UNIVERSAL_BIT = UINT64_C(1) << 63;
static const uint64_t ASSEMBLY_BIT = UINT64_C(1) << 62;
static const uint64_t KERNEL_START = UINT64_C(0xFFFF000000000000);

/* One of the processes that share a mapping's id, and so its symbols. */
typedef struct mapping_user {
    uint32_t pid;
    const struct mapping_user *next;
} mapping_user;

static const char *keep_text(tp_code_map *map, const void *text, size_t length)
{
    return tp_intern_lookup(&map->strings, tp_intern(&map->strings, text, length));
}

static const char *take_sized_text(tp_code_map *map, tp_cursor *payload)
{
    tp_cursor text = tp_cursor_split(payload, tp_cursor_u16(payload));
    return keep_text(map, text.at, tp_cursor_left(&text));
}

static const mapping_user *users_of(const tp_code_map *map, uint64_t mapping_id)
{
    return (const mapping_user *)(uintptr_t)tp_map_get(&map->mapping_users, mapping_id);
}

void tp_code_map_add_universal_mapping(tp_code_map *map, const tp_event *event,
                                       tp_sighting_kind kind)
{
    tp_cursor payload = tp_event_payload(event);
    uint64_t mapping_id = tp_cursor_varint(&payload) | UNIVERSAL_BIT;
    tp_code code = {.pid = event->pid, .arguments = "", .start = tp_cursor_varint(&payload)};
    uint64_t end = tp_cursor_varint(&payload);
    uint64_t file_offset = tp_cursor_varint(&payload);
    const char *path = take_sized_text(map, &payload);
    if (payload.failed || end < code.start)
        return;
    if (!tp_code_map_module(map, event->pid, mapping_id)) {
        mapping_user user = {event->pid, users_of(map, mapping_id)};
        *tp_map_at(&map->mapping_users, mapping_id) =
            (uintptr_t)tp_arena_copy(&map->arena, &user, sizeof user);
    }
    tp_module *module = tp_code_map_name_module(map, event->pid, mapping_id, path);
    bool is_managed = tp_text_ends_with(path, ".dll") || strstr(path, "doublemapper");
    module->kind = is_managed                   ? TP_FUNCTION_MANAGED
                   : code.start >= KERNEL_START ? TP_FUNCTION_KERNEL
                                                : TP_FUNCTION_NATIVE;
    module->load_bias = code.start - file_offset;
    code.size = end - code.start;
    code.module = module;
    tp_code_map_add(map, &map->mappings, code, kind, event->time_ns);
}

/* Finds " [Assembly] " in a symbol. A type's "[Assembly]Name" has no space after it. */
static const char *find_assembly(const char *symbol, size_t *length)
{
    for (const char *at = symbol; (at = strstr(at, " ["));) {
        at += strlen(" [");
        *length = strcspn(at, "[]");
        if (tp_text_starts_with(at + *length, "] "))
            return at;
    }
    return NULL;
}

/* Takes apart a name such as "void [Shop] Shop.Cart::Add(int32)[Optimized]", and returns the
 * assembly. Leaves any other as it is, and returns NULL. */
static const char *split_managed_name(tp_code_map *map, tp_code *code)
{
    size_t assembly_length;
    const char *assembly = find_assembly(code->name, &assembly_length);
    if (!assembly)
        return NULL;
    const char *type = assembly + assembly_length + strlen("] ");
    const char *type_end = strstr(type, "::");
    const char *arguments = type_end ? strchr(type_end, '(') : NULL;
    const char *arguments_end = arguments ? strrchr(arguments, ')') : NULL;
    if (!arguments_end)
        return NULL;
    const char *method = type_end + strlen("::");
    code->flags = strstr(arguments_end, "[PreJIT]") ? 0 : TP_METHOD_JITTED;
    tp_buffer_clear(&map->scratch);
    tp_buffer_printf(&map->scratch, "%.*s.%.*s", (int)(type_end - type), type,
                     (int)(arguments - method), method);
    code->name = tp_intern_string(&map->strings, tp_buffer_cstring(&map->scratch));
    code->arguments = keep_text(map, arguments, (size_t)(arguments_end + 1 - arguments));
    return keep_text(map, assembly, assembly_length);
}

static const tp_module *assembly_module(tp_code_map *map, uint32_t pid, const char *name)
{
    uint64_t id = tp_intern_text(&map->strings, name) | UNIVERSAL_BIT | ASSEMBLY_BIT;
    tp_module *module = tp_code_map_touch_module(map, pid, id);
    module->name = name;
    module->kind = TP_FUNCTION_MANAGED;
    return module;
}

void tp_code_map_add_universal_symbol(tp_code_map *map, const tp_event *event,
                                      tp_sighting_kind kind)
{
    tp_cursor payload = tp_event_payload(event);
    tp_code code = {.method_id = tp_cursor_varint(&payload) | UNIVERSAL_BIT, .arguments = ""};
    uint64_t mapping_id = tp_cursor_varint(&payload) | UNIVERSAL_BIT;
    code.start = tp_cursor_varint(&payload);
    uint64_t last = tp_cursor_varint(&payload);
    code.name = take_sized_text(map, &payload);
    /* Without root, /proc/kallsyms shows zeros, which give a symbol the whole address space. */
    if (payload.failed || last < code.start || last - code.start >= INT64_MAX)
        return;
    code.size = last - code.start + 1;
    const char *assembly = split_managed_name(map, &code);

    const mapping_user writer = {.pid = event->pid};
    const mapping_user *users = users_of(map, mapping_id);
    for (const mapping_user *user = users ? users : &writer; user; user = user->next) {
        code.pid = user->pid;
        code.module = assembly ? assembly_module(map, user->pid, assembly)
                               : tp_code_map_touch_module(map, user->pid, mapping_id);
        tp_code_map_add(map, &map->named, code, kind, event->time_ns);
    }
}
