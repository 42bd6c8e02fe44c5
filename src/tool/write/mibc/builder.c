#include "tool/write/mibc/builder.h"

void tp_mibc_builder_free(tp_mibc_builder *builder)
{
    TP_EACH (entry, builder->entries) {
        TP_VEC_FREE(entry->calls);
        tp_pgo_free(&entry->records);
    }
    TP_VEC_FREE(builder->entries);
    TP_VEC_FREE(builder->omitted);
    tp_image_free(&builder->image);
    tp_map_free(&builder->entry_indexes);
    tp_map_free(&builder->omitted_counts);
    tp_intern_free(&builder->texts);
}

/* The state of adding one run. */
typedef struct merge {
    tp_mibc_builder *builder;
    const tp_mibc_source *source;
    tp_resolver resolver;
    uint32_t *tokens; /* by method; 0 for one that stays out */
    tp_map omitted_counts;
    tp_buffer scratch;
} merge;

static const char *keep_text(tp_mibc_builder *builder, const char *text, const char *otherwise)
{
    return tp_intern_string(&builder->texts, text ? text : otherwise);
}

/* Names repeat within a run, so only those beyond the count of any earlier run are news. */
static void note_omitted(merge *adding, const tp_run_method *method, tp_omission why,
                         const char *assembly, const char *refusal)
{
    tp_mibc_builder *builder = adding->builder;
    tp_omitted omitted = {keep_text(builder, method->fullname, "[unknown]"), why,
                          keep_text(builder, assembly, ""), keep_text(builder, refusal, "")};
    uint64_t key = tp_hash_mix(why, (uintptr_t)omitted.method);
    uint64_t *listed = tp_map_at(&builder->omitted_counts, key);
    if (++*tp_map_at(&adding->omitted_counts, key) > *listed) {
        ++*listed;
        TP_PUSH(builder->omitted, omitted);
    }
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* The compilers pass over a whole group if it names an assembly that they may not look into. */
static const char *group_of_latest(merge *adding)
{
    tp_resolver *resolver = &adding->resolver;
    qsort((void *)(resolver->assemblies.items + 1), resolver->assemblies.count - 1,
          sizeof(const char *), compare_texts);
    tp_buffer_clear(&adding->scratch);
    TP_EACH (assembly, resolver->assemblies)
        tp_buffer_printf(&adding->scratch, "%s;", *assembly);
    return tp_intern_string(&adding->builder->texts, tp_buffer_cstring(&adding->scratch));
}

static tp_mibc_entry *entry_of(tp_mibc_builder *builder, uint32_t token)
{
    return &builder->entries.items[tp_map_get(&builder->entry_indexes, token) - 1];
}

static int64_t translate_handle(merge *adding, uint32_t pid, tp_pgo_value kind, uint64_t id)
{
    if (id <= TP_PGO_LAST_UNKNOWN)
        return (int64_t)id;
    uint32_t token = 0;
    if (kind == TP_PGO_TYPE) {
        token = tp_resolver_type(&adding->resolver, pid, id);
    } else {
        const tp_run_method *target = tp_pgo_run_method(adding->source->run, pid, id);
        token = target ? tp_resolver_method(&adding->resolver, target) : 0;
    }
    adding->builder->unnamed_handles += !token;
    /* Different unknowns had better stay different, or the JIT would see one common class. */
    return token ? token : (int64_t)(1 + tp_hash_mix(0, id) % TP_PGO_LAST_UNKNOWN);
}

static void add_counts(merge *adding, const tp_run_method *method, tp_mibc_entry *entry)
{
    tp_pgo_records records = {0};
    bool usable = tp_pgo_from_event(tp_buffer_cursor(&method->counts), &records);
    TP_EACH (record, records)
        for (size_t i = 0; tp_pgo_has_handles(record) && i < tp_pgo_value_count(record); i++)
            record->values[i] = translate_handle(adding, method->pid, tp_pgo_value_of(record),
                                                 (uint64_t)record->values[i]);
    if (entry->runs == 0) {
        entry->records = records;
    } else {
        usable = usable && tp_pgo_add(&entry->records, &records);
        tp_pgo_free(&records);
    }
    entry->runs += usable;
    adding->builder->unusable_counts += !usable;
}

static uint32_t add_method(merge *adding, const tp_run_method *method)
{
    tp_mibc_builder *builder = adding->builder;
    const tp_resolver *resolver = &adding->resolver;
    if (!adding->source->keeps(adding->source->self, method)) {
        note_omitted(adding, method, TP_OMISSION_FILTERED, NULL, NULL);
        return 0;
    }
    uint32_t token = tp_resolver_method(&adding->resolver, method);
    if (!token) {
        note_omitted(adding, method, resolver->omission, resolver->culprit, resolver->refusal);
        return 0;
    }
    uint64_t *index = tp_map_at(&builder->entry_indexes, token);
    if (!*index) {
        TP_PUSH(builder->entries,
                (tp_mibc_entry){.token = token, .group = group_of_latest(adding)});
        *index = builder->entries.count;
    }
    tp_mibc_entry *entry = entry_of(builder, token);
    entry->weight += method->weight;
    if (method->counts.size > 0)
        add_counts(adding, method, entry);
    return token;
}

static void add_call(tp_mibc_entry *caller, uint32_t callee, uint64_t samples)
{
    TP_EACH (call, caller->calls) {
        if (call->key == callee) {
            call->value += samples;
            return;
        }
    }
    TP_PUSH(caller->calls, (tp_map_entry){callee, samples});
}

static void add_calls(merge *adding)
{
    size_t position = 0;
    for (const tp_map_entry *call; (call = tp_map_next(&adding->source->run->calls, &position));) {
        uint32_t caller = adding->tokens[call->key >> 32];
        uint32_t callee = adding->tokens[(uint32_t)call->key];
        if (caller && callee)
            add_call(entry_of(adding->builder, caller), callee, call->value);
    }
}

void tp_mibc_builder_add(tp_mibc_builder *builder, const tp_mibc_source *source)
{
    const tp_pgo_run *run = source->run;
    if (builder->runs++ == 0) {
        builder->is_mono = run->is_mono;
        builder->os = keep_text(builder, run->os, "Unknown");
        builder->architecture = keep_text(builder, run->architecture, "Unknown");
    }
    merge adding = {.builder = builder,
                    .source = source,
                    .resolver = {.image = &builder->image,
                                 .run = run,
                                 .code = source->code,
                                 .references = source->references},
                    .tokens = tp_alloc(run->methods.count, sizeof(uint32_t))};
    for (size_t i = 0; i < run->methods.count; i++)
        if (run->methods.items[i].ran)
            adding.tokens[i] = add_method(&adding, &run->methods.items[i]);
    add_calls(&adding);
    tp_resolver_free(&adding.resolver);
    tp_map_free(&adding.omitted_counts);
    tp_buffer_free(&adding.scratch);
    free(adding.tokens);
}
