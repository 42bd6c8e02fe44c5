/* The lines of managed code: the JIT's map narrows an address down to some IL, and what the frame
 * is known to have done picks the instructions in it. */
#include "tool/symbols/lines_private.h"

#include "common/clr_events.h"

enum {
    MAX_INFERRED_FRAMES = 8
};

static const tp_metadata *find_metadata(void *assemblies, const char *name)
{
    const tp_binary *binary = tp_assemblies_find(assemblies, name);
    return binary ? &tp_assembly_of(binary)->metadata : NULL;
}

/* The assembly itself, or the composite image that it names; NULL if that is not at hand. */
static const tp_assembly *file_with_code(tp_binary *binary)
{
    tp_precompiled own;
    tp_precompiled_open(&own, tp_assembly_of(binary));
    const char *composite = own.composite;
    tp_precompiled_close(&own);
    if (composite)
        tp_managed_files_find_composite(binary->managed, composite, binary->server);
    return binary->managed->composite_path ? &binary->managed->composite : tp_assembly_of(binary);
}

static tp_line_gap find_precompiled(tp_lines *lines, const tp_code *code, tp_managed_body *body)
{
    tp_binary *binary = body->method.binary;
    if (!tp_assembly_of(binary))
        return TP_GAP_PRECOMPILED;
    tp_assemblies assemblies = {&lines->images, lines->code, code->pid};
    if (!binary->precompiled)
        binary->precompiled =
            tp_precompiled_maps_new(file_with_code(binary), &tp_assembly_of(binary)->metadata,
                                    &(tp_assembly_source){&assemblies, find_metadata});
    tp_precompiled_match match;
    if (!tp_precompiled_maps_find(binary->precompiled, code, &match, &body->map))
        return TP_GAP_PRECOMPILED;
    body->method.token = match.token;
    body->offset = match.offset;
    return TP_GAP_NONE;
}

static tp_line_gap check_pdb(tp_binary *binary)
{
    if (tp_pdb_of(binary))
        return TP_GAP_NONE;
    return binary->managed && binary->managed->has_refused_pdb ? TP_GAP_WRONG_PDB : TP_GAP_NO_PDB;
}

static tp_line_gap find_map(tp_lines *lines, const tp_code *code, tp_managed_body *body)
{
    bool is_jitted = code->flags & TP_METHOD_JITTED;
    if (code->flags & (TP_METHOD_DYNAMIC | TP_METHOD_HELPER) || (is_jitted && code->token == 0))
        return TP_GAP_NO_SOURCE;
    body->method = (tp_method_ref){tp_images_open(&lines->images, code->module), code->token};
    if (!is_jitted && !lines->maps.has_placeholders)
        return tp_pdb_of(body->method.binary) ? find_precompiled(lines, code, body)
                                              : check_pdb(body->method.binary);
    tp_il_maps_find(&lines->maps, code, &body->map);
    if (body->map.plain.count > 0 || body->map.rich.count > 0)
        return TP_GAP_NONE;
    return lines->maps.has_placeholders ? TP_GAP_RUNTIME_HAS_NO_MAPS
           : lines->maps.has_maps       ? TP_GAP_MAP_LOST
                                        : TP_GAP_NO_MAP;
}

const tp_managed_body *tp_managed_body_of(tp_lines *lines, const tp_code *code)
{
    uint64_t *known = tp_map_at(&lines->bodies, (uintptr_t)code);
    if (*known == 0) {
        tp_managed_body *body = tp_alloc(1, sizeof *body);
        *known = (uintptr_t)body;
        body->gap = find_map(lines, code, body);
    }
    return (const tp_managed_body *)(uintptr_t)*known;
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

/* A finally block that the compiler wrote belongs to its `lock`, `using` or `foreach`. */
static const tp_sequence_point *point_at(tp_method_ref method, uint32_t il_offset)
{
    const tp_sequence_points *points = tp_binary_points(method.binary, method.token);
    const tp_sequence_point *point = tp_pdb_point_at(points, il_offset);
    TP_EACH (block, tp_binary_il(method.binary, method.token)->finallys)
        if (point && il_offset >= block->handler.start && il_offset < block->handler.end &&
            point->il_offset < block->handler.start && block->try_start > 0)
            return tp_pdb_point_at(points, block->try_start - 1);
    return point;
}

static tp_line_gap check_symbols(tp_method_ref method)
{
    if (tp_token_table(method.token) != TP_MD_METHOD_DEF || tp_token_row(method.token) == 0)
        return TP_GAP_NO_SOURCE;
    return check_pdb(method.binary);
}

static uint32_t last_line_of(const tp_sequence_point *point)
{
    return point->is_range ? point->end_line : point->line;
}

static tp_line_gap set_point(tp_lines *lines, tp_method_ref method, const tp_sequence_point *point,
                             tp_source_frame *frame)
{
    if (!point)
        return TP_GAP_NO_SOURCE;
    const tp_metadata *pdb = tp_pdb_of(method.binary);
    if (!tp_pdb_document_path(pdb, point->document, &lines->scratch)) {
        tp_binary_warn_of_damage(method.binary, method.token);
        return TP_GAP_NO_PDB;
    }
    tp_lines_set_line(lines, frame, tp_buffer_cstring(&lines->scratch), point->line,
                      extent_of(tp_binary_points(method.binary, method.token), point));
    if (last_line_of(point) > point->line)
        frame->last_line = TP_MAX(frame->last_line, last_line_of(point));
    tp_lines_facts(lines, frame->file)->document = (tp_document){pdb, point->document};
    return TP_GAP_NONE;
}

tp_line_gap tp_managed_line_at(tp_lines *lines, tp_method_ref method, int32_t il_offset,
                               tp_source_frame *frame)
{
    tp_line_gap gap = check_symbols(method);
    if (gap != TP_GAP_NONE || il_offset == TP_IL_UNKNOWN)
        return gap != TP_GAP_NONE ? gap : TP_GAP_NO_SOURCE;
    return set_point(lines, method, point_at(method, (uint32_t)il_offset), frame);
}

/* Gives the frame the lines of all the sites, or if there are none that of `otherwise`. */
static tp_line_gap set_sites(tp_lines *lines, tp_method_ref method, const tp_sites *sites,
                             int32_t otherwise, tp_source_frame *frame)
{
    const tp_il_method *il = tp_binary_il(method.binary, method.token);
    const tp_sequence_point *first = NULL;
    uint32_t last_line = 0;
    TP_EACH (index, sites->indexes) {
        const tp_sequence_point *point = point_at(method, il->instructions.items[*index].offset);
        if (!point || (first && point->document != first->document))
            continue;
        first = first && first->line <= point->line ? first : point;
        last_line = TP_MAX(last_line, last_line_of(point));
    }
    if (!first)
        return tp_managed_line_at(lines, method, otherwise, frame);
    frame->last_line = last_line > first->line ? last_line : 0;
    return set_point(lines, method, first, frame);
}

static const char *name_of(tp_lines *lines, tp_method_ref method)
{
    const tp_assembly *assembly = tp_assembly_of(method.binary);
    tp_buffer_clear(&lines->scratch);
    if (assembly && tp_metadata_has(&assembly->metadata, method.token))
        tp_metadata_method_name(&assembly->metadata, method.token, &lines->scratch);
    else
        tp_buffer_printf(&lines->scratch, "[inlined method 0x%08x]", method.token);
    return tp_intern_string(&lines->strings, tp_buffer_cstring(&lines->scratch));
}

/* Adds frames, innermost first, for `method` and for those that its IL proves to be under it, as
 * far as they have lines. Returns how many. */
static size_t infer_frames(tp_lines *lines, tp_site_search *search, tp_method_ref method,
                           tp_source_frame *frames)
{
    tp_source_frame found[MAX_INFERRED_FRAMES];
    tp_sites sites = {0};
    size_t count = 0;
    for (; count < MAX_INFERRED_FRAMES && method.binary && check_symbols(method) == TP_GAP_NONE;
         method = sites.inlinee) {
        const tp_il_method *il = tp_binary_il(method.binary, method.token);
        tp_il_scope scope = tp_il_scope_of_all(il);
        tp_sites_find(search, method.binary, il, NULL, &scope, &sites);
        found[count] = (tp_source_frame){.function = name_of(lines, method),
                                         .module = method.binary->module.name};
        count += set_sites(lines, method, &sites, 0, &found[count]) == TP_GAP_NONE;
        if (sites.inlinee.token == method.token || count == 0)
            break;
    }
    TP_VEC_FREE(sites.indexes);
    for (size_t i = 0; i < count; i++)
        frames[i] = found[count - 1 - i];
    return count;
}

/* What is being resolved. */
typedef struct managed_frame {
    tp_lines *lines;
    const tp_code *code;
    const tp_managed_body *body;
    uint32_t offset; /* as the map counts */
    const tp_frame_evidence *evidence;
    tp_site_search search;
} managed_frame;

/* Its binary is NULL if the trace does not say which method it is. */
static tp_method_ref method_of_node(const managed_frame *self, uint32_t index)
{
    const tp_inline_node *node = &self->body->map.nodes.items[index];
    const tp_module *module =
        tp_code_map_module(self->lines->code, self->code->pid, node->module_id);
    return node->token && module
               ? (tp_method_ref){tp_images_open(&self->lines->images, module), node->token}
               : (tp_method_ref){0};
}

/* Without its assembly, an inlined method has a name only if it was also compiled by itself. */
static void resolve_inlinee(const managed_frame *self, tp_method_ref method,
                            tp_il_position position, tp_source_frame *frame)
{
    tp_lines *lines = self->lines;
    const tp_inline_node *node = &self->body->map.nodes.items[position.node];
    const tp_code *compiled = tp_code_map_method(lines->code, self->code->pid, node->method_id);
    bool is_same = compiled && compiled->name && compiled->module->id == node->module_id &&
                   compiled->token == node->token; /* ids are reused */
    *frame =
        (tp_source_frame){.function = is_same ? tp_intern_string(&lines->strings, compiled->name)
                                              : name_of(lines, method),
                          .module = method.binary->module.name};
    tp_line_gap gap = tp_managed_line_at(lines, method, position.il_offset, frame);
    if (gap != TP_GAP_NONE)
        tp_lines_function_facts(lines, frame->module, frame->function)->gap = gap;
}

/* Adds the frames that the JIT's tree of inlined calls has, unless the innermost of them cannot
 * have made the call. The outermost then becomes the callee that is searched for. */
static size_t list_inlinees(managed_frame *self, const tp_il_position *positions, size_t depth,
                            tp_source_frame *frames)
{
    tp_site_search *search = &self->search;
    tp_method_ref outermost = {0};
    size_t count = 0;
    for (size_t i = 0; i < depth; i++) {
        tp_method_ref method = method_of_node(self, positions[i].node);
        if (!method.binary)
            continue;
        if (i == 0 && search->effect.kind == TP_EFFECT_CALL && !search->effect.is_implicit &&
            tp_assembly_of(method.binary) && tp_method_lacks_effect(search, method))
            return 0;
        resolve_inlinee(self, method, positions[i], &frames[count++]);
        outermost = method;
    }
    if (count > 0) {
        tp_map_clear(&search->fits);
        search->effect = (tp_effect){
            .kind = TP_EFFECT_CALL,
            .names = tp_names_of_function(&self->lines->images, frames[count - 1].function),
            .callee = {tp_assembly_of(outermost.binary) ? outermost.binary : NULL,
                       outermost.token}};
    }
    return count;
}

/* Sets the line of the method's own frame. Returns a method that it must have inlined there. */
static tp_method_ref choose_line(managed_frame *self, tp_source_frame *frame, tp_line_gap *gap)
{
    const tp_managed_body *body = self->body;
    tp_il_region region = tp_il_body_region(&body->map, self->offset, self->evidence->is_call);
    tp_optimised_method own = {body->method.binary, body->method.token, self->code->pid};
    if (self->search.may_inline)
        (void)tp_intern(&self->lines->optimised, &own, sizeof own);
    tp_sites sites = {0};
    if (region.kind != TP_IL_REGION_FRAME) {
        if (!self->search.may_inline)
            region.kind = TP_IL_REGION_MAPPED; /* its blocks are in the order of the IL */
        const tp_il_method *il = tp_binary_il(body->method.binary, body->method.token);
        tp_il_scope scope = tp_il_scope_of(il, &body->map, region);
        tp_sites_find(&self->search, body->method.binary, il, &body->map, &scope, &sites);
    }
    *gap = set_sites(self->lines, body->method, &sites, region.il_offset, frame);
    TP_VEC_FREE(sites.indexes);
    return sites.inlinee;
}

static tp_line_gap resolve_mapped(managed_frame *self, tp_source_frame *frames, size_t *count)
{
    const tp_managed_body *body = self->body;
    tp_il_position positions[TP_MAX_INLINE_DEPTH];
    size_t depth = tp_il_body_positions(&body->map, self->offset, positions, TP_MAX_INLINE_DEPTH);
    size_t inlined = list_inlinees(self, positions, depth - 1, frames);
    int32_t il_offset = positions[depth - 1].il_offset;
    bool is_cut = self->offset >= body->map.plain_end;

    tp_source_frame own = {0};
    tp_line_gap gap = check_symbols(body->method);
    if (is_cut && il_offset == TP_IL_UNKNOWN) {
        gap = TP_GAP_MAP_CUT;
    } else if (!self->evidence || is_cut || body->map.plain.count == 0) {
        gap = tp_managed_line_at(self->lines, body->method, il_offset, &own);
    } else if (gap == TP_GAP_NONE) {
        tp_method_ref inlinee = choose_line(self, &own, &gap);
        if (inlined == 0)
            inlined = infer_frames(self->lines, &self->search, inlinee, frames);
    }
    frames[inlined] = own;
    *count = inlined + 1;
    return gap;
}

tp_line_gap tp_managed_lines_resolve(tp_lines *lines, const tp_code *code, uint32_t offset,
                                     const tp_frame_evidence *evidence, tp_source_frame *frames,
                                     size_t *count)
{
    const tp_managed_body *body = tp_managed_body_of(lines, code);
    if (body->gap != TP_GAP_NONE)
        return body->gap;
    if (body->map.rich.count == 0 && check_symbols(body->method) != TP_GAP_NONE)
        return check_symbols(body->method);
    managed_frame self = {.lines = lines,
                          .code = code,
                          .body = body,
                          .offset = offset + body->offset,
                          .evidence = evidence};
    if (evidence)
        self.search = tp_search_for_evidence(lines, code, evidence);
    tp_line_gap gap = resolve_mapped(&self, frames, count);
    tp_site_search_free(&self.search);
    return gap;
}

size_t tp_managed_lines_add_hosted(tp_lines *lines, const tp_code *code,
                                   const tp_frame_evidence *evidence, tp_source_frame *frames)
{
    tp_source_frame own = frames[0];
    tp_site_search search = tp_search_for_evidence(lines, code, evidence);
    tp_method_ref method = tp_hosted_method(lines, code, &search);
    size_t count = lines->has_maps ? infer_frames(lines, &search, method, frames) : 0;
    if (count == 0 && method.binary)
        frames[count++] = (tp_source_frame){.function = name_of(lines, method),
                                            .module = method.binary->module.name};
    if (count > 0)
        frames[count - 1].is_hosted = true;
    frames[count] = own;
    tp_site_search_free(&search);
    return count + 1;
}
