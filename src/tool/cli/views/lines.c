#include "tool/base/units.h"
#include "tool/cli/call_rows.h"
#include "tool/cli/command.h"
#include "tool/cli/line_report.h"
#include "tool/cli/site.h"
#include "tool/cli/trust.h"
#include "tool/query/line_totals.h"

#include <math.h>

enum {
    TEXT_ROWS = 20
};

static const tp_option options[] = {
    {"inclusive", NULL, TP_OPTION_SWITCH, NULL, "rank by total time, callees included"},
    {0},
};

static const tp_column columns[] = {
    {"self", "Self", TP_COLUMN_SHARE},
    {"total", "Total", TP_COLUMN_SHARE},
    {"self_samples", NULL, TP_COLUMN_COUNT},
    {NULL, "Line", TP_COLUMN_TEXT},
    {"function", "Function", TP_COLUMN_TEXT},
    {"module", "Module", TP_COLUMN_TEXT},
    {"file", NULL, TP_COLUMN_TEXT},
    {"line", NULL, TP_COLUMN_ID},
    {"last_line", NULL, TP_COLUMN_COUNT},
    {"why_no_line", NULL, TP_COLUMN_TEXT},
    {0},
};

static void add_row(const tp_line_report *report, const tp_total *total, tp_table *table)
{
    const tp_profile *profile = report->profile;
    const tp_frame *frame = &profile->frames.items[total->key];
    const tp_function *function = &profile->functions.items[frame->function];
    double self = tp_share(total->self, profile->weight);
    const char *why = frame->line ? NULL : tp_line_gap_label(tp_line_report_gap(report, function));
    char *place = why ? tp_format("(%s)", why) : tp_frame_place(frame);
    tp_table_number(table, self);
    tp_table_number(table, tp_share(total->total, profile->weight));
    tp_table_number(table, (double)total->self_count);
    tp_table_text(table, place);
    tp_table_text(table, function->name);
    tp_table_text(table, function->module);
    tp_table_text(table, frame->file);
    tp_table_id(table, frame->line);
    tp_table_number(table, frame->last_line ? (double)frame->last_line : NAN);
    tp_table_text(table, why);
    free(place);
}

static bool print(const tp_line_report *report, tp_error *error)
{
    (void)error;
    tp_table table = {.columns = columns, .limit = tp_row_limit(report->args, TEXT_ROWS)};
    bool by_total = tp_args_switch(report->args, "inclusive", false);
    if (by_total)
        tp_fold_callers(report->args, report->profile, UINT32_MAX);
    tp_totals totals = tp_totals_by_line(report->profile);
    if (by_total)
        tp_totals_sort_by_total(&totals);
    TP_EACH (total, totals)
        add_row(report, total, &table);
    tp_print_samples_report(report->args, "Hottest lines", report->trace, report->profile, &table);
    TP_VEC_FREE(totals);
    tp_table_free(&table);
    return true;
}

static int run(const tp_args *args)
{
    return tp_line_report_run(args, print);
}

const tp_variant tp_view_lines = {
    .name = "lines",
    .summary = "the source lines that take the most time",
    .rank = -5,
    .options = {options, tp_folding_options, tp_symbol_options},
    .run = run,
};
