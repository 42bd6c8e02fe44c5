#include "tool/query/places.h"

#include "common/clr_events.h"
#include "tool/base/text.h"
#include "tool/model/source_name.h"

#include <inttypes.h>

/* Whether a method is where the runtime parks a thread in order to sample it. */
static bool is_gc_poll(const char *function)
{
    return tp_text_starts_with(function, "System.Threading.Thread.") && strstr(function, "PollGC");
}

void tp_places_free(tp_places *places)
{
    TP_VEC_FREE(places->all);
    TP_VEC_FREE(places->frames);
    tp_intern_free(&places->keys);
    tp_buffer_free(&places->name);
    tp_aot_name_free(&places->aot_name);
}

static void apply_filter(const tp_places *places, tp_place *at, const char *name,
                         const char *module)
{
    at->included |= tp_filter_includes(places->filter, name, module);
    at->excluded |= tp_filter_excludes(places->filter, name, module);
}

static void add_frame(tp_places *places, tp_place *at, tp_function function, tp_frame frame)
{
    frame.function = tp_profile_add_function(places->profile, function);
    TP_PUSH(places->frames, tp_profile_add_frame(places->profile, frame));
    at->frame_count++;
}

void tp_note_missing_aot_symbols(tp_notes *notes, const char *program)
{
    tp_notes_warn(notes, "no_symbols",
                  "%s is a Native AOT program, whose names are in %s.dbg. Give the folder of that "
                  "file with --symbols DIR.",
                  program, program);
}

static void explain_unnamed(tp_places *places, uint32_t pid, const tp_code *mapping)
{
    tp_notes *notes = &places->profile->notes;
    const char *program = tp_code_map_aot_without_symbols(places->code, pid);
    if (program && (!mapping || strcmp(mapping->module->name, program) == 0))
        tp_note_missing_aot_symbols(notes, program);
    else if (!mapping && tp_code_map_lacks_rundown_end(places->code))
        tp_notes_warn(notes, "cut_rundown",
                      "The runtime names its methods when a recording ends, and the end of that "
                      "list is lost. Code without a name is shown by its module or its address. "
                      "Record with a larger --buffersize.");
    else if (!mapping && !tp_code_map_has_names(places->code))
        tp_notes_warn(notes, "no_rundown",
                      "The trace names no code: it was recorded without the runtime's closing "
                      "list of methods, or ended before that. Record with `tracepipe collect`.");
}

/* Code that would have had a name is told apart as far as can be. */
static char *label_unnamed(const tp_places *places, const tp_module *module, uint64_t address)
{
    if (module && *module->name)
        return module->name[0] == '[' ? tp_strdup(module->name) : tp_format("[%s]", module->name);
    return !module && !places->as_stock && tp_code_map_lacks_rundown_end(places->code)
               ? tp_format("[unknown] 0x%" PRIx64, address)
               : tp_strdup("[unknown]");
}

static void add_unnamed(tp_places *places, tp_place *at, uint32_t pid, uint64_t address,
                        const tp_code *mapping)
{
    const tp_module *module = mapping ? mapping->module : NULL;
    if (!module && !places->as_stock && tp_code_map_lacks_rundown_end(places->code))
        module = tp_code_map_image_around(places->code, pid, address);
    /* Where no mappings are listed, the runtime walked the stack, and it reports only its own. */
    bool only_managed = !tp_code_map_has_mappings(places->code);
    char *name = label_unnamed(places, module, address);
    tp_function function = {.name = name,
                            .module = module ? module->name : "",
                            .kind = module         ? module->kind
                                    : only_managed ? TP_FUNCTION_MANAGED
                                                   : TP_FUNCTION_NATIVE,
                            .unnamed = true};
    at->managed = function.kind == TP_FUNCTION_MANAGED;
    apply_filter(places, at, function.name, function.module);
    add_frame(places, at, function, (tp_frame){0});
    free(name);
    explain_unnamed(places, pid, mapping);
}

/* A pattern matches a function by any of its names. The result lasts until the next call. */
static tp_function as_written(tp_places *places, tp_place *at, const tp_function *raw)
{
    tp_function function = *raw;
    tp_aot_name *aot = &places->aot_name;
    const char *symbols[] = {raw->name, ""};
    if (at->code->module->is_native_aot && tp_aot_demangle_method(raw->name, raw->module, aot)) {
        function.name = symbols[1] = tp_buffer_cstring(&aot->name);
        function.module = aot->assembly.size ? tp_buffer_cstring(&aot->assembly) : raw->module;
        function.kind = TP_FUNCTION_MANAGED;
        apply_filter(places, at, function.name, function.module);
    }
    if (function.kind == TP_FUNCTION_MANAGED)
        function.name = tp_written_name(function.name, &places->name);
    apply_filter(places, at, raw->name, raw->module);
    if (function.name == raw->name)
        return function;
    apply_filter(places, at, function.name, function.module);
    if (places->as_stock)
        return *raw;
    char *both = tp_format("%s%s%s", symbols[0], *symbols[1] ? "\n" : "", symbols[1]);
    function.symbols = tp_intern_string(&places->profile->strings, both);
    free(both);
    if (places->lines)
        tp_lines_rename(places->lines, raw, &function);
    return function;
}

static void add_named(tp_places *places, tp_place *at, uint64_t address,
                      const tp_frame_evidence *evidence)
{
    const tp_code *code = at->code;
    tp_source_frame source[TP_MAX_INLINE_DEPTH];
    source[0] = (tp_source_frame){0};
    size_t count =
        places->lines ? tp_lines_resolve(places->lines, code, address, evidence, source) : 1;
    /* A stub is no method, so its label must not raise the share of methods that have names. */
    at->managed = code->module->kind == TP_FUNCTION_MANAGED && !(code->flags & TP_METHOD_HELPER);
    at->gc_poll = is_gc_poll(code->name);
    for (size_t i = count; i-- > 0;) {
        const tp_source_frame *frame = &source[i];
        bool inlined = frame->function != NULL;
        tp_function function = {.name = inlined ? frame->function : code->name,
                                .module = frame->module ? frame->module : code->module->name,
                                .kind = code->module->kind};
        /* Views that leave out inlined frames keep a hosted one, as its host says nothing. */
        add_frame(places, at, as_written(places, at, &function),
                  (tp_frame){.line = frame->file ? frame->line : 0,
                             .last_line = frame->file ? frame->last_line : 0,
                             .file = frame->file,
                             .arguments = inlined ? "" : code->arguments,
                             .inlined = inlined && (!frame->is_hosted || places->as_stock)});
    }
}

/* The frames of the runtime that raise an event lie between it and the code that caused it. */
static bool raises_events(const tp_code *code)
{
    return code && code->name &&
           (tp_text_starts_with(code->name, "System.Runtime.EH.") ||
            tp_text_starts_with(code->name, "System.Threading.Monitor.") ||
            tp_text_starts_with(code->name, "System.Threading.Lock."));
}

static uint32_t find_place(tp_places *places, const tp_place_walk *walk, uint64_t address)
{
    tp_frame_evidence evidence = walk->evidence;
    const uint64_t key[] = {address, (uint64_t)walk->pid << 32 | walk->generation,
                            (uintptr_t)evidence.callee, (uintptr_t)evidence.type,
                            (uint64_t)evidence.cause << 1 | evidence.is_call};
    uint32_t index = tp_intern(&places->keys, key, sizeof key);
    if (index < places->all.count)
        return index;
    if (evidence.is_call)
        address = tp_code_map_call_address(places->code, address);
    const tp_code *code = tp_code_map_find(places->code, walk->pid, address, walk->time_ns);
    tp_place at = {.first_frame = (uint32_t)places->frames.count,
                   .code = code && code->name ? code : NULL,
                   .found = code};
    if (at.code)
        add_named(places, &at, address, &evidence);
    else
        add_unnamed(places, &at, walk->pid, address, code);
    TP_PUSH(places->all, at);
    return index;
}

static uint32_t find_caller(tp_places *places, const tp_place_walk *walk, uint64_t address)
{
    const tp_place *known = &places->all.items[walk->callee - 1];
    if (known->last_caller && known->last_caller_address == address)
        return known->last_caller - 1;
    uint32_t index = find_place(places, walk, address);
    tp_place *callee = &places->all.items[walk->callee - 1]; /* the list may have moved */
    callee->last_caller_address = address;
    callee->last_caller = index + 1;
    return index;
}

uint32_t tp_places_next(tp_places *places, tp_place_walk *walk, uint64_t address)
{
    uint32_t index =
        walk->callee ? find_caller(places, walk, address) : find_place(places, walk, address);
    walk->callee = index + 1;
    const tp_code *code = places->all.items[index].found;
    tp_frame_evidence *evidence = &walk->evidence;
    evidence->is_call = true;
    /* A throw passes through native code of the runtime, which has no name. */
    if ((!code || !code->name) && raises_events(evidence->callee))
        return index;
    evidence->callee = code;
    if (evidence->cause != TP_CAUSE_TIME && !raises_events(code))
        *evidence = (tp_frame_evidence){.is_call = true, .callee = code};
    return index;
}
