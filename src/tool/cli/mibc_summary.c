#include "tool/cli/mibc_summary.h"

#include "tool/base/log.h"
#include "tool/base/units.h"
#include "tool/cli/table.h"

static const struct reason {
    const char *key;
    const char *phrase; /* the name of the assembly, if any, follows it */
} REASONS[] = {
    [TP_OMISSION_MISSING] = {"missing_assembly", "assembly not found: "},
    [TP_OMISSION_MISMATCHED] = {"mismatched_assembly", "assembly differs or is damaged: "},
    [TP_OMISSION_NO_DETAILS] = {"no_type_arguments",
                                "generic, and its type arguments were not recorded"},
    [TP_OMISSION_UNDESCRIBED] = {"undescribed", "the trace lacks the event of its type or module"},
    [TP_OMISSION_UNSUPPORTED] = {"unsupported_type", "uses a type that a profile cannot name"},
    [TP_OMISSION_DYNAMIC] = {"dynamic", "made at run time, so there is nothing to compile"},
    [TP_OMISSION_FILTERED] = {"filtered", "excluded by an option"},
};

/* The methods that stayed out for one reason. */
typedef struct cause {
    const tp_omitted *example;
    uint64_t methods;
} cause;
typedef TP_VEC(cause) causes;

static int compare_causes(const void *a, const void *b)
{
    const cause *first = a;
    const cause *second = b;
    return first->methods != second->methods ? TP_COMPARE(second->methods, first->methods)
                                             : TP_COMPARE(first->example, second->example);
}

static causes causes_of(const tp_mibc_builder *builder)
{
    causes all = {0};
    TP_RESERVE(all, TP_COUNT_OF(REASONS));
    tp_map indexes = {0};
    TP_EACH (omitted, builder->omitted) {
        uint64_t *index =
            tp_map_at(&indexes, tp_hash_mix(omitted->why, (uintptr_t)omitted->assembly));
        if (!*index) {
            TP_PUSH(all, (cause){.example = omitted});
            *index = all.count;
        }
        all.items[*index - 1].methods++;
    }
    tp_map_free(&indexes);
    TP_SORT(all, compare_causes);
    return all;
}

void tp_mibc_warn_of_assemblies(const tp_mibc_builder *builder)
{
    causes all = causes_of(builder);
    TP_EACH (each, all) {
        if (each->example->why == TP_OMISSION_MISMATCHED)
            tp_log_warning("%s It is skipped. Give the very build that ran with -r.",
                           each->example->refusal);
        if (each->example->why == TP_OMISSION_MISSING)
            tp_log_warning("the assembly %s was not found, so it is skipped. Give its file or "
                           "folder with -r.",
                           each->example->assembly);
    }
    TP_VEC_FREE(all);
}

static void add_cells(tp_table *table, const tp_omitted *omitted)
{
    char *phrase = tp_format("%s%s", REASONS[omitted->why].phrase, omitted->assembly);
    tp_table_text(table, phrase);
    tp_table_text(table, REASONS[omitted->why].key);
    tp_table_text(table, *omitted->assembly ? omitted->assembly : NULL);
    tp_table_text(table, omitted->method);
    free(phrase);
}

static tp_table table_of_causes(const tp_args *args, const tp_mibc_builder *builder)
{
    static const tp_column columns[] = {
        {"methods", "Methods", TP_COLUMN_COUNT}, {NULL, "Left out because", TP_COLUMN_TEXT},
        {"reason", NULL, TP_COLUMN_TEXT},        {"assembly", NULL, TP_COLUMN_TEXT},
        {"example", "Such as", TP_COLUMN_TEXT},  {0},
    };
    tp_table table = {.columns = columns, .limit = tp_row_limit(args, 0)};
    causes all = causes_of(builder);
    TP_EACH (each, all) {
        tp_table_number(&table, (double)each->methods);
        add_cells(&table, each->example);
    }
    TP_VEC_FREE(all);
    return table;
}

static tp_table table_of_methods(const tp_args *args, const tp_mibc_builder *builder)
{
    static const tp_column columns[] = {
        {NULL, "Left out because", TP_COLUMN_TEXT},
        {"reason", NULL, TP_COLUMN_TEXT},
        {"assembly", NULL, TP_COLUMN_TEXT},
        {"method", "Method", TP_COLUMN_TEXT},
        {0},
    };
    tp_table table = {.columns = columns, .limit = tp_row_limit(args, 0)};
    TP_EACH (omitted, builder->omitted)
        add_cells(&table, omitted);
    return table;
}

typedef struct totals {
    uint64_t with_counts;
    uint64_t with_weights;
} totals;

static totals totals_of(const tp_mibc_builder *builder)
{
    totals sum = {0};
    TP_EACH (entry, builder->entries) {
        sum.with_counts += entry->records.count > 0;
        sum.with_weights += entry->weight > 0;
    }
    return sum;
}

static void print_json(const tp_mibc_summary *summary, const tp_table *by_cause,
                       const tp_table *by_method)
{
    const tp_mibc_builder *builder = summary->builder;
    totals sum = totals_of(builder);
    tp_json json = {.out = stdout};
    tp_json_begin_object(&json, NULL);
    tp_json_string(&json, "output", summary->output);
    tp_json_bool(&json, "complete", summary->complete);
    tp_json_uint(&json, "lost", summary->lost);
    tp_json_uint(&json, "methods", builder->entries.count);
    tp_json_uint(&json, "with_counts", sum.with_counts);
    tp_json_uint(&json, "with_weights", sum.with_weights);
    tp_json_uint(&json, "unusable_counts", builder->unusable_counts);
    tp_json_uint(&json, "unnamed_samples", builder->unnamed_handles);
    tp_json_uint(&json, "left_out", builder->omitted.count);
    tp_table_json(by_cause, &json, "rows");
    tp_table_json(by_method, &json, "left_out_methods");
    tp_json_end_object(&json);
}

static void print_text(const tp_mibc_summary *summary, const tp_table *table)
{
    const tp_mibc_builder *builder = summary->builder;
    totals sum = totals_of(builder);
    tp_print_heading("%s method%s went into %s, and %s did not",
                     tp_show_count(builder->entries.count).text, tp_plural(builder->entries.count),
                     summary->output, tp_show_count(builder->omitted.count).text);
    tp_print_line("With the JIT's counts: %s. With weights from samples: %s.",
                  tp_show_count(sum.with_counts).text, tp_show_count(sum.with_weights).text);
    if (builder->unusable_counts)
        tp_print_line(
            "Sets of counts dropped, as cut short or unlike those of an earlier trace: %s.",
            tp_show_count(builder->unusable_counts).text);
    if (builder->unnamed_handles)
        tp_print_line("Sampled classes and call targets that are listed as unknown: %s.",
                      tp_show_count(builder->unnamed_handles).text);
    if (builder->omitted.count > 0) {
        putchar('\n');
        tp_table_print(table);
    }
}

void tp_mibc_summary_print(const tp_args *args, const tp_mibc_summary *summary, bool lists_each)
{
    tp_table by_cause = table_of_causes(args, summary->builder);
    tp_table by_method = table_of_methods(args, summary->builder);
    if (tp_wants_json(args))
        print_json(summary, &by_cause, &by_method);
    else
        print_text(summary, lists_each ? &by_method : &by_cause);
    tp_table_free(&by_cause);
    tp_table_free(&by_method);
}
