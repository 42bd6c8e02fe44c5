#include "tool/query/gc.h"
#include "tool/base/units.h"
#include "tool/cli/command.h"
#include "tool/cli/measure_options.h"
#include "tool/cli/trust.h"
#include "tool/model/runtime_events.h"

#include <math.h>

enum {
    TEXT_ROWS = 20
};

static const tp_option OPTIONS[] = {
    {"order", NULL, TP_OPTION_CHOICE, "pause|time", "longest pause or earliest first [pause]"},
    {0},
};

static const tp_column COLUMNS[] = {
    {"pid", "Process", TP_COLUMN_ID}, /* in text only where there are several */
    {"number", "GC", TP_COLUMN_ID},
    {"time_ns", "At", TP_COLUMN_DURATION},
    {"pause_ns", "Pause", TP_COLUMN_DURATION},
    {"duration_ns", NULL, TP_COLUMN_DURATION},
    {"generation", "Gen", TP_COLUMN_ID},
    {"kind", "Kind", TP_COLUMN_TEXT},
    {"reason", "Reason", TP_COLUMN_TEXT},
    {"before_bytes", "Before", TP_COLUMN_BYTES},
    {"after_bytes", "After", TP_COLUMN_BYTES},
    {"promoted_bytes", "Survived", TP_COLUMN_BYTES},
    {"large_object_bytes", NULL, TP_COLUMN_BYTES},
    {0},
};

static const tp_column REASON_COLUMNS[] = {
    {"pause_ns", "Paused", TP_COLUMN_DURATION},
    {"count", "Count", TP_COLUMN_COUNT},
    {"gen2_count", "Of gen 2", TP_COLUMN_COUNT},
    {"reason", "Reason", TP_COLUMN_TEXT},
    {NULL, "Cause", TP_COLUMN_TEXT},
    {0},
};

static int compare_pauses(const void *left, const void *right)
{
    const tp_gc_collection *a = left;
    const tp_gc_collection *b = right;
    return a->pause_ns != b->pause_ns ? TP_COMPARE(b->pause_ns, a->pause_ns)
                                      : TP_COMPARE(a->start_ns, b->start_ns);
}

static double if_known(int64_t value)
{
    return value == TP_GC_UNKNOWN ? NAN : (double)value;
}

static void fill(tp_table *table, const tp_gc_report *report, bool by_pause)
{
    TP_VEC(tp_gc_collection) rows = {0};
    TP_EACH (collection, report->collections)
        TP_PUSH(rows, *collection);
    if (by_pause)
        TP_SORT(rows, compare_pauses);
    TP_EACH (row, rows) {
        tp_table_id(table, row->pid);
        tp_table_id(table, row->number);
        tp_table_number(table, (double)row->start_ns);
        tp_table_number(table, (double)row->pause_ns);
        tp_table_number(table, if_known(row->end_ns) - (double)row->start_ns);
        tp_table_id(table, row->generation);
        tp_table_text(table, tp_gc_kind_name(row->kind));
        tp_table_text(table, row->reason);
        tp_table_number(table, if_known(row->before_bytes));
        tp_table_number(table, if_known(row->after_bytes));
        tp_table_number(table, if_known(row->promoted_bytes));
        tp_table_number(table, if_known(row->large_bytes));
    }
    TP_VEC_FREE(rows);
}

/* `json` is NULL for text. */
static void show_reasons(const tp_gc_report *report, tp_json *json)
{
    tp_table table = {.columns = REASON_COLUMNS};
    TP_EACH (total, report->by_reason) {
        tp_table_number(&table, total->pause_ns);
        tp_table_number(&table, (double)total->count);
        tp_table_number(&table, (double)total->full_count);
        tp_table_text(&table, total->reason);
        tp_table_text(&table, tp_gc_reason_meaning(total->reason));
    }
    if (json)
        tp_table_json(&table, json, "by_reason");
    else
        tp_table_print(&table);
    tp_table_free(&table);
}

static void point_to_large_objects(const tp_input *input, const tp_gc_report *report)
{
    uint64_t count = 0;
    TP_EACH (total, report->by_reason)
        count += tp_gc_reason_is_large(total->reason) ? total->count : 0;
    if (count == 0)
        return;
    putchar('\n');
    tp_print_line(
        "Objects of 85,000 bytes or more caused %s collection%s. To see who makes them%s:",
        tp_show_count(count).text, tp_plural(count),
        report->allocation_basis == TP_ALLOCATIONS_NONE
            ? ", record with --profile gc-verbose, and then run"
            : "");
    tp_print_line("  tracepipe report %s alloc --heap large --by line", input->typed);
}

static double paused_share(const tp_gc_report *report)
{
    return tp_share((double)report->pause_ns, (double)report->duration_ns);
}

static double if_paused(const tp_gc_report *report, int64_t pause_ns)
{
    return report->pauses.count > 0 ? (double)pause_ns : NAN;
}

static void print_json(const tp_input *input, const tp_gc_report *report, const tp_table *table)
{
    bool has_rate = report->allocated_bytes_per_second > 0;
    const char *basis = report->allocation_basis == TP_ALLOCATIONS_NONE && has_rate
                            ? "heap sizes"
                            : tp_allocation_basis_name(report->allocation_basis);
    tp_json json = {.out = stdout};
    tp_json_begin_object(&json, NULL);
    tp_trust_json(&json, input->trace, NULL);
    tp_json_string(&json, "clock", "wall");
    tp_json_int(&json, "duration_ns", report->duration_ns);
    tp_json_uint(&json, "collections", report->collections.count);
    tp_json_begin_array(&json, "by_generation");
    for (size_t generation = 0; generation < TP_GC_GENERATIONS; generation++)
        tp_json_uint(&json, NULL, report->by_generation[generation]);
    tp_json_end_array(&json);
    tp_json_uint(&json, "pauses", report->pauses.count);
    tp_json_int(&json, "pause_ns", report->pause_ns);
    tp_json_number(&json, "paused_share", paused_share(report));
    tp_json_number(&json, "pause_p50_ns", if_paused(report, report->median_pause_ns));
    tp_json_number(&json, "pause_p90_ns", if_paused(report, report->p90_pause_ns));
    tp_json_number(&json, "pause_p99_ns", if_paused(report, report->p99_pause_ns));
    tp_json_number(&json, "pause_max_ns", if_paused(report, report->max_pause_ns));
    tp_json_uint(&json, "other_suspensions", report->other_suspensions);
    tp_json_string(&json, "allocation_basis", basis);
    tp_json_number(&json, "allocated_bytes", has_rate ? round(report->allocated_bytes) : NAN);
    tp_json_number(&json, "allocated_bytes_per_second",
                   has_rate ? round(report->allocated_bytes_per_second) : NAN);
    show_reasons(report, &json);
    tp_table_json(table, &json, "rows");
    tp_json_end_object(&json);
}

static void print_totals(const tp_gc_report *report)
{
    static const char *const sources[TP_ALLOCATION_BASIS_COUNT] = {
        [TP_ALLOCATIONS_NONE] = "estimated from heap sizes, from the first collection to the last",
        [TP_ALLOCATIONS_TICKS] = "by allocation ticks",
        [TP_ALLOCATIONS_SAMPLES] = "estimated from allocation samples",
    };
    tp_print_line("  Generations  %s of gen 0, %s of gen 1, %s of gen 2",
                  tp_show_count(report->by_generation[0]).text,
                  tp_show_count(report->by_generation[1]).text,
                  tp_show_count(report->by_generation[2]).text);
    tp_print_line("  Paused       %s in %s pause%s, %s of the time",
                  tp_show_duration((double)report->pause_ns).text,
                  tp_show_count(report->pauses.count).text, tp_plural(report->pauses.count),
                  tp_show_share(paused_share(report)).text);
    tp_print_line("  Each pause   median %s, p90 %s, p99 %s, longest %s",
                  tp_show_duration((double)report->median_pause_ns).text,
                  tp_show_duration((double)report->p90_pause_ns).text,
                  tp_show_duration((double)report->p99_pause_ns).text,
                  tp_show_duration((double)report->max_pause_ns).text);
    if (report->allocated_bytes_per_second > 0)
        tp_print_line("  Allocated    %s, or %s/s (%s)",
                      tp_show_bytes(report->allocated_bytes).text,
                      tp_show_bytes(report->allocated_bytes_per_second).text,
                      sources[report->allocation_basis]);
    if (report->most_large_bytes > 0)
        tp_print_line("  Large        the large object heap held at most %s after a collection",
                      tp_show_bytes((double)report->most_large_bytes).text);
    if (report->other_suspensions > 0)
        tp_print_line("  Not counted  %s suspension%s for other reasons, such as sampling",
                      tp_show_count(report->other_suspensions).text,
                      tp_plural(report->other_suspensions));
}

static void print_text(const tp_input *input, const tp_gc_report *report, const tp_table *table)
{
    size_t count = report->collections.count;
    tp_print_heading("%s garbage collection%s in %s of wall time%s", tp_show_count(count).text,
                     tp_plural(count), tp_show_duration((double)report->duration_ns).text,
                     input->query->processes.count > 1 ? ", all processes added" : "");
    if (count == 0) {
        static const tp_event_needs NEEDS = {.either = {{TP_KEYWORD_GC, TP_PROVIDER_LEVEL_INFO}}};
        tp_print_absence(input->args, tp_coverage_of(&input->query->recorded, &NEEDS),
                         "collections", "To record them: tracepipe collect --profile gc-collect");
    } else {
        print_totals(report);
        putchar('\n');
        show_reasons(report, NULL);
        putchar('\n');
        tp_table_print(table);
        point_to_large_objects(input, report);
    }
    tp_trust_print(input->trace, NULL);
}

static int run(const tp_args *args)
{
    tp_input input;
    tp_input_open_report(&input, args);
    tp_gc *gc = tp_gc_new(&input.query->filter);
    tp_input_add(&input, tp_gc_sink(gc));
    tp_error error;
    bool read = tp_input_read(&input, &error);
    if (read) {
        tp_column columns[TP_COUNT_OF(COLUMNS)];
        memcpy(columns, COLUMNS, sizeof columns);
        columns[0].heading = input.query->processes.count > 1 ? columns[0].heading : NULL;
        tp_table table = {.columns = columns, .limit = tp_row_limit(args, TEXT_ROWS)};
        fill(&table, tp_gc_result(gc), tp_args_choice(args, "order", 0) == 0);
        (tp_wants_json(args) ? print_json : print_text)(&input, tp_gc_result(gc), &table);
        tp_table_free(&table);
    }
    tp_gc_free(gc);
    tp_input_close(&input);
    return read ? TP_EXIT_OK : tp_error_report(&error);
}

const tp_variant tp_view_gc = {
    .name = "gc",
    .summary = "garbage collections, their pauses, and the allocation rate",
    .rank = 110,
    .options = {OPTIONS},
    .run = run,
};
