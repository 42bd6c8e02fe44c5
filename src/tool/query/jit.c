#include "tool/query/jit.h"
#include "tool/model/runtime_events.h"

enum {
    /* A compilation that fails has no end, so a thread's oldest ones are forgotten. */
    MOST_NESTED = 16,
};

typedef struct started {
    uint64_t method_id;
    int64_t time_ns;
    double nested_ns;
    uint32_t il_bytes;
} started;

typedef struct compiler_thread {
    started open[MOST_NESTED]; /* outermost first */
    size_t depth;
    bool is_background; /* only the tiering worker compiles for tier 1 */
} compiler_thread;

typedef struct compilation {
    uint64_t address;
    int64_t time_ns;
    uint32_t pid;
    uint32_t tier;
    uint32_t thread; /* an index in `threads` */
    tp_jit_cost cost;
} compilation;

typedef struct jit_analysis {
    const tp_filter *filter;
    /* Of the file being read. */
    tp_map thread_numbers; /* counting from 1 */
    TP_VEC(compiler_thread) threads;
    TP_VEC(compilation) compilations;

    tp_intern_table names;
    tp_jit_summary summary;
} jit_analysis;

const char *tp_jit_tier_name(uint32_t tier)
{
    static const char *const names[TP_JIT_TIERS] = {
        "unknown", "minimal", "optimized",          "tier0",
        "tier1",   "osr",     "tier0-instrumented", "tier1-instrumented",
    };
    return names[tier & TP_METHOD_TIER_MASK];
}

static bool wants(void *self, const tp_schema *schema)
{
    (void)self;
    return tp_schema_is(schema, TP_SOURCE_RUNTIME, TP_RUNTIME_JIT_START) ||
           tp_schema_is(schema, TP_SOURCE_RUNTIME, TP_RUNTIME_METHOD_LOAD);
}

static compiler_thread *thread_of(jit_analysis *self, uint64_t thread)
{
    uint64_t *number = tp_map_at(&self->thread_numbers, thread);
    if (*number == 0) {
        TP_PUSH(self->threads, (compiler_thread){0});
        *number = self->threads.count;
    }
    return &self->threads.items[*number - 1];
}

static void on_start(compiler_thread *thread, const tp_event *event)
{
    tp_cursor payload = tp_event_payload(event);
    started start = {.method_id = tp_cursor_u64(&payload), .time_ns = event->time_ns};
    tp_cursor_skip(&payload, sizeof(uint64_t) + sizeof(uint32_t)); /* module and token */
    start.il_bytes = tp_cursor_u32(&payload);
    if (thread->depth == MOST_NESTED)
        memmove(thread->open, thread->open + 1, --thread->depth * sizeof *thread->open);
    thread->open[thread->depth++] = start;
}

static tp_jit_cost finish(compiler_thread *thread, uint64_t method_id, int64_t time_ns)
{
    for (size_t i = thread->depth; i-- > 0;) {
        const started *start = &thread->open[i];
        if (start->method_id != method_id)
            continue;
        double elapsed_ns = (double)time_ns - (double)start->time_ns;
        if (i > 0)
            thread->open[i - 1].nested_ns += elapsed_ns;
        thread->depth = i;
        return (tp_jit_cost){
            .count = 1,
            .timed_count = 1,
            .time_ns = elapsed_ns > start->nested_ns ? elapsed_ns - start->nested_ns : 0,
            .il_bytes = start->il_bytes,
        };
    }
    return (tp_jit_cost){.count = 1};
}

static void on_load(jit_analysis *self, compiler_thread *thread, const tp_event *event)
{
    tp_cursor payload = tp_event_payload(event);
    uint64_t method_id = tp_cursor_u64(&payload);
    tp_cursor_skip(&payload, sizeof(uint64_t)); /* module */
    compilation done = {
        .address = tp_cursor_u64(&payload), .time_ns = event->time_ns, .pid = event->pid};
    uint32_t native_bytes = tp_cursor_u32(&payload);
    tp_cursor_skip(&payload, sizeof(uint32_t)); /* token */
    uint32_t flags = tp_cursor_u32(&payload);
    if (!(flags & TP_METHOD_JITTED) || (flags & TP_METHOD_HELPER))
        return;
    done.tier = flags >> TP_METHOD_TIER_SHIFT & TP_METHOD_TIER_MASK;
    done.thread = (uint32_t)(thread - self->threads.items);
    thread->is_background |=
        done.tier == TP_METHOD_TIER_1 || done.tier == TP_METHOD_TIER_1_INSTRUMENTED;
    done.cost = finish(thread, method_id, event->time_ns);
    done.cost.native_bytes = native_bytes;
    if (tp_filter_keeps_event(self->filter, event))
        TP_PUSH(self->compilations, done);
}

static void on_event(void *context, const tp_event *event)
{
    compiler_thread *thread = thread_of(context, event->thread);
    if (event->schema->id == TP_RUNTIME_JIT_START)
        on_start(thread, event);
    else
        on_load(context, thread, event);
}

static void begin_file(void *self, tp_pass *pass)
{
    tp_pass_code(pass);
    tp_pass_add(pass, (tp_sink){.self = self, .wants = wants, .event = on_event});
}

static void add_cost(tp_jit_cost *sum, const tp_jit_cost *more)
{
    sum->count += more->count;
    sum->timed_count += more->timed_count;
    sum->time_ns += more->time_ns;
    sum->il_bytes += more->il_bytes;
    sum->native_bytes += more->native_bytes;
}

static int by_identity(const void *left, const void *right)
{
    const tp_jit_method *a = left;
    const tp_jit_method *b = right;
    int order = strcmp(a->name, b->name);
    if (order == 0)
        order = strcmp(a->module, b->module);
    return order ? order : TP_COMPARE(a->tier, b->tier);
}

static int by_falling_cost(const void *left, const void *right)
{
    const tp_jit_cost *a = &((const tp_jit_method *)left)->cost;
    const tp_jit_cost *b = &((const tp_jit_method *)right)->cost;
    int order = TP_COMPARE(b->time_ns, a->time_ns);
    if (order == 0)
        order = TP_COMPARE(b->native_bytes, a->native_bytes);
    return order ? order : by_identity(left, right);
}

static void merge_equal_methods(tp_jit_summary *summary)
{
    TP_SORT(summary->methods, by_identity);
    size_t kept = 0;
    TP_EACH (method, summary->methods) {
        if (kept > 0 && by_identity(&summary->methods.items[kept - 1], method) == 0)
            add_cost(&summary->methods.items[kept - 1].cost, &method->cost);
        else
            summary->methods.items[kept++] = *method;
    }
    summary->methods.count = kept;
}

static tp_function function_of(const tp_code *code)
{
    return (tp_function){.name = code && code->name ? code->name : "[unknown]",
                         .module = code ? code->module->name : ""};
}

/* A profile that holds only the compiled functions, each marked as the user's or not. */
static tp_profile *mark_compiled(const jit_analysis *jit, tp_pass *pass)
{
    tp_profile *functions = tp_profile_new(TP_UNIT_COUNT);
    TP_EACH (done, jit->compilations)
        tp_profile_add_function(
            functions,
            function_of(tp_code_map_find(pass->code, done->pid, done->address, done->time_ns)));
    tp_pass_mark_mine(pass, functions);
    return functions;
}

static bool is_mine(tp_profile *marked, tp_function function)
{
    uint32_t index = tp_profile_add_function(marked, function);
    return marked->functions.items[index].mine;
}

static void end_file(void *self, tp_pass *pass)
{
    jit_analysis *jit = self;
    tp_jit_summary *summary = &jit->summary;
    tp_profile *marked = pass->query->only_mine && pass->trace ? mark_compiled(jit, pass) : NULL;
    TP_EACH (done, jit->compilations) {
        const tp_code *code = tp_code_map_find(pass->code, done->pid, done->address, done->time_ns);
        tp_function function = function_of(code);
        tp_jit_method method = {.name = function.name,
                                .module = function.module,
                                .tier = done->tier,
                                .cost = done->cost};
        if (!tp_filter_keeps_names(jit->filter, method.name, method.module) ||
            (marked && !is_mine(marked, function)))
            continue;
        method.name = tp_intern_string(&jit->names, method.name);
        method.module = tp_intern_string(&jit->names, method.module);
        add_cost(&summary->total, &method.cost);
        if (jit->threads.items[done->thread].is_background)
            add_cost(&summary->background, &method.cost);
        add_cost(&summary->tiers[method.tier], &method.cost);
        TP_PUSH(summary->methods, method);
    }
    tp_profile_free(marked);
    TP_VEC_FREE(jit->compilations);
    TP_VEC_FREE(jit->threads);
    tp_map_free(&jit->thread_numbers);
    merge_equal_methods(summary);
}

static void rank_methods(void *self, tp_query *query)
{
    (void)query;
    jit_analysis *jit = self;
    TP_SORT(jit->summary.methods, by_falling_cost);
}

static void free_analysis(void *self)
{
    jit_analysis *jit = self;
    TP_VEC_FREE(jit->summary.methods);
    tp_intern_free(&jit->names);
    free(jit);
}

const tp_jit_summary *tp_query_jit(tp_query *query)
{
    jit_analysis *jit = tp_alloc(1, sizeof *jit);
    jit->filter = &query->filter;
    tp_query_add_analysis(query, (tp_analysis){.self = jit,
                                               .begin = begin_file,
                                               .end = end_file,
                                               .finish = rank_methods,
                                               .free = free_analysis});
    return &jit->summary;
}
