#include "tool/model/profile.h"

#include "tool/model/page_events.h"
tp_profile *tp_profile_new(tp_unit unit)
{
    tp_profile *profile = tp_alloc(1, sizeof *profile);
    profile->unit = unit;
    profile->sampler = "";
    profile->named_share = 1;
    tp_intern_text(&profile->strings, "");
    TP_PUSH(profile->stacks, (tp_stack_node){0});
    return profile;
}

void tp_profile_free(tp_profile *profile)
{
    if (!profile)
        return;
    TP_VEC_FREE(profile->functions);
    TP_VEC_FREE(profile->frames);
    TP_VEC_FREE(profile->stacks);
    TP_VEC_FREE(profile->threads);
    TP_VEC_FREE(profile->samples);
    tp_intern_free(&profile->strings);
    tp_label_table_free(&profile->labels);
    tp_notes_free(&profile->notes);
    tp_intern_free(&profile->function_ids);
    tp_intern_free(&profile->frame_ids);
    tp_map_free(&profile->stack_ids);
    free(profile);
}

static const char *own_string(tp_profile *profile, const char *text)
{
    return tp_intern_string(&profile->strings, text ? text : "");
}

/* Copies the first of `*lines` into `line`, and moves on. NULL at the end. */
static const char *next_symbol(const char **lines, tp_buffer *line)
{
    if (!*lines || !**lines)
        return NULL;
    size_t length = strcspn(*lines, "\n");
    tp_buffer_clear(line);
    tp_buffer_put(line, *lines, length);
    *lines += length + ((*lines)[length] != '\0');
    return tp_buffer_cstring(line);
}

bool tp_function_fits(const tp_function *function, const char *typed,
                      bool (*fits)(const char *name, const char *typed))
{
    bool fit = fits(function->name, typed);
    tp_buffer line = {0};
    for (const char *rest = function->symbols, *symbol;
         !fit && (symbol = next_symbol(&rest, &line));)
        fit = fits(symbol, typed);
    tp_buffer_free(&line);
    return fit;
}

static bool is_same_text(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

static void add_symbols(tp_profile *profile, tp_function *function, const char *more)
{
    enum {
        MOST_SYMBOL_BYTES = 16 * 1024
    };
    tp_buffer line = {0};
    for (const char *symbol; (symbol = next_symbol(&more, &line));) {
        if (tp_function_fits(function, symbol, is_same_text) ||
            strlen(function->symbols) > MOST_SYMBOL_BYTES)
            continue;
        char *joined = tp_format("%s%s\n", function->symbols, symbol);
        function->symbols = own_string(profile, joined);
        free(joined);
    }
    tp_buffer_free(&line);
}

uint32_t tp_profile_add_function(tp_profile *profile, tp_function function)
{
    function.name = own_string(profile, function.name);
    function.module = own_string(profile, function.module);
    const uintptr_t key[] = {(uintptr_t)function.name, (uintptr_t)function.module, function.kind};
    uint32_t index = tp_intern(&profile->function_ids, key, sizeof key);
    const char *symbols = function.symbols;
    function.symbols = "";
    if (index == profile->functions.count)
        TP_PUSH(profile->functions, function);
    add_symbols(profile, &profile->functions.items[index], symbols);
    return index;
}

uint32_t tp_profile_add_frame(tp_profile *profile, tp_frame frame)
{
    frame.file = own_string(profile, frame.file);
    frame.arguments = own_string(profile, frame.arguments);
    const uintptr_t key[] = {frame.function,
                             frame.line,
                             frame.last_line,
                             (uintptr_t)frame.file,
                             (uintptr_t)frame.arguments,
                             frame.inlined};
    uint32_t index = tp_intern(&profile->frame_ids, key, sizeof key);
    if (index == profile->frames.count)
        TP_PUSH(profile->frames, frame);
    return index;
}

uint32_t tp_profile_add_stack(tp_profile *profile, uint32_t parent, uint32_t frame)
{
    uint64_t *index = tp_map_at(&profile->stack_ids, (uint64_t)parent << 32 | frame);
    if (*index == TP_ROOT_STACK) {
        *index = profile->stacks.count;
        TP_PUSH(profile->stacks, (tp_stack_node){parent, frame});
    }
    return (uint32_t)*index;
}

bool tp_profile_is_elapsed(const tp_profile *profile)
{
    return strcmp(profile->sampler, TP_HOOKS_SAMPLER) == 0;
}

const char *tp_profile_time_name(const tp_profile *profile)
{
    if (strcmp(profile->sampler, TP_BROWSER_SAMPLER) == 0)
        return "counted calls and loop turns";
    if (strcmp(profile->sampler, TP_PAGE_SAMPLER) == 0)
        return "busy wall time";
    if (tp_profile_is_elapsed(profile))
        return "elapsed time in hooked code";
    return profile->cpu_clock ? "CPU time" : "wall time";
}
