#include "tool/base/units.h"
#include "tool/cli/command.h"
#include "tool/cli/heap.h"
#include "tool/cli/input.h"
#include "tool/cli/suggest.h"

enum {
    TEXT_ROWS = 5
};

/* How well a type's name fits what was typed. Only the best fits count. */
typedef enum fit {
    FIT_NONE,
    FIT_PART,
    FIT_SHORT_NAME,
    FIT_EXACT
} fit;

/* "Generic.Dictionary<System.String, Shop.Order>" as "Dictionary<String,Order>". Free it. */
static char *without_namespaces(const char *name)
{
    char *shortened = tp_alloc(strlen(name) + 1, 1);
    char *out = shortened;
    char *word = out;
    for (; *name; name++) {
        if (*name == '.' || *name == '+')
            out = word;
        else if (*name != ' ')
            *out++ = *name;
        if (strchr("<>[],", *name))
            word = out;
    }
    *out = '\0';
    return shortened;
}

static const char *runtime_name_of(const char *word, size_t length)
{
    static const char *const KEYWORDS[][2] = {
        {"bool", "Boolean"}, {"int", "Int32"},     {"uint", "UInt32"},   {"long", "Int64"},
        {"ulong", "UInt64"}, {"short", "Int16"},   {"ushort", "UInt16"}, {"float", "Single"},
        {"nint", "IntPtr"},  {"nuint", "UIntPtr"},
    };
    for (size_t i = 0; i < TP_COUNT_OF(KEYWORDS); i++)
        if (strlen(KEYWORDS[i][0]) == length && strncmp(KEYWORDS[i][0], word, length) == 0)
            return KEYWORDS[i][1];
    return NULL;
}

/* What was typed, without spaces, and with "Int32" for C#'s "int". The other keywords differ from
 * their types only in letter case. Free it. */
static char *respell(const char *typed)
{
    tp_buffer spelled = {0};
    while (*typed) {
        size_t length = TP_MAX(strcspn(typed, "<>[], "), 1);
        const char *name = runtime_name_of(typed, length);
        if (name)
            tp_buffer_text(&spelled, name);
        else if (*typed != ' ')
            tp_buffer_put(&spelled, typed, length);
        typed += length;
    }
    char *text = tp_strdup(tp_buffer_cstring(&spelled));
    tp_buffer_free(&spelled);
    return text;
}

/* Any namespace may be left out, but one that was typed must be right. */
static bool has_typed_words(const char *name, const char *typed)
{
    bool has_all = true;
    while (*typed && has_all) {
        size_t length = strcspn(typed, "<>[],");
        char *word = tp_format("%.*s", (int)length, typed);
        has_all = strcasestr(name, word) != NULL;
        free(word);
        typed += length + (typed[length] != '\0');
    }
    return has_all;
}

static fit fit_of(const char *name, const char *typed, const char *respelled)
{
    if (strcmp(name, typed) == 0)
        return FIT_EXACT;
    char *short_name = without_namespaces(name);
    char *short_typed = without_namespaces(respelled);
    fit found = FIT_NONE;
    if (strcasecmp(short_name, short_typed) == 0 && has_typed_words(name, respelled))
        found = FIT_SHORT_NAME;
    else if (tp_text_matches(name, typed) || tp_text_matches(short_name, respelled))
        found = FIT_PART;
    free(short_typed);
    free(short_name);
    return found;
}

static tp_heap_totals keep_best_fits(const tp_heap_totals *totals, const tp_heap_paths *paths,
                                     const char *typed)
{
    tp_heap_totals kept = tp_heap_totals_ranked(totals, TP_HEAP_BY_RETAINED);
    char *respelled = respell(typed);
    fit best = FIT_PART;
    size_t count = 0;
    TP_EACH (total, kept) {
        fit found = fit_of(tp_heap_paths_name(paths, total->type), typed, respelled);
        if (found > best) {
            best = found;
            count = 0;
        }
        if (found == best)
            kept.items[count++] = *total;
    }
    free(respelled);
    kept.count = count;
    return kept;
}

static int report_no_such_type(const tp_heap_summary *summary, const tp_heap_paths *paths,
                               const char *path, const char *typed)
{
    tp_suggestion suggestion = {.typed = typed};
    tp_intern_table short_names = {0};
    TP_EACH (total, summary->by_type) {
        if (total->count > 0) {
            const char *name = tp_heap_paths_name(paths, total->type);
            char *shortened = without_namespaces(name);
            tp_suggestion_offer(
                &suggestion, strchr(typed, '.') ? name : tp_intern_string(&short_names, shortened));
            free(shortened);
        }
    }
    tp_error error;
    if (suggestion.best)
        tp_error_set(&error, TP_EXIT_FAILED, "%s: no object has a type like '%s'. Did you mean %s?",
                     path, typed, suggestion.best);
    else
        tp_error_set(&error, TP_EXIT_FAILED,
                     "%s: no object has a type like '%s'. `tracepipe heap report` lists the types.",
                     path, typed);
    tp_intern_free(&short_names);
    return tp_error_report(&error);
}

static void print_total(void (*print)(const char *, ...), const char *lead,
                        const tp_heap_total *total)
{
    print("%s%s retained by %s object%s of %s", lead, tp_show_bytes((double)total->retained).text,
          tp_show_count((uint64_t)total->count).text, tp_plural((uint64_t)total->count),
          tp_show_bytes((double)total->bytes).text);
}

static void print_text(tp_heap_paths *paths, const tp_heap_totals *types,
                       const tp_heap_totals *holders, size_t limit)
{
    for (size_t i = 0; i < TP_MIN(types->count, limit); i++) {
        char *lead = tp_format("%s: ", tp_heap_paths_name(paths, types->items[i].type));
        print_total(tp_print_heading, lead, &types->items[i]);
        free(lead);
    }
    if (types->count > limit)
        tp_print_line("… and %s more of the types that match",
                      tp_show_count(types->count - limit).text);
    for (size_t i = 0; i < TP_MIN(holders->count, limit); i++) {
        putchar('\n');
        print_total(tp_print_line, "  ", &holders->items[i]);
        tp_heap_print_path(paths, holders->items[i].path);
    }
    if (holders->count > limit)
        printf("\n  … and %s more path%s\n", tp_show_count(holders->count - limit).text,
               tp_plural(holders->count - limit));
}

static void print_json(const tp_snapshot *snapshot, tp_heap_paths *paths,
                       const tp_heap_totals *holders, size_t limit)
{
    tp_json json = {.out = stdout};
    tp_json_begin_object(&json, NULL);
    tp_snapshot_json(snapshot, &json);
    tp_heap_paths_json(paths, holders, limit, &json, "rows");
    tp_json_end_object(&json);
}

static int run(const tp_args *args)
{
    const char *path = tp_args_operand(args, 0);
    const char *typed = tp_args_operand(args, 1);
    size_t limit = tp_row_limit(args, TEXT_ROWS);
    tp_heap_paths paths = {0};
    tp_snapshot snapshot;
    tp_error error;
    if (!tp_snapshot_load(&snapshot, args, path, &paths, &error))
        return tp_error_report(&error);

    int code = TP_EXIT_OK;
    tp_heap_totals types = keep_best_fits(&snapshot.summary.by_type, &paths, typed);
    tp_heap_totals holders = keep_best_fits(&snapshot.summary.by_path, &paths, typed);
    if (types.count == 0) {
        code = report_no_such_type(&snapshot.summary, &paths, path, typed);
    } else if (tp_wants_json(args)) {
        print_json(&snapshot, &paths, &holders, limit);
    } else {
        print_text(&paths, &types, &holders, limit);
        tp_snapshot_print_caveats(&snapshot, path);
    }
    TP_VEC_FREE(types);
    TP_VEC_FREE(holders);
    tp_heap_summary_free(&snapshot.summary);
    tp_heap_paths_free(&paths);
    return code;
}

const tp_command tp_command_heap_why = {
    .name = "heap why",
    .usage = "FILE TYPE [OPTIONS]",
    .summary = "show the paths from the roots that keep a type alive",
    .details = "TYPE is a full name, a name without its namespaces, a part of a name, or a pattern "
               "with *. Each object is shown on one path: the shortest from a static field, or "
               "failing that from a local variable or a handle.",
    .examples = {"tracepipe heap why app.gcdump Session",
                 "tracepipe heap why app.gcdump 'List<Order>'",
                 "tracepipe heap why app.gcdump 'System.Byte[]' -n 10"},
    .topic = TP_TOPIC_MEMORY,
    .rank = 30,
    .min_operands = 2,
    .max_operands = 2,
    .options = {tp_table_options, tp_input_options},
    .run = run,
};
