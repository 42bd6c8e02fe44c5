#include "tool/cli/process_list.h"

#include "tool/base/text.h"
#include "tool/base/units.h"

#include <math.h>

enum {
    ARGUMENT_COLUMNS = 100
};

#define COLUMNS(running)                                                                          \
    {                                                                                             \
        {"pid", "Process", TP_COLUMN_ID}, {"name", "Name", TP_COLUMN_TEXT},                       \
            {"running_ns", running, TP_COLUMN_DURATION}, {"cpu_ns", NULL, TP_COLUMN_DURATION},    \
            {"share", "Share", TP_COLUMN_SHARE}, {"samples", NULL, TP_COLUMN_COUNT},              \
            {"start_ns", "From", TP_COLUMN_DURATION}, {"duration_ns", "For", TP_COLUMN_DURATION}, \
            {"function", "Mostly in", TP_COLUMN_TEXT}, {NULL, "Arguments", TP_COLUMN_TEXT},       \
            {"command_line", NULL, TP_COLUMN_TEXT}, {"file", NULL, TP_COLUMN_TEXT},               \
            {"files", NULL, TP_COLUMN_COUNT}, {0},                                                \
    }

static const tp_column CPU_COLUMNS[] = COLUMNS("CPU");
static const tp_column ESTIMATE_COLUMNS[] = COLUMNS("Running (est.)");

static int by_falling_time(const void *left, const void *right)
{
    const tp_traced_process *a = left;
    const tp_traced_process *b = right;
    if (a->running_ns != b->running_ns)
        return TP_COMPARE(b->running_ns, a->running_ns);
    return a->span.from_ns != b->span.from_ns ? TP_COMPARE(a->span.from_ns, b->span.from_ns)
                                              : TP_COMPARE(a->pid, b->pid);
}

static void add_row(tp_table *table, const tp_traced_process *process, double all_ns)
{
    tp_table_id(table, process->pid);
    tp_table_text(table, process->name);
    tp_table_number(table, process->running_ns);
    tp_table_number(table, process->has_cpu_clock ? process->running_ns : NAN);
    tp_table_number(table, tp_share(process->running_ns, all_ns));
    tp_table_number(table, (double)process->samples);
    tp_table_number(table, (double)process->span.from_ns);
    tp_table_number(table, (double)process->duration_ns);
    tp_table_text(table, process->hottest ? process->hottest : "");
    tp_buffer arguments = {0};
    tp_text_fit(&arguments, process->arguments, ARGUMENT_COLUMNS);
    tp_table_text(table, tp_buffer_cstring(&arguments));
    tp_buffer_free(&arguments);
    tp_table_text(table, *process->command_line ? process->command_line : NULL);
    tp_table_text(table, process->path);
    tp_table_number(table, (double)process->file_count);
}

tp_table tp_process_list(const tp_query *query, size_t rows)
{
    tp_table table = {.columns = CPU_COLUMNS, .limit = rows};
    tp_traced_processes sorted = {0};
    double all_ns = 0;
    TP_EACH (process, query->processes) {
        TP_PUSH(sorted, *process);
        all_ns += process->running_ns;
        if (process->running_ns > 0 && !process->has_cpu_clock)
            table.columns = ESTIMATE_COLUMNS;
    }
    TP_SORT(sorted, by_falling_time);
    TP_EACH (process, sorted)
        add_row(&table, process, all_ns);
    TP_VEC_FREE(sorted);
    return table;
}
