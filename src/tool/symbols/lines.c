#include "tool/symbols/lines_private.h"

#include "common/clr_events.h"
#include "common/own_events.h"
#include "common/utf.h"
#include "tool/model/process_info.h"
#include "tool/model/runtime_events.h"
#include "tool/symbols/aot_names.h"
#include "tool/symbols/demangle.h"
#include "tool/symbols/line_tables.h"
#include "tool/symbols/my_code.h"

tp_lines *tp_lines_new(tp_code_map *code, const tp_symbol_search *search)
{
    tp_lines *lines = tp_alloc(1, sizeof *lines);
    lines->code = code;
    lines->search = (tp_symbol_search){.server = search->server,
                                       .source_link = search->source_link,
                                       .cache = search->cache,
                                       .warn = search->warn};
    TP_EACH (folder, search->folders)
        TP_PUSH(lines->search.folders, *folder);
    TP_EACH (map, search->source_maps)
        TP_PUSH(lines->search.source_maps, *map);
    lines->server.search = &lines->search;
    lines->images.server = &lines->server;
    return lines;
}

void tp_lines_next_trace(tp_lines *lines, tp_code_map *code)
{
    const tp_map_entry *entry;
    for (size_t position = 0; (entry = tp_map_next(&lines->bodies, &position));) {
        tp_managed_body *body = (tp_managed_body *)(uintptr_t)entry->value;
        tp_il_body_free(&body->map);
        free(body);
    }
    tp_map_free(&lines->bodies);
    tp_il_maps_free(&lines->maps);
    tp_history_free(&lines->tables);
    tp_history_free(&lines->hosted);
    lines->hosted = (tp_history){0};
    lines->bodies = (tp_map){0};
    lines->maps = (tp_il_maps){0};
    lines->tables = (tp_history){0};
    lines->code = code;
    lines->has_maps = false;
}

void tp_lines_free(tp_lines *lines)
{
    if (!lines)
        return;
    tp_lines_next_trace(lines, NULL);
    tp_images_free(&lines->images);
    tp_symbol_search_free(&lines->search);
    TP_VEC_FREE(lines->facts);
    tp_map_free(&lines->extents);
    tp_intern_free(&lines->optimised);
    tp_intern_free(&lines->strings);
    tp_buffer_free(&lines->scratch);
    free(lines);
}

static bool is_inlining(const tp_schema *schema)
{
    return tp_schema_is(schema, TP_SOURCE_RUNTIME, TP_RUNTIME_INLINING_SUCCEEDED);
}

static bool wants(void *self, const tp_schema *schema)
{
    (void)self;
    return tp_il_maps_wants(schema) || is_inlining(schema) ||
           tp_schema_is(schema, TP_SOURCE_EVENTPIPE, TP_PROCESS_INFO_EVENT) ||
           tp_schema_is(schema, TP_SOURCE_OWN, TP_OWN_LINE_TABLE);
}

static void on_event(void *self, const tp_event *event)
{
    tp_lines *lines = self;
    if (event->schema->source == TP_SOURCE_OWN)
        tp_line_tables_event(&lines->tables, event);
    else if (event->schema->source == TP_SOURCE_EVENTPIPE)
        lines->maps.has_placeholders |= !lines->maps.has_maps && tp_is_browser_process(event);
    else if (is_inlining(event->schema))
        tp_hosted_methods_event(lines, event);
    else
        tp_il_maps_event(&lines->maps, event);
}

static void on_loss(void *self, uint64_t capture_thread, uint64_t count, int64_t time_ns)
{
    (void)count;
    (void)time_ns;
    tp_il_maps_loss(&((tp_lines *)self)->maps, capture_thread);
}

static bool wants_inlining(void *self, const tp_schema *schema)
{
    (void)self;
    return is_inlining(schema);
}

tp_sink tp_lines_hosts_sink(tp_lines *lines)
{
    return (tp_sink){.self = lines, .wants = wants_inlining, .event = on_event};
}

tp_sink tp_lines_sink(tp_lines *lines)
{
    lines->has_maps = true;
    return (tp_sink){.self = lines, .wants = wants, .event = on_event, .loss = on_loss};
}

tp_string_facts *tp_lines_facts(tp_lines *lines, const char *text)
{
    uint32_t id = tp_intern_text(&lines->strings, text);
    TP_EXTEND(lines->facts, (size_t)id + 1);
    return &lines->facts.items[id];
}

tp_string_facts *tp_lines_function_facts(tp_lines *lines, const char *module, const char *function)
{
    tp_buffer_clear(&lines->scratch);
    tp_buffer_printf(&lines->scratch, "%s!%s", module, function);
    return tp_lines_facts(lines, tp_buffer_cstring(&lines->scratch));
}

static uint64_t pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

void tp_lines_set_line(tp_lines *lines, tp_source_frame *frame, const char *file, uint32_t line,
                       tp_line_range extent)
{
    uint32_t id = tp_intern_text(&lines->strings, file);
    frame->file = tp_intern_lookup(&lines->strings, id);
    frame->line = line;
    *tp_map_at(&lines->extents, pair(id, line)) = pair(extent.first, extent.last);
}

static const char *name_native(tp_lines *lines, const char *symbol)
{
    size_t parameters;
    char *name = tp_demangle(symbol ? symbol : "[inlined function]", &parameters);
    uint32_t id = tp_intern(&lines->strings, name, parameters);
    free(name);
    return tp_intern_lookup(&lines->strings, id);
}

static tp_line_gap resolve_native(tp_lines *lines, const tp_code *code, uint64_t address,
                                  tp_source_frame *frames, size_t *count)
{
    if (code->module->path[0] == '[') /* no file */
        return TP_GAP_NONE;
    /* DWARF gives a method without source the last line of the method before it. */
    if (code->module->is_native_aot && tp_aot_is_generated(code->name))
        return TP_GAP_NO_SOURCE;
    tp_dwarf *dwarf = tp_images_open(&lines->images, code->module)->dwarf;
    tp_dwarf_frame found[TP_MAX_INLINE_DEPTH];
    size_t depth = dwarf ? tp_dwarf_resolve(dwarf, address - code->module->load_bias, found,
                                            TP_MAX_INLINE_DEPTH)
                         : 0;
    if (depth == 0)
        return TP_GAP_NO_DWARF;
    *count = depth;
    for (size_t i = 0; i < depth; i++) {
        const tp_dwarf_frame *frame = &found[i];
        frames[i] = (tp_source_frame){0};
        if (i + 1 < depth) {
            frames[i].function = name_native(lines, frame->function);
            frames[i].module = code->module->name;
        }
        if (!frame->file || frame->line == 0)
            continue;
        bool relative = frame->file[0] != '/' && frame->folder;
        char *path = relative ? tp_format("%s/%s", frame->folder, frame->file) : NULL;
        uint32_t first = frame->first_line ? TP_MIN(frame->first_line, frame->line) : frame->line;
        tp_lines_set_line(lines, &frames[i], path ? path : frame->file, frame->line,
                          (tp_line_range){first, frame->line});
        free(path);
    }
    return frames[depth - 1].file ? TP_GAP_NONE : TP_GAP_NO_SOURCE;
}

static bool resolve_registered(tp_lines *lines, const tp_code *code, uint32_t offset,
                               tp_source_frame *frame)
{
    tp_utf16 file;
    uint32_t line = tp_line_tables_find(&lines->tables, code, offset, &file);
    if (line != 0)
        tp_lines_set_line(lines, frame, tp_utf16_cstring(&lines->scratch, file), line,
                          (tp_line_range){line, line});
    return line != 0;
}

void tp_lines_skip_system(tp_lines *lines)
{
    lines->skips_system = true;
}

size_t tp_lines_resolve(tp_lines *lines, const tp_code *code, uint64_t address,
                        const tp_frame_evidence *evidence,
                        tp_source_frame frames[TP_MAX_INLINE_DEPTH])
{
    size_t count = 1;
    frames[0] = (tp_source_frame){0};
    uint32_t offset = (uint32_t)(address - code->start);
    bool may_host = evidence && code->module->kind == TP_FUNCTION_MANAGED && tp_code_may_host(code);
    if (!lines->has_maps || (lines->skips_system && tp_module_is_system(code->module)))
        return may_host ? tp_managed_lines_add_hosted(lines, code, evidence, frames) : count;
    if (code->module->kind == TP_FUNCTION_KERNEL || resolve_registered(lines, code, offset, frames))
        return count;
    tp_line_gap gap = code->module->is_of_page ? TP_GAP_PAGE
                      : code->module->kind == TP_FUNCTION_MANAGED
                          ? tp_managed_lines_resolve(lines, code, offset, evidence, frames, &count)
                          : resolve_native(lines, code, address, frames, &count);
    if (gap != TP_GAP_NONE && code->name)
        tp_lines_function_facts(lines, code->module->name, code->name)->gap = gap;
    return may_host && count == 1 ? tp_managed_lines_add_hosted(lines, code, evidence, frames)
                                  : count;
}

static int compare_offsets(const void *a, const void *b)
{
    return TP_COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

void tp_lines_boundaries(tp_lines *lines, const tp_code *code, tp_offsets *offsets)
{
    const tp_managed_body *body = tp_managed_body_of(lines, code);
    offsets->count = 0;
    TP_PUSH(*offsets, 0);
    TP_EACH (row, body->map.plain)
        if (row->native_offset > body->offset)
            TP_PUSH(*offsets, row->native_offset - body->offset);
    TP_EACH (row, body->map.rich)
        TP_PUSH(*offsets, row->native_offset);
    TP_SORT(*offsets, compare_offsets);
}

tp_line_gap tp_lines_gap(tp_lines *lines, const char *module, const char *function)
{
    return tp_lines_function_facts(lines, module, function)->gap;
}

void tp_lines_rename(tp_lines *lines, const tp_function *from, const tp_function *to)
{
    tp_line_gap gap = tp_lines_gap(lines, from->module, from->name);
    if (gap != TP_GAP_NONE)
        tp_lines_function_facts(lines, to->module, to->name)->gap = gap;
}

static const struct {
    const char *label;
    const char *remedy;
} gaps[TP_GAP_COUNT] = {
    [TP_GAP_NONE] = {"no line", NULL},
    [TP_GAP_NO_SOURCE] = {"generated code", NULL},
    [TP_GAP_PRECOMPILED] =
        {"ReadyToRun",
         "Its map is in the compiled assembly that ran. Give that with --symbols DIR."},
    [TP_GAP_NO_MAP] = {"no IL map", "Record with `tracepipe collect`, or add keyword 0x20000 to "
                                    "Microsoft-Windows-DotNETRuntime at level 5."},
    [TP_GAP_MAP_LOST] = {"no IL map", "The trace has maps, but lacks some. If it lost events, "
                                      "record with a larger --buffersize."},
    [TP_GAP_RUNTIME_HAS_NO_MAPS] =
        {"no IL map",
         "Mono, the runtime in the browser, writes no maps, so no recording of it has lines."},
    [TP_GAP_MAP_CUT] = {"IL map cut short",
                        "The runtime stops a map at 7,000 entries. Record with --inlines."},
    [TP_GAP_NO_PDB] = {"no PDB", "Give --symbols DIR or --symbol-server URL."},
    [TP_GAP_WRONG_PDB] = {"no PDB", "The one that was found is of another build, or unreadable. "
                                    "Give the right one with --symbols DIR."},
    [TP_GAP_NO_DWARF] = {"no DWARF", "Build with -g, or give the debug files with --symbols DIR."},
    [TP_GAP_PAGE] = {"in a page", "A page's samples tell functions apart, but not their lines."},
};

const char *tp_line_gap_label(tp_line_gap gap)
{
    return gaps[gap].label;
}

const char *tp_line_gap_remedy(tp_line_gap gap)
{
    return gaps[gap].remedy;
}

tp_line_range tp_lines_extent(tp_lines *lines, const char *file, uint32_t line)
{
    uint64_t extent =
        tp_map_get(&lines->extents, pair(tp_intern_text(&lines->strings, file), line));
    return extent ? (tp_line_range){(uint32_t)(extent >> 32), (uint32_t)extent}
                  : (tp_line_range){line, line};
}

bool tp_lines_source(tp_lines *lines, const char *file, tp_source_text *source, tp_error *error)
{
    return tp_source_file_find(&lines->server, file, tp_lines_facts(lines, file)->document, source,
                               error);
}
