#include "tool/base/units.h"
#include "tool/cli/command.h"
#include "tool/cli/heap.h"
#include "tool/cli/input.h"
#include "tool/cli/target_options.h"

enum {
    TEXT_ROWS = 25
};

static const tp_option OPTIONS[] = {
    {"sort", NULL, TP_OPTION_CHOICE, "retained|bytes|count", "what to order by [retained]"},
    {"process-id", "-p", TP_OPTION_COUNT, "PID",
     "take a snapshot of this process, in place of FILE"},
    {"diagnostic-port", "--dport", TP_OPTION_PATH, "PATH[,connect]",
     "or of the runtime on this socket"},
    {"report-type", "-t", TP_OPTION_CHOICE, "heapstat", "accepted, as by dotnet-gcdump"},
    {0},
};

static const tp_column COLUMNS[] = {
    {"retained", "Retained", TP_COLUMN_BYTES},
    {"retained_share", "Share", TP_COLUMN_SHARE},
    {"bytes", "Own size", TP_COLUMN_BYTES},
    {"count", "Count", TP_COLUMN_COUNT},
    {"type", "Type", TP_COLUMN_TEXT},
    {"root", NULL, TP_COLUMN_TEXT},
    {0},
};

static void fill(tp_table *table, const tp_heap_summary *summary, tp_heap_paths *paths,
                 tp_heap_order order)
{
    tp_heap_totals holders = tp_heap_totals_ranked(&summary->by_path, TP_HEAP_BY_RETAINED);
    const char **roots = tp_heap_main_roots(paths, &holders);
    tp_heap_totals types = tp_heap_totals_ranked(&summary->by_type, order);
    TP_EACH (total, types) {
        tp_table_number(table, (double)total->retained);
        tp_table_number(table, tp_share((double)total->retained, (double)summary->bytes));
        tp_table_number(table, (double)total->bytes);
        tp_table_number(table, (double)total->count);
        tp_table_text(table, tp_heap_paths_name(paths, total->type));
        tp_table_text(table, roots[total->type]);
    }
    TP_VEC_FREE(types);
    free((void *)roots);
    TP_VEC_FREE(holders);
}

static void print_json(const tp_snapshot *snapshot, const tp_table *table)
{
    tp_json json = {.out = stdout};
    tp_json_begin_object(&json, NULL);
    tp_snapshot_json(snapshot, &json);
    tp_table_json(table, &json, "rows");
    tp_json_end_object(&json);
}

static void print_text(const tp_snapshot *snapshot, const tp_table *table, const char *path)
{
    const tp_heap_summary *summary = &snapshot->summary;
    tp_print_heading("%s in %s objects (%s of them placeholders, such as roots)",
                     tp_show_bytes((double)summary->bytes).text,
                     tp_show_count((uint64_t)summary->objects).text,
                     tp_show_count((uint64_t)summary->placeholders).text);
    tp_print_line("Retained is what would be freed with a type's instances, so the rows overlap.");
    putchar('\n');
    tp_table_print(table);
    tp_snapshot_print_caveats(snapshot, path);
    if (path) {
        putchar('\n');
        char *typed = tp_spell_paths(&path, 1);
        tp_print_line("To see what holds a type: tracepipe heap why %s TYPE", typed);
        free(typed);
    }
}

static int run(const tp_args *args)
{
    const char *path = tp_args_operand(args, 0);
    if ((path != NULL) == tp_args_have_target(args))
        tp_usage_error(args, "name either a FILE or a process, with -p PID.");
    tp_heap_paths paths = {0};
    tp_snapshot snapshot;
    tp_error error;
    if (!tp_snapshot_load(&snapshot, args, path, &paths, &error))
        return tp_error_report(&error);

    tp_table table = {.columns = COLUMNS, .limit = tp_row_limit(args, TEXT_ROWS)};
    fill(&table, &snapshot.summary, &paths,
         (tp_heap_order)tp_args_choice(args, "sort", TP_HEAP_BY_RETAINED));
    if (tp_wants_json(args))
        print_json(&snapshot, &table);
    else
        print_text(&snapshot, &table, path);
    tp_table_free(&table);
    tp_heap_summary_free(&snapshot.summary);
    tp_heap_paths_free(&paths);
    return TP_EXIT_OK;
}

const tp_command tp_command_heap_report = {
    .name = "heap report",
    .usage = "FILE|-p PID [OPTIONS]",
    .summary = "show which types retain the memory",
    .details = "FILE is a .gcdump from any tool, or a trace that holds a heap snapshot.",
    .examples = {"tracepipe heap report app.gcdump",
                 "tracepipe heap report app.gcdump --sort count -n 10"},
    .topic = TP_TOPIC_MEMORY,
    .rank = 20,
    .max_operands = 1,
    .options = {OPTIONS, tp_table_options, tp_input_options},
    .run = run,
};
