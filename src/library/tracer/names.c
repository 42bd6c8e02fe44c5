#include "library/tracer/names.h"

#include <stdlib.h>

#include "common/own_events.h"
#include "library/os/profiling.h"
#include "library/tracer/code.h"

/* An entry of the log is the numbers that a tp_method begins with, and then its name. */
#define LOGGED_BYTES offsetof(tp_method, scope)

void tp_names_begin(tp_stream *stream)
{
    tp_code_write_all(stream, true);
}

/* `start` 0 stands for the module itself. */
static bool is_new(tp_names *names, uint64_t module, uint64_t start)
{
    const unsigned address_bits = 48;
    uint64_t *seen = tp_map_insert(&names->named, module << address_bits ^ start);
    return seen && (*seen)++ == 0;
}

/* Writes one entry of the log: a method, or a module if its size is 0. */
static void write_entry(tp_stream *stream, const tp_method *entry)
{
    if (entry->size == 0)
        tp_code_write_module(stream, TP_BUILTIN_MODULE_RUNDOWN, entry->module, entry->name);
    else
        tp_code_write_method(stream, TP_BUILTIN_METHOD_RUNDOWN, entry);
}

static void add_entry(tp_names *names, tp_stream *stream, const tp_method *entry)
{
    write_entry(stream, entry);
    size_t name_bytes = strlen(entry->name) + 1;
    if (!tp_buffer_reserve(&names->log, LOGGED_BYTES + name_bytes))
        return;
    tp_buffer_put(&names->log, entry, LOGGED_BYTES);
    tp_buffer_put(&names->log, entry->name, name_bytes);
}

static void add_module(tp_names *names, tp_stream *stream, const tp_native_module *module)
{
    const tp_arg args[] = {tp_arg_u64(module->id),        tp_arg_u64(module->start),
                           tp_arg_u64(module->size),      tp_arg_u64(module->load_bias),
                           tp_arg_u64(TP_OWN_MODULE_ELF), tp_arg_str(module->path),
                           tp_arg_str(module->build_id)};
    tp_stream_write(stream, tp_builtin(TP_BUILTIN_NATIVE_MODULE), args);
    add_entry(names, stream, &(tp_method){.module = module->id, .name = module->path});
}

static void name_address(tp_names *names, tp_stream *stream, uint64_t address)
{
    const tp_native_module *module = tp_os_find_module(address);
    if (!module)
        return;
    if (is_new(names, module->id, 0))
        add_module(names, stream, module);
    tp_loaded_function function;
    if (tp_os_find_function(module, address, &function) && !tp_code_starts_at(function.start) &&
        is_new(names, module->id, function.start))
        add_entry(names, stream,
                  &(tp_method){.start = function.start,
                               .module = module->id,
                               .size = (uint32_t)function.size,
                               .name = function.name});
}

static void refresh(tp_names *names)
{
    uint64_t version = tp_os_modules_refresh();
    if (!names->recent || version != names->modules_version) {
        free(names->recent);
        names->recent = calloc(TP_NAMES_RECENT_ADDRESSES, sizeof *names->recent);
    }
    names->modules_version = version;
    names->may_be_stale = false;
}

void tp_names_cover(tp_names *names, tp_stream *stream, const uint64_t *frames, size_t count)
{
    if (names->may_be_stale)
        refresh(names);
    for (size_t at = 0; names->recent && at < count; at++) {
        /* A return address may lie just past the end of its function. */
        uint64_t address = frames[at] - (at > 0);
        uint64_t *recent = &names->recent[(address ^ address / TP_NAMES_RECENT_ADDRESSES) %
                                          TP_NAMES_RECENT_ADDRESSES];
        if (*recent != address) {
            *recent = address;
            name_address(names, stream, address);
        }
    }
}

void tp_names_run_down(const tp_names *names, tp_stream *stream)
{
    for (size_t at = 0; TP_OS_HAS_STACKS && at < names->log.size;) {
        tp_method entry = {.name = (const char *)names->log.bytes + at + LOGGED_BYTES};
        memcpy(&entry, names->log.bytes + at, LOGGED_BYTES);
        write_entry(stream, &entry);
        at += LOGGED_BYTES + strlen(entry.name) + 1;
    }
    tp_code_write_all(stream, false);
}

void tp_names_free(tp_names *names)
{
    free(names->recent);
    tp_map_free(&names->named);
    tp_buffer_free(&names->log);
    *names = (tp_names){0};
}
