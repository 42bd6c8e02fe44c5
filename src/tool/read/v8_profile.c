#include "tool/read/v8_profile.h"

#include "tool/base/json_input.h"
#include "tool/base/text.h"
#include "tool/base/units.h"

#include <math.h>

#define BROWSER_MODULE "[browser]"
/* V8's address for a module that was compiled from bytes, as the jiterpreter's are. */
#define NO_ADDRESS "wasm://"

enum {
    MAX_MODULE_BYTES = 200
};

static const double TIME_LIMIT_US = 2e15;

void tp_v8_profile_free(tp_v8_profile *profile)
{
    TP_VEC_FREE(profile->nodes);
    TP_VEC_FREE(profile->samples);
    tp_map_free(&profile->indexes);
    tp_arena_free(&profile->texts);
}

int64_t tp_v8_time_ns(double microseconds)
{
    return (int64_t)(fmax(-TIME_LIMIT_US, fmin(microseconds, TIME_LIMIT_US)) * TP_NS_PER_US);
}

static tp_v8_node *find_node(tp_v8_profile *profile, uint64_t id)
{
    uint64_t index = tp_map_get(&profile->indexes, id);
    return index ? &profile->nodes.items[index - 1] : NULL;
}

static uint64_t id_of(const json_t *number)
{
    return (uint64_t)json_integer_value(number);
}

static void add_node(tp_v8_profile *profile, const json_t *json)
{
    const json_t *frame = json_object_get(json, "callFrame");
    const json_t *line = json_object_get(frame, "lineNumber");
    tp_v8_node node = {
        .name = tp_arena_text(&profile->texts, tp_json_text_at(frame, "functionName")),
        .url = tp_arena_text(&profile->texts, tp_json_text_at(frame, "url")),
        .line = json_is_integer(line) ? (uint32_t)id_of(line) + 1 : 0,
        .caller = id_of(json_object_get(json, "parent")),
    };
    node.is_wasm = tp_text_starts_with(node.url, NO_ADDRESS) || strstr(node.url, ".wasm") ||
                   tp_text_starts_with(node.name, TP_V8_UNNAMED_WASM);
    node.is_hidden = strcmp(node.name, "(root)") == 0 ||
                     tp_text_starts_with(node.name, "js-to-wasm") ||
                     tp_text_starts_with(node.name, "wasm-to-js");
    TP_PUSH(profile->nodes, node);
    *tp_map_at(&profile->indexes, id_of(json_object_get(json, "id"))) = profile->nodes.count;
}

/* A whole profile lists each node's children, and the parts of a trace name its parent. */
static void adopt_children(tp_v8_profile *profile, const json_t *json)
{
    const json_t *children = json_object_get(json, "children");
    for (size_t i = 0; i < json_array_size(children); i++) {
        tp_v8_node *child = find_node(profile, id_of(json_array_get(children, i)));
        if (child)
            child->caller = id_of(json_object_get(json, "id"));
    }
}

bool tp_v8_profile_add(tp_v8_profile *profile, const json_t *part, const json_t *deltas)
{
    const json_t *nodes = json_object_get(part, "nodes");
    for (size_t i = 0; i < json_array_size(nodes); i++)
        add_node(profile, json_array_get(nodes, i));
    for (size_t i = 0; i < json_array_size(nodes); i++)
        adopt_children(profile, json_array_get(nodes, i));

    const json_t *samples = json_object_get(part, "samples");
    if (json_array_size(samples) != json_array_size(deltas))
        return false;
    size_t count = profile->samples.count;
    int64_t time_ns = count > 0 ? profile->samples.items[count - 1].time_ns : profile->start_ns;
    for (size_t i = 0; i < json_array_size(samples); i++) {
        time_ns += tp_v8_time_ns(json_number_value(json_array_get(deltas, i)));
        time_ns = TP_MAX(0, TP_MIN(time_ns, tp_v8_time_ns(TIME_LIMIT_US)));
        TP_PUSH(profile->samples, (tp_v8_sample){time_ns, id_of(json_array_get(samples, i))});
        profile->end_ns = TP_MAX(profile->end_ns, time_ns);
    }
    return true;
}

static int compare_times(const void *left, const void *right)
{
    return TP_COMPARE(((const tp_v8_sample *)left)->time_ns,
                      ((const tp_v8_sample *)right)->time_ns);
}

void tp_v8_profile_sort(tp_v8_profile *profile)
{
    TP_SORT(profile->samples, compare_times);
}

bool tp_v8_profile_read(tp_v8_profile *profile, const json_t *whole)
{
    profile->start_ns = tp_v8_time_ns(fmax(tp_json_number_at(whole, "startTime"), 0));
    profile->end_ns = tp_v8_time_ns(fmax(tp_json_number_at(whole, "endTime"), 0));
    bool is_whole = tp_v8_profile_add(profile, whole, json_object_get(whole, "timeDeltas"));
    tp_v8_profile_sort(profile);
    return is_whole;
}

int64_t tp_v8_weight_ns(const tp_v8_profile *profile, size_t sample)
{
    const tp_v8_sample *at = &profile->samples.items[sample];
    return (sample + 1 < profile->samples.count ? at[1].time_ns : profile->end_ns) - at->time_ns;
}

void tp_v8_path_of(tp_v8_profile *profile, size_t sample, tp_v8_path *path)
{
    path->depth = 0;
    tp_v8_node *node = find_node(profile, profile->samples.items[sample].node);
    if (node && !*node->url && strcmp(node->name, "(idle)") == 0)
        return;
    /* The count also ends a walk that goes round in a circle. */
    for (int steps = 0; node && steps < 2 * TP_PAGE_MAX_FRAMES; steps++) {
        if (!node->is_hidden && path->depth < TP_PAGE_MAX_FRAMES)
            path->nodes[path->depth++] = node;
        node = node->caller ? find_node(profile, node->caller) : NULL;
    }
}

char *tp_v8_module(const tp_v8_node *node)
{
    if (!*node->url)
        return tp_strdup(BROWSER_MODULE);
    if (tp_text_starts_with(node->url, NO_ADDRESS))
        return tp_strdup("wasm");
    const char *end = node->url + strcspn(node->url, "?#");
    if (end > node->url && end[-1] == '/')
        return tp_strdup("index.html");
    const char *start = end;
    while (start > node->url && start[-1] != '/')
        start--;
    return tp_format("%.*s", (int)TP_MIN(end - start, MAX_MODULE_BYTES), start);
}

/* Free it. */
static char *function_name(const tp_v8_node *node, const char *module)
{
    if (!*node->name)
        return tp_format("(anonymous, %s:%u)", module, node->line);
    if (!*node->url && strcmp(node->name, "(program)") == 0)
        return tp_strdup("(the browser's own work)");
    if (!*node->url && strcmp(node->name, "(garbage collector)") == 0)
        return tp_strdup("(JavaScript garbage collector)");
    /* A trace from DevTools spells a name of WebAssembly as its text format does. */
    return tp_strdup(node->name + (node->is_wasm && node->name[0] == '$'));
}

uint64_t tp_v8_frame(tp_v8_node *node, tp_page_trace *trace)
{
    if (node->frame)
        return node->frame;
    char *module = tp_v8_module(node);
    char *name = function_name(node, module);
    node->frame = tp_page_trace_function(trace, module, name);
    if (tp_text_starts_with(name, TP_V8_UNNAMED_WASM)) {
        char *text = tp_format("The functions of %s have no names. Link C or C++ with "
                               "--profiling-funcs, or publish .NET with -p:WasmNativeStrip=false.",
                               module);
        (void)tp_page_trace_note(trace, TP_NOTE_NO_WASM_NAMES, text);
        free(text);
    }
    free(name);
    free(module);
    return node->frame;
}

void tp_v8_write_sample(tp_v8_profile *profile, size_t sample, tp_page_trace *trace,
                        uint32_t thread)
{
    tp_v8_path path;
    tp_v8_path_of(profile, sample, &path);
    tp_page_stack stack;
    stack.depth = 0;
    for (uint32_t i = 0; i < path.depth; i++)
        tp_page_stack_push(&stack, tp_v8_frame(path.nodes[i], trace));
    tp_page_trace_sample(trace, thread, profile->samples.items[sample].time_ns,
                         tp_v8_weight_ns(profile, sample), &stack);
}
