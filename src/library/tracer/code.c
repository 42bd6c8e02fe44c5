#include "library/tracer/code.h"

#include <stdlib.h>
#include <tracepipe/runtime.h>

#include "common/clr_events.h"
#include "library/os/os.h"
#include "library/tracer/options.h"
#include "library/tracer/perf_files.h"
#include "library/tracer/slots.h"
#include "library/tracer/write.h"

#define FIRST_MODULE_ID (UINT64_C(1) << 32) /* above those of native modules */
/* Above every address of a program, and below those that readers take for the kernel's. */
#define FIRST_INVENTED_ADDRESS \
    (sizeof(void *) == sizeof(uint64_t) ? UINT64_C(1) << 52 : UINT64_C(1) << 30)

enum {
    MAX_TEXT_BYTES = 4096, /* longer names are cut, so that their events always fit */
    LINES_PER_EVENT = 4096,
    MAX_LINES = 1 << 24,
    INVENTED_ALIGNMENT = 16
};

static tp_map methods; /* by start */
static tp_map modules; /* their paths, by id */
static uint64_t module_count;
static uint64_t invented_bytes;

static void *pointer_in(uint64_t value)
{
    return (void *)(uintptr_t)value; // NOLINT(performance-no-int-to-ptr)
}

static tp_arg text_arg(const char *text)
{
    return tp_arg_data(text, MAX_TEXT_BYTES);
}

static void emit(tp_stream *stream, tp_builtin_event event, const tp_arg *args)
{
    const tp_write_request request = {.slots = TP_EVERY_SLOT,
                                      .thread = event == TP_BUILTIN_LINE_TABLE ? TP_NO_THREAD : 0};
    if (stream)
        tp_stream_write(stream, tp_builtin(event), args);
    else
        tp_write(tp_builtin(event), args, &request);
}

void tp_code_write_module(tp_stream *stream, tp_builtin_event event, uint64_t id, const char *path)
{
    const tp_arg none = {0};
    const tp_arg args[] = {tp_arg_u64(id), tp_arg_u64(id), none, none, text_arg(path), none, none};
    emit(stream, event, args);
}

void tp_code_write_method(tp_stream *stream, tp_builtin_event event, const tp_method *method)
{
    const tp_arg none = {0};
    const tp_arg start = tp_arg_u64(method->start);
    const tp_arg args[] = {start,
                           tp_arg_u64(method->module),
                           start,
                           tp_arg_u64(method->size),
                           none,
                           tp_arg_u64(TP_METHOD_JITTED),
                           text_arg(method->scope),
                           text_arg(method->name),
                           none,
                           none};
    emit(stream, event, args);
}

static void write_lines(tp_stream *stream, const tp_method *method)
{
    for (size_t at = 0; at < method->line_count; at += LINES_PER_EVENT) {
        size_t count = TP_MIN(method->line_count - at, (size_t)LINES_PER_EVENT);
        const tp_arg args[] = {tp_arg_u64(method->start), text_arg(method->file),
                               tp_arg_data(method->offsets + at, count),
                               tp_arg_data(method->lines + at, count)};
        emit(stream, TP_BUILTIN_LINE_TABLE, args);
    }
}

const tp_method *tp_code_next_method(size_t *position)
{
    const tp_map_entry *entry = tp_map_next(&methods, position);
    return entry ? pointer_in(entry->value) : NULL;
}

void tp_code_write_all(tp_stream *stream, bool at_start)
{
    /* This lets the link drop the rest from a program that registers nothing. */
    if (module_count == 0)
        return;
    size_t position = 0;
    for (const tp_map_entry *entry; (entry = tp_map_next(&modules, &position));)
        tp_code_write_module(stream,
                             at_start ? TP_BUILTIN_MODULE_AT_START : TP_BUILTIN_MODULE_RUNDOWN,
                             entry->key, pointer_in(entry->value));
    position = 0;
    for (const tp_method *method; (method = tp_code_next_method(&position));) {
        tp_code_write_method(
            stream, at_start ? TP_BUILTIN_METHOD_AT_START : TP_BUILTIN_METHOD_RUNDOWN, method);
        if (at_start)
            write_lines(stream, method);
    }
}

bool tp_code_starts_at(uint64_t address)
{
    return tp_map_find(&methods, address) != NULL;
}

const tp_method *tp_code_find_method(uint64_t start)
{
    return pointer_in(tp_map_get(&methods, start));
}

const char *tp_code_find_module(uint64_t id)
{
    return pointer_in(tp_map_get(&modules, id));
}

static bool put(tp_map *map, uint64_t key, const void *value)
{
    uint64_t *entry = tp_map_insert(map, key);
    if (entry)
        *entry = (uintptr_t)value;
    return entry != NULL;
}

/* Removes an entry and returns it, or NULL. */
static void *take(tp_map *map, uint64_t key)
{
    void *value = pointer_in(tp_map_get(map, key));
    tp_map_remove(map, key);
    if (map->count == 0)
        tp_map_free(map);
    return value;
}

int tp_module_register(const char *path, uint64_t *module)
{
    if (!path || !module)
        return -EINVAL;
    tp_os_lock();
    uint64_t id = FIRST_MODULE_ID + module_count++;
    char *copy = strndup(path, MAX_TEXT_BYTES);
    bool is_added = copy && put(&modules, id, copy);
    if (!is_added)
        free(copy);
    tp_os_unlock();
    if (!is_added)
        return -ENOMEM;
    *module = id;
    tp_code_write_module(NULL, TP_BUILTIN_MODULE_LOAD, id, path);
    return 0;
}

/* Writes a method's events without the lock, since a blocking session may make them wait; then
 * drops a reference to it. */
static void announce_and_release(tp_method *method, tp_builtin_event event)
{
    if (tp_event_enabled(tp_builtin(event))) {
        tp_os_unlock();
        tp_code_write_method(NULL, event, method);
        if (event == TP_BUILTIN_METHOD_LOAD)
            write_lines(NULL, method);
        tp_os_lock();
    }
    if (--method->references == 0)
        free(method);
}

static bool remove_method(uint64_t start)
{
    tp_method *method = take(&methods, start);
    if (method)
        announce_and_release(method, TP_BUILTIN_METHOD_UNLOAD);
    return method != NULL;
}

/* A removal may move entries past the iterator, so this goes round until it finds none. */
static void remove_methods_of(uint64_t module)
{
    for (bool removed_any = true; removed_any;) {
        removed_any = false;
        size_t position = 0;
        for (const tp_method *method; (method = tp_code_next_method(&position));) {
            if (method->module == module)
                removed_any = remove_method(method->start);
        }
    }
}

int tp_module_unregister(uint64_t module)
{
    tp_os_lock();
    char *path = take(&modules, module);
    int error = path ? 0 : -ENOENT;
    if (path) {
        remove_methods_of(module);
        tp_os_unlock();
        tp_code_write_module(NULL, TP_BUILTIN_MODULE_UNLOAD, module, path);
        tp_os_lock();
        free(path);
    }
    tp_os_unlock();
    return error;
}

static bool is_valid(const tp_method_options *options)
{
    if (!options->name || options->code_bytes == 0 || options->code_bytes > INT32_MAX ||
        options->line_count > MAX_LINES ||
        (options->line_count > 0 && !(options->lines && options->file)))
        return false;
    for (size_t at = 0; at < options->line_count; at++) {
        uint32_t offset = options->lines[at].offset;
        if (offset >= options->code_bytes || (at > 0 && offset < options->lines[at - 1].offset))
            return false;
    }
    return true;
}

static size_t text_length(const char *text)
{
    return text ? tp_text_length(text, MAX_TEXT_BYTES) : 0;
}

/* The memory is zeroed, which terminates the copy. */
static const char *keep_text(char **at, const char *text)
{
    char *kept = *at;
    if (text)
        memcpy(kept, text, text_length(text));
    *at += text_length(text) + 1;
    return kept;
}

static tp_method *copy_method(const tp_method_options *options)
{
    size_t count = options->line_count;
    size_t text_bytes = text_length(options->scope) + text_length(options->name) +
                        text_length(options->file) + sizeof "\0\0";
    tp_method *method = calloc(1, sizeof *method + count * sizeof(tp_source_line) + text_bytes);
    if (!method)
        return NULL;
    uint32_t *offsets = (uint32_t *)(method + 1);
    uint32_t *lines = offsets + count;
    char *text = (char *)(lines + count);
    for (size_t at = 0; at < count; at++) {
        offsets[at] = options->lines[at].offset;
        lines[at] = options->lines[at].line;
    }
    *method = (tp_method){.module = options->module,
                          .size = (uint32_t)options->code_bytes,
                          .code = options->code,
                          .offsets = offsets,
                          .lines = lines,
                          .line_count = count};
    method->scope = keep_text(&text, options->scope);
    method->name = keep_text(&text, options->name);
    method->file = keep_text(&text, options->file);
    return method;
}

static int add_method(const tp_method_options *options, uint64_t *address)
{
    if (!tp_map_find(&modules, options->module))
        return -ENOENT;
    uint64_t start =
        options->code ? (uintptr_t)options->code : FIRST_INVENTED_ADDRESS + invented_bytes;
    if (tp_code_starts_at(start))
        return -EEXIST;
    if (!options->code && invented_bytes + options->code_bytes >= FIRST_INVENTED_ADDRESS)
        return -ENOSPC;
    tp_method *method = copy_method(options);
    if (!method || !put(&methods, start, method)) {
        free(method);
        return -ENOMEM;
    }
    if (!options->code)
        invented_bytes += (method->size / INVENTED_ALIGNMENT + 1) * (uint64_t)INVENTED_ALIGNMENT;
    *address = method->start = start;
    method->references = 2; /* the registry's and the announcement's */
    tp_perf_files_add(method);
    announce_and_release(method, TP_BUILTIN_METHOD_LOAD);
    return 0;
}

int tp_method_register(const tp_method_options *options, uint64_t *address)
{
    tp_method_options known;
    int error = tp_options_read(&known, sizeof known, options);
    if (error || !address || !is_valid(&known))
        return error ? error : -EINVAL;
    tp_os_lock();
    error = add_method(&known, address);
    tp_os_unlock();
    return error;
}

int tp_method_unregister(uint64_t address)
{
    tp_os_lock();
    bool was_known = remove_method(address);
    tp_os_unlock();
    return was_known ? 0 : -ENOENT;
}
