#include "tool/record/sampler/managed_names.h"

#include "common/clr_events.h"
#include "common/utf.h"
#include "tool/base/text.h"
#include "tool/record/sampler/native_symbols.h"
#include "tool/record/sampler/ready_to_run.h"
#include "tool/symbols/assembly_set.h"
#include "tool/symbols/bundle.h"

/* Apart from the ids of the runtime's modules and of mappings. */
#define STUB_MODULE_ID (UINT64_C(3) << 61)

typedef struct {
    uint64_t start;
    uint64_t end;
    /* The event, if only a rundown has told of this code and it has not been unloaded since. */
    tp_cursor rundown;
    uint32_t version;
} known_code;

typedef struct {
    uint64_t address;
    int64_t time_ns;
    uint64_t file; /* its index + 1, or 0 in generated code */
} sampled_address;

typedef struct {
    uint64_t id;
    const char *name; /* of its file, without folders */
} known_module;

struct tp_managed_names {
    tp_arena arena;
    TP_VEC(known_code) code;
    tp_map code_by_start;      /* to an index + 1 */
    TP_VEC(tp_cursor) entries; /* the payloads of ReadyToRun entry events */
    tp_map entries_by_address; /* to an index + 1 */
    TP_VEC(known_module) modules;
    tp_assembly_set assemblies;
    TP_VEC(tp_mapping) files;
    tp_map files_by_start; /* to an index + 1 */
    TP_VEC(sampled_address) sampled;
    bool knows_old_code; /* of all that was there when the events began */
    bool skips_rundown;
    int64_t doubt_ns;
};

tp_managed_names *tp_managed_names_new(bool from_start)
{
    tp_managed_names *names = tp_alloc(1, sizeof *names);
    names->knows_old_code = from_start;
    names->doubt_ns = INT64_MAX;
    return names;
}

void tp_managed_names_skip_rundown(tp_managed_names *names)
{
    names->skips_rundown = true;
}

void tp_managed_names_free(tp_managed_names *names)
{
    tp_arena_free(&names->arena);
    TP_VEC_FREE(names->code);
    TP_VEC_FREE(names->entries);
    TP_VEC_FREE(names->modules);
    tp_assembly_set_free(&names->assemblies);
    TP_VEC_FREE(names->files);
    TP_VEC_FREE(names->sampled);
    tp_map_free(&names->code_by_start);
    tp_map_free(&names->entries_by_address);
    tp_map_free(&names->files_by_start);
    free(names);
}

static bool tells_of_method(const tp_schema *schema)
{
    return tp_schema_is(schema, TP_SOURCE_RUNTIME, TP_RUNTIME_METHOD_LOAD) ||
           tp_schema_is(schema, TP_SOURCE_RUNTIME, TP_RUNTIME_METHOD_UNLOAD) ||
           tp_schema_is(schema, TP_SOURCE_RUNDOWN, TP_RUNDOWN_METHOD);
}

static bool tells_of_module(const tp_schema *schema)
{
    return tp_schema_is(schema, TP_SOURCE_RUNTIME, TP_RUNTIME_MODULE_LOAD) ||
           tp_schema_is(schema, TP_SOURCE_RUNDOWN, TP_RUNDOWN_MODULE);
}

bool tp_managed_names_want(const tp_schema *schema)
{
    return tells_of_method(schema) || tells_of_module(schema) ||
           tp_schema_is(schema, TP_SOURCE_RUNTIME, TP_RUNTIME_R2R_ENTRY);
}

static tp_cursor keep_payload(tp_managed_names *names, const tp_event *event)
{
    return tp_cursor_over(tp_arena_copy(&names->arena, event->payload, event->payload_bytes),
                          event->payload_bytes);
}

static void add_method(tp_managed_names *names, const tp_event *event)
{
    tp_cursor payload = tp_event_payload(event);
    tp_cursor_skip(&payload, 2 * sizeof(uint64_t)); /* method and module */
    known_code code = {.start = tp_cursor_u64(&payload)};
    code.end = code.start + tp_cursor_u32(&payload);
    if (payload.failed)
        return;
    uint64_t *index = tp_map_at(&names->code_by_start, code.start);
    if (event->schema->source == TP_SOURCE_RUNDOWN) {
        names->knows_old_code = true;
        if (*index && names->code.items[*index - 1].end >= code.end)
            return;
        if (!names->skips_rundown)
            code.rundown = keep_payload(names, event);
        code.version = event->schema->version;
    }
    if (*index == 0) {
        TP_PUSH(names->code, code);
        *index = names->code.count;
        return;
    }
    known_code *old = &names->code.items[*index - 1];
    code.end = TP_MAX(code.end, old->end);
    *old = code;
}

static void add_module(tp_managed_names *names, tp_cursor payload)
{
    uint64_t id = tp_cursor_u64(&payload);
    tp_cursor_skip(&payload, sizeof(uint64_t) + 2 * sizeof(uint32_t)); /* assembly and flags */
    const char *path = tp_arena_utf16(&names->arena, tp_cursor_utf16z(&payload));
    TP_PUSH(names->modules, (known_module){id, tp_path_base(path)});
    tp_assembly_set_add(&names->assemblies, path);
}

static void add_entry(tp_managed_names *names, const tp_event *event)
{
    tp_cursor payload = tp_event_payload(event);
    tp_cursor_skip(&payload, sizeof(uint64_t)); /* method */
    for (int text = 0; text < 3; text++)        /* type, name and signature */
        (void)tp_cursor_utf16z(&payload);
    uint64_t address = tp_cursor_u64(&payload);
    if (payload.failed)
        return;
    tp_cursor kept = keep_payload(names, event);
    TP_PUSH(names->entries, kept);
    *tp_map_at(&names->entries_by_address, address) = names->entries.count;
}

void tp_managed_names_event(tp_managed_names *names, const tp_event *event)
{
    if (tells_of_method(event->schema))
        add_method(names, event);
    else if (tells_of_module(event->schema))
        add_module(names, tp_event_payload(event));
    else if (tp_managed_names_want(event->schema))
        add_entry(names, event);
}

void tp_managed_names_doubt(tp_managed_names *names, int64_t from_ns)
{
    names->doubt_ns = TP_MIN(names->doubt_ns, from_ns);
}

void tp_managed_names_sampled(tp_managed_names *names, uint64_t address, int64_t time_ns,
                              const tp_mapping *file)
{
    sampled_address sampled = {address, time_ns, 0};
    if (file) {
        uint64_t *index = tp_map_at(&names->files_by_start, file->start);
        if (*index == 0 || names->files.items[*index - 1].path != file->path) {
            TP_PUSH(names->files, *file);
            *index = names->files.count;
        }
        sampled.file = *index;
    }
    TP_PUSH(names->sampled, sampled);
}

/* The state of one pass over the sampled addresses, in rising order. */
typedef struct {
    tp_managed_names *names;
    tp_own_stream *stream;
    tp_arena arena;
    bool stub_module_written;
    uint64_t named_until;

    uint64_t file; /* the one that is open, as sampled_address numbers them */
    tp_mapped_file mapped;
    bool has_assembly;
    tp_assembly assembly;
    tp_precompiled precompiled; /* read when it is first needed */
    uint64_t image_address; /* at which the assembly's first byte would be, were it all mapped */
    uint64_t module_id;     /* 0 for a composite image */
} naming;

static void write_stub(naming *pass, uint64_t address, const char *name)
{
    if (!pass->stub_module_written)
        tp_own_rundown_module(pass->stream, STUB_MODULE_ID, TP_GENERATED_CODE_PATH);
    pass->stub_module_written = true;
    tp_own_rundown_method(pass->stream, &(tp_own_method){.id = address,
                                                         .module_id = STUB_MODULE_ID,
                                                         .start = address,
                                                         .size = 1,
                                                         .flags = TP_METHOD_HELPER,
                                                         .name = name});
}

/* Where a module lies in the mapped file, if it does: a single-file app holds many. */
static tp_cursor module_bytes(const known_module *module, const tp_mapping *mapping, tp_cursor file,
                              const tp_bundle *bundle)
{
    tp_cursor none = tp_cursor_over(NULL, 0);
    if (!bundle)
        return strcmp(module->name, tp_path_base(mapping->path)) == 0 ? file : none;
    tp_buffer inflated = {0};
    tp_cursor contents;
    bool stored = tp_bundle_find(bundle, module->name, &inflated, &contents) == TP_BUNDLE_FOUND &&
                  inflated.size == 0;
    tp_buffer_free(&inflated);
    /* The mapping is rounded to pages, so its middle is the surest to be in its assembly. */
    uint64_t middle = mapping->file_offset + (mapping->end - mapping->start) / 2;
    return stored && middle - (uint64_t)(contents.at - file.at) < tp_cursor_left(&contents)
               ? contents
               : none;
}

static void take_image(naming *pass, const tp_mapping *mapping, tp_cursor bytes)
{
    pass->has_assembly = true;
    pass->image_address =
        mapping->start - mapping->file_offset + (uint64_t)(bytes.at - pass->mapped.bytes);
}

/* A method of a composite image belongs to the assembly that defines it. */
static uint64_t module_defining(const naming *pass, const tp_metadata *metadata)
{
    const char *name = tp_metadata_string(metadata, tp_token(TP_MD_MODULE, 1), TP_MD_MODULE_NAME);
    TP_EACH (module, pass->names->modules)
        if (strcmp(module->name, name) == 0)
            return module->id;
    return 0;
}

static void close_file(naming *pass)
{
    if (pass->mapped.bytes)
        tp_file_unmap(&pass->mapped);
    pass->mapped = (tp_mapped_file){0};
    pass->has_assembly = false;
    tp_precompiled_close(&pass->precompiled);
    pass->precompiled = (tp_precompiled){0};
}

static void open_file(naming *pass, uint64_t index)
{
    close_file(pass);
    pass->file = index;
    const tp_mapping *mapping = &pass->names->files.items[index - 1];
    if (!tp_native_map_file(pass->stream->pid, mapping, &pass->mapped))
        return;
    tp_cursor file = tp_cursor_over(pass->mapped.bytes, pass->mapped.size);
    tp_bundle bundle;
    /* Telling a bundle takes a search through the file. */
    bool bundled = !tp_text_ends_with(mapping->path, ".dll") && tp_bundle_open(&bundle, file);
    TP_EACH (module, pass->names->modules) {
        tp_cursor bytes = module_bytes(module, mapping, file, bundled ? &bundle : NULL);
        tp_error ignored;
        if (tp_cursor_left(&bytes) == 0 ||
            !tp_assembly_open(&pass->assembly, bytes, module->name, &ignored))
            continue;
        take_image(pass, mapping, bytes);
        pass->module_id = module->id;
        return;
    }
    pass->module_id = 0;
    if (tp_assembly_open_composite(&pass->assembly, file))
        take_image(pass, mapping, file);
}

static void write_entry(naming *pass, tp_cursor entry, uint64_t start, uint64_t end)
{
    tp_arena *arena = &pass->arena;
    tp_own_method method = {.module_id = pass->module_id, .start = start, .size = end - start};
    method.id = tp_cursor_u64(&entry);
    method.type = tp_arena_utf16(arena, tp_cursor_utf16z(&entry));
    method.name = tp_arena_utf16(arena, tp_cursor_utf16z(&entry));
    method.signature = tp_arena_utf16(arena, tp_cursor_utf16z(&entry));
    tp_own_rundown_method(pass->stream, &method);
    pass->named_until = end;
}

static void write_from_image(naming *pass, uint32_t row, uint64_t start, uint64_t end)
{
    if (!pass->precompiled.assembly)
        tp_precompiled_open(&pass->precompiled, &pass->assembly);
    tp_assembly_source source = tp_assembly_set_source(&pass->names->assemblies);
    tp_method_text text = {0};
    if (tp_precompiled_describe(&pass->precompiled, row, &source, &text)) {
        tp_own_rundown_method(
            pass->stream,
            &(tp_own_method){.id = start,
                             .module_id = pass->module_id ? pass->module_id
                                                          : module_defining(pass, text.module),
                             .start = start,
                             .size = end - start,
                             .type = tp_buffer_cstring(&text.type),
                             .name = text.name,
                             .signature = tp_buffer_cstring(&text.signature)});
        pass->named_until = end;
    }
    tp_buffer_free(&text.type);
    tp_buffer_free(&text.signature);
}

static void name_precompiled(naming *pass, const sampled_address *sampled)
{
    if (pass->file != sampled->file)
        open_file(pass, sampled->file);
    if (!pass->has_assembly)
        return;
    tp_file_range range = {0};
    tp_ready_to_run_part part =
        tp_ready_to_run_find(&pass->assembly, sampled->address - pass->image_address, &range);
    if (part == TP_READY_TO_RUN_STUB)
        write_stub(pass, sampled->address, "[ReadyToRun stub]");
    tp_file_range owner = range;
    while (part == TP_READY_TO_RUN_HANDLER)
        part = tp_ready_to_run_find(&pass->assembly, owner.start - 1, &owner);
    if (part != TP_READY_TO_RUN_FUNCTION)
        return;
    uint64_t entry =
        tp_map_get(&pass->names->entries_by_address, pass->image_address + owner.start);
    uint64_t start = pass->image_address + range.start;
    uint64_t end = pass->image_address + range.end;
    if (entry && pass->module_id)
        write_entry(pass, pass->names->entries.items[entry - 1], start, end);
    else
        write_from_image(pass, owner.row, start, end);
}

static int compare_code(const void *a, const void *b)
{
    return TP_COMPARE(((const known_code *)a)->start, ((const known_code *)b)->start);
}

static int compare_sampled(const void *a, const void *b)
{
    return TP_COMPARE(((const sampled_address *)a)->address, ((const sampled_address *)b)->address);
}

void tp_managed_names_write(tp_managed_names *names, tp_own_stream *stream, int64_t heard_until_ns)
{
    TP_SORT(names->code, compare_code);
    for (size_t i = 0; i < names->code.count; i++)
        *tp_map_at(&names->code_by_start, names->code.items[i].start) = i + 1;
    TP_SORT(names->sampled, compare_sampled);
    /* Generated code that is no method is a stub, provided that we have heard of every method. */
    bool knows_all = names->knows_old_code && names->code.count > 0;
    naming pass = {.names = names, .stream = stream};
    size_t next = 0;
    TP_EACH (sampled, names->sampled) {
        for (; next < names->code.count && names->code.items[next].start <= sampled->address;
             next++) {
            const known_code *code = &names->code.items[next];
            if (code->end > sampled->address && code->rundown.at)
                tp_own_rundown_copy(stream, code->version, code->rundown);
            pass.named_until = TP_MAX(pass.named_until, code->end);
        }
        if (sampled->address < pass.named_until)
            continue;
        pass.named_until = sampled->address + 1;
        if (sampled->file)
            name_precompiled(&pass, sampled);
        else if (knows_all && sampled->time_ns < TP_MIN(names->doubt_ns, heard_until_ns))
            write_stub(&pass, sampled->address, "[runtime stub]");
    }
    close_file(&pass);
    tp_arena_free(&pass.arena);
    names->sampled.count = 0;
}
