#include "tool/record/page/join.h"

#include "tool/base/text.h"

#define INTERPRETER "mono_interp_exec_method"
#define RUNTIME_MODULE "dotnet.native.wasm"

enum {
    DECIMAL = 10,
    SAMPLES_TO_JUDGE = 50,
};

static bool is_in_runtime(const tp_v8_node *node)
{
    return node->is_wasm && strstr(node->url, "dotnet.native");
}

/* The scripts that lead to every call into C#, and that say nothing about it. */
static bool is_framework(const tp_v8_node *node)
{
    return node->is_wasm || !*node->url || strstr(node->url, "/_framework/");
}

/* With its frame made here, the node does not get the advice that is meant for other modules. */
static void explain_unnamed(tp_join *join, tp_v8_node *node)
{
    node->frame = tp_page_trace_function(join->trace, RUNTIME_MODULE, node->name);
    (void)tp_page_trace_note(
        join->trace, TP_NOTE_NO_WASM_NAMES,
        "The functions of " RUNTIME_MODULE " have no names. Publish a relinked or AOT-compiled app "
        "with -p:WasmEmitSymbolMap=true, and record from its project's folder. For any other, "
        "build a Blazor app of the same .NET version on this machine, and record again.");
}

static void name_runtime_node(tp_join *join, tp_v8_node *node)
{
    bool is_unnamed = tp_text_starts_with(node->name, TP_V8_UNNAMED_WASM);
    if (is_unnamed && join->symbols.names.count == 0) {
        explain_unnamed(join, node);
    } else if (is_unnamed) {
        uint64_t index = strtoull(node->name + strlen(TP_V8_UNNAMED_WASM), NULL, DECIMAL);
        const char *name = tp_runtime_symbols_find(&join->symbols, index);
        node->name = name ? name : node->name;
    }
    const tp_mono_method *method = tp_mono_aot_names_find(&join->compiled, node->name);
    if (method)
        node->frame =
            tp_page_trace_method(join->trace, method->assembly, method->type, method->name);
    else if (tp_mono_aot_names_is_wrapper(&join->compiled, node->name))
        node->is_hidden = true;
}

/* Gives the runtime's functions their names, and one module whatever its fingerprint is. */
static void name_nodes(tp_join *join, tp_v8_profile *profile)
{
    bool has_runtime = false;
    TP_EACH (node, profile->nodes) {
        if (!is_in_runtime(node))
            continue;
        has_runtime = true;
        node->url = RUNTIME_MODULE;
        name_runtime_node(join, node);
    }
    /* The jiterpreter's traces are pieces of the method that the interpreter is in. */
    TP_EACH (node, profile->nodes)
        node->is_hidden |= strcmp(node->url, TP_AGENT_URL) == 0 ||
                           (has_runtime && tp_text_starts_with(node->url, "wasm://") &&
                            tp_text_starts_with(node->name, TP_V8_UNNAMED_WASM));
}

/* A sample of V8's, split around C#. */
typedef struct script_sample {
    tp_v8_path path;
    bool has_interpreter;
    bool is_guess;        /* the runtime has no names, so any of its functions may be that */
    uint32_t inner_depth; /* the nodes that C# has called */
} script_sample;

static void split(tp_v8_profile *profile, size_t index, script_sample *sample)
{
    sample->has_interpreter = sample->is_guess = false;
    sample->path.depth = sample->inner_depth = 0;
    if (index < profile->samples.count)
        tp_v8_path_of(profile, index, &sample->path);
    for (uint32_t i = 0; i < sample->path.depth && !sample->has_interpreter; i++) {
        const tp_v8_node *node = sample->path.nodes[i];
        if (!is_in_runtime(node))
            continue;
        sample->is_guess = tp_text_starts_with(node->name, TP_V8_UNNAMED_WASM);
        sample->has_interpreter = sample->is_guess || strcmp(node->name, INTERPRETER) == 0;
        sample->inner_depth = i;
    }
}

/* The state of one call of tp_join_write. */
typedef struct join_pass {
    tp_join *join;
    script_sample before; /* V8's samples on either side of ours */
    script_sample after;
    tp_page_stack stack;
} join_pass;

static void push_node(join_pass *pass, tp_v8_node *node)
{
    tp_page_stack_push(&pass->stack, tp_v8_frame(node, pass->join->trace));
}

static void push_callees(join_pass *pass)
{
    tp_v8_node **before = pass->before.path.nodes + pass->before.inner_depth;
    tp_v8_node **after = pass->after.path.nodes + pass->after.inner_depth;
    int64_t limit = TP_MIN(pass->before.inner_depth, pass->after.inner_depth);
    int64_t shared = 0;
    while (shared < limit && before[-shared - 1] == after[-shared - 1])
        shared++;
    for (; shared > 0; shared--)
        push_node(pass, before[-shared]);
}

/* The app's own JavaScript, outside the outermost call into the runtime. */
static void push_callers(join_pass *pass)
{
    const tp_v8_path *before = &pass->before.path;
    const tp_v8_path *after = &pass->after.path;
    uint32_t shared = 0;
    while (shared < TP_MIN(before->depth, after->depth)) {
        const tp_v8_node *node = before->nodes[before->depth - 1 - shared];
        if (node != after->nodes[after->depth - 1 - shared] || is_in_runtime(node))
            break;
        shared++;
    }
    for (uint32_t i = before->depth - shared; i < before->depth; i++)
        if (!is_framework(before->nodes[i]))
            push_node(pass, before->nodes[i]);
}

static void push_methods(join_pass *pass, tp_mono_stack stack)
{
    tp_join *join = pass->join;
    for (uint32_t i = stack.depth; i-- > 0;) {
        const tp_mono_method *method = stack.methods[i];
        uint64_t *frame = tp_map_at(&join->method_frames, (uintptr_t)method);
        if (*frame == 0)
            *frame =
                tp_page_trace_method(join->trace, method->assembly, method->type, method->name);
        tp_page_stack_push(&pass->stack, *frame);
    }
}

static void push_label(join_pass *pass, const char *label)
{
    tp_page_stack_push(&pass->stack,
                       tp_page_trace_function(pass->join->trace, RUNTIME_MODULE, label));
}

static bool is_in_managed_code(const tp_mono_sample *sample)
{
    return sample->stack.state != TP_MONO_IDLE && sample->stack.state != TP_MONO_GONE;
}

/* V8's frames were seen at other instants. They go under a method only where both samplers saw no
 * change, and shorter calls count as the method's own time. */
static void write_managed(join_pass *pass, const tp_mono_sample *sample)
{
    tp_join *join = pass->join;
    tp_mono_stack stack = sample->stack;
    bool is_surrounded = pass->before.has_interpreter && pass->after.has_interpreter;
    bool is_steady = sample > join->managed.items && sample[-1].stack.methods == stack.methods &&
                     sample[1].stack.methods == stack.methods;
    pass->stack.depth = 0;
    if (stack.state == TP_MONO_UNREADABLE)
        push_label(pass, "(C# whose stack could not be read)");
    else if (stack.state == TP_MONO_PREPARING)
        push_label(pass, "(method preparation)");
    else if (is_surrounded && is_steady)
        push_callees(pass);
    push_methods(pass, stack);
    if (is_surrounded)
        push_callers(pass);
    tp_page_trace_sample(join->trace, join->thread, sample->time_ns,
                         sample[1].time_ns - sample->time_ns, &pass->stack);
}

/* Whether our samples stand for V8's latest one. `next` is the first of ours after it. */
static bool is_covered(const join_pass *pass, size_t next)
{
    const tp_mono_samples *managed = &pass->join->managed;
    if (!pass->after.has_interpreter || next == 0 ||
        managed->items[next - 1].stack.state == TP_MONO_GONE)
        return false;
    return !pass->after.is_guess || is_in_managed_code(&managed->items[next - 1]) ||
           (next < managed->count && is_in_managed_code(&managed->items[next]));
}

void tp_join_write(tp_join *join, tp_v8_profile *profile)
{
    name_nodes(join, profile);
    join_pass *pass = tp_alloc(1, sizeof *pass);
    pass->join = join;
    tp_mono_samples *managed = &join->managed;
    size_t next = 0;
    for (size_t i = 0; i <= profile->samples.count; i++) {
        bool is_last = i == profile->samples.count;
        int64_t time_ns = is_last ? profile->end_ns : profile->samples.items[i].time_ns;
        split(profile, i - 1, &pass->before);
        split(profile, i, &pass->after);
        for (; next < managed->count && managed->items[next].time_ns < time_ns; next++) {
            const tp_mono_sample *sample = &managed->items[next];
            if (sample->time_ns >= join->written_ns && next + 1 < managed->count &&
                is_in_managed_code(sample))
                write_managed(pass, sample);
        }
        if (!is_last && time_ns >= join->written_ns && !is_covered(pass, next))
            tp_v8_write_sample(profile, i, join->trace, join->thread);
    }
    join->written_ns = TP_MAX(join->written_ns, profile->end_ns);
    size_t done = next > 0 ? next - 1 : 0;
    TP_DROP_FRONT(*managed, done);
    free(pass);
}

bool tp_join_is_mostly_unreadable(const tp_join *join)
{
    size_t busy = 0;
    size_t unreadable = 0;
    TP_EACH (sample, join->managed) {
        busy += is_in_managed_code(sample);
        unreadable += sample->stack.state == TP_MONO_UNREADABLE;
    }
    return unreadable >= SAMPLES_TO_JUDGE && 2 * unreadable > busy;
}

void tp_join_drop_managed(tp_join *join)
{
    TP_VEC_FREE(join->managed);
    tp_map_free(&join->method_frames);
    join->method_frames = (tp_map){0};
}
