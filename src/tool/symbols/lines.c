#include "tool/symbols/lines.h"

#include "common/clr_events.h"
#include "common/own_events.h"
#include "common/utf.h"
#include "tool/symbols/demangle.h"
#include "tool/symbols/il_maps.h"
#include "tool/symbols/images.h"
#include "tool/symbols/line_tables.h"
#include "tool/symbols/source_file.h"

/* What is known of a string in `strings`. */
typedef struct note {
    tp_document document; /* if it is a file */
    tp_line_gap gap;      /* if it is a module and a function */
} note;

struct tp_lines {
    tp_symbol_search search;
    tp_symbol_server server;
    tp_images images;

    /* Of the trace at hand. */
    tp_code_map *code;
    tp_il_maps maps;
    tp_history tables;
    TP_VEC(tp_il_body) bodies;
    tp_map body_numbers; /* from a tp_code's address to an index there, plus 1 */

    tp_intern_table strings;
    TP_VEC(note) notes; /* by string */
    tp_map extents;     /* from a file's string and a line to the function's first and last */
    tp_buffer scratch;
};

tp_lines *tp_lines_new(tp_code_map *code, const tp_symbol_search *search)
{
    tp_lines *lines = tp_alloc(1, sizeof *lines);
    lines->code = code;
    lines->search = (tp_symbol_search){.server = search->server, .cache = search->cache};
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
    TP_EACH (body, lines->bodies)
        tp_il_body_free(body);
    TP_VEC_FREE(lines->bodies);
    tp_map_free(&lines->body_numbers);
    tp_il_maps_free(&lines->maps);
    tp_history_free(&lines->tables);
    lines->body_numbers = (tp_map){0};
    lines->maps = (tp_il_maps){0};
    lines->tables = (tp_history){0};
    lines->code = code;
}

void tp_lines_free(tp_lines *lines)
{
    if (!lines)
        return;
    tp_lines_next_trace(lines, NULL);
    tp_images_free(&lines->images);
    tp_symbol_search_free(&lines->search);
    TP_VEC_FREE(lines->notes);
    tp_map_free(&lines->extents);
    tp_intern_free(&lines->strings);
    tp_buffer_free(&lines->scratch);
    free(lines);
}

static bool wants(void *self, const tp_schema *schema)
{
    (void)self;
    return tp_il_maps_wants(schema) || tp_schema_is(schema, TP_SOURCE_OWN, TP_OWN_LINE_TABLE);
}

static void on_event(void *self, const tp_event *event)
{
    tp_lines *lines = self;
    if (event->schema->source == TP_SOURCE_OWN)
        tp_line_tables_event(&lines->tables, event);
    else
        tp_il_maps_event(&lines->maps, event);
}

static void on_loss(void *self, uint64_t capture_thread, uint64_t count, int64_t time_ns)
{
    (void)count;
    (void)time_ns;
    tp_il_maps_loss(&((tp_lines *)self)->maps, capture_thread);
}

tp_sink tp_lines_sink(tp_lines *lines)
{
    return (tp_sink){.self = lines, .wants = wants, .event = on_event, .loss = on_loss};
}

static note *note_of(tp_lines *lines, const char *text)
{
    uint32_t id = tp_intern_text(&lines->strings, text);
    TP_EXTEND(lines->notes, (size_t)id + 1);
    return &lines->notes.items[id];
}

static note *note_of_function(tp_lines *lines, const char *module, const char *function)
{
    tp_buffer_clear(&lines->scratch);
    tp_buffer_printf(&lines->scratch, "%s!%s", module, function);
    return note_of(lines, tp_buffer_cstring(&lines->scratch));
}

static uint64_t pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

static void set_line(tp_lines *lines, tp_source_frame *frame, const char *file, uint32_t line,
                     tp_line_range extent)
{
    uint32_t id = tp_intern_text(&lines->strings, file);
    frame->file = tp_intern_lookup(&lines->strings, id);
    frame->line = line;
    *tp_map_at(&lines->extents, pair(id, line)) = pair(extent.first, extent.last);
}

static const tp_il_body *body_of(tp_lines *lines, const tp_code *code)
{
    uint64_t *number = tp_map_at(&lines->body_numbers, (uintptr_t)code);
    if (*number == 0) {
        tp_il_body body;
        tp_il_maps_find(&lines->maps, code, &body);
        TP_PUSH(lines->bodies, body);
        *number = lines->bodies.count;
    }
    return &lines->bodies.items[*number - 1];
}

static tp_line_range extent_of(const tp_sequence_points *points, const tp_sequence_point *inside)
{
    tp_line_range extent = {inside->line, inside->end_line};
    TP_EACH (point, *points) {
        if (point->line != 0 && point->document == inside->document) {
            extent.first = TP_MIN(extent.first, point->line);
            extent.last = TP_MAX(extent.last, point->end_line);
        }
    }
    return extent;
}

static tp_line_gap find_il_line(tp_lines *lines, const tp_module *module, uint32_t method,
                                int32_t il_offset, tp_source_frame *frame)
{
    if (tp_token_table(method) != TP_MD_METHOD_DEF || tp_token_row(method) == 0)
        return TP_GAP_NO_SOURCE;
    tp_image *image = tp_images_open(&lines->images, module);
    const tp_metadata *pdb = tp_pdb_of(image);
    if (!pdb)
        return TP_GAP_NO_PDB;
    const tp_sequence_points *points = tp_image_points(image, method);
    const tp_sequence_point *point =
        il_offset == TP_IL_UNKNOWN ? NULL : tp_pdb_point_at(points, (uint32_t)il_offset);
    if (!point)
        return TP_GAP_NO_SOURCE;
    if (!tp_pdb_document_path(pdb, point->document, &lines->scratch)) {
        tp_image_warn_of_damage(image, method);
        return TP_GAP_NO_PDB;
    }
    set_line(lines, frame, tp_buffer_cstring(&lines->scratch), point->line,
             extent_of(points, point));
    note_of(lines, frame->file)->document = (tp_document){pdb, point->document};
    return TP_GAP_NONE;
}

/* Without its assembly, an inlined method has a name only if it was also compiled by itself. */
static const char *name_inlinee(tp_lines *lines, const tp_module *module, const tp_code *compiled,
                                uint32_t token)
{
    if (compiled && compiled->name)
        return compiled->name;
    const tp_assembly *assembly = tp_assembly_of(tp_images_open(&lines->images, module));
    tp_buffer_clear(&lines->scratch);
    if (assembly && tp_metadata_has(&assembly->metadata, token))
        tp_metadata_method_name(&assembly->metadata, token, &lines->scratch);
    else
        tp_buffer_printf(&lines->scratch, "[inlined method 0x%08x]", token);
    return tp_intern_string(&lines->strings, tp_buffer_cstring(&lines->scratch));
}

/* False if the trace does not say which method it is, so that its caller must stand for it. */
static bool resolve_inlinee(tp_lines *lines, const tp_code *code, tp_inline_node node,
                            int32_t il_offset, tp_source_frame *frame)
{
    const tp_code *compiled = tp_code_map_method(lines->code, code->pid, node.method_id);
    const tp_module *module = tp_code_map_module(lines->code, code->pid, node.module_id);
    if (node.token == 0 || !module)
        return false;
    if (compiled && (compiled->module != module || compiled->token != node.token))
        compiled = NULL; /* its id was reused */
    *frame = (tp_source_frame){.function = name_inlinee(lines, module, compiled, node.token),
                               .module = module->name};
    tp_line_gap gap = find_il_line(lines, module, node.token, il_offset, frame);
    if (gap != TP_GAP_NONE)
        note_of_function(lines, frame->module, frame->function)->gap = gap;
    return true;
}

/* These two fill `frames` and set `*count`, and say why the last frame has no line. */
static tp_line_gap resolve_managed(tp_lines *lines, const tp_code *code, uint32_t offset,
                                   tp_source_frame *frames, size_t *count)
{
    if (code->flags & (TP_METHOD_DYNAMIC | TP_METHOD_HELPER))
        return TP_GAP_NO_SOURCE;
    if (!(code->flags & TP_METHOD_JITTED)) /* the OS sampler names these without a token */
        return TP_GAP_PRECOMPILED;
    if (code->token == 0)
        return TP_GAP_NO_SOURCE;
    const tp_il_body *body = body_of(lines, code);
    if (body->plain.count == 0 && body->rich.count == 0)
        return TP_GAP_NO_MAP;

    tp_il_position positions[TP_MAX_INLINE_DEPTH];
    size_t inlined = tp_il_body_positions(body, offset, positions, TP_MAX_INLINE_DEPTH) - 1;
    size_t named = 0;
    for (size_t i = 0; i < inlined; i++)
        named += resolve_inlinee(lines, code, body->nodes.items[positions[i].node],
                                 positions[i].il_offset, &frames[named]);
    *count = named + 1;
    frames[named] = (tp_source_frame){0};
    int32_t il_offset = positions[inlined].il_offset;
    if (il_offset == TP_IL_UNKNOWN && offset >= body->plain_end)
        return TP_GAP_MAP_CUT;
    return find_il_line(lines, code->module, code->token, il_offset, &frames[named]);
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
        set_line(lines, &frames[i], path ? path : frame->file, frame->line,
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
        set_line(lines, frame, tp_utf16_cstring(&lines->scratch, file), line,
                 (tp_line_range){line, line});
    return line != 0;
}

size_t tp_lines_resolve(tp_lines *lines, const tp_code *code, uint64_t address,
                        tp_source_frame frames[TP_MAX_INLINE_DEPTH])
{
    size_t count = 1;
    frames[0] = (tp_source_frame){0};
    uint32_t offset = (uint32_t)(address - code->start);
    if (code->module->kind == TP_FUNCTION_KERNEL || resolve_registered(lines, code, offset, frames))
        return count;
    tp_line_gap gap = code->module->kind == TP_FUNCTION_MANAGED
                          ? resolve_managed(lines, code, offset, frames, &count)
                          : resolve_native(lines, code, address, frames, &count);
    if (gap != TP_GAP_NONE && code->name)
        note_of_function(lines, code->module->name, code->name)->gap = gap;
    return count;
}

static int compare_offsets(const void *a, const void *b)
{
    return TP_COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

void tp_lines_boundaries(tp_lines *lines, const tp_code *code, tp_offsets *offsets)
{
    const tp_il_body *body = body_of(lines, code);
    offsets->count = 0;
    TP_PUSH(*offsets, 0);
    TP_EACH (row, body->plain)
        TP_PUSH(*offsets, row->native_offset);
    TP_EACH (row, body->rich)
        TP_PUSH(*offsets, row->native_offset);
    TP_SORT(*offsets, compare_offsets);
}

tp_line_gap tp_lines_gap(tp_lines *lines, const char *module, const char *function)
{
    return note_of_function(lines, module, function)->gap;
}

static const struct {
    const char *label;
    const char *remedy;
} gaps[TP_GAP_COUNT] = {
    [TP_GAP_NONE] = {"no line", NULL},
    [TP_GAP_NO_SOURCE] = {"generated code", NULL},
    [TP_GAP_PRECOMPILED] = {"ReadyToRun",
                            "Precompiled code has no IL map. Run with DOTNET_ReadyToRun=0."},
    [TP_GAP_NO_MAP] = {"no IL map", "Record with `tracepipe collect`, or add keyword 0x20000 to "
                                    "Microsoft-Windows-DotNETRuntime at level 5."},
    [TP_GAP_MAP_CUT] = {"IL map cut short",
                        "The runtime stops a map at 7,000 entries. Record with --inlines."},
    [TP_GAP_NO_PDB] = {"no PDB", "Give --symbols DIR or --symbol-server URL."},
    [TP_GAP_NO_DWARF] = {"no DWARF", "Build with -g, or give the debug files with --symbols DIR."},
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
    return tp_source_file_find(&lines->search, file, note_of(lines, file)->document, source, error);
}
