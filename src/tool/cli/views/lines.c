#include "tool/base/units.h"
#include "tool/cli/command.h"
#include "tool/cli/line_report.h"
#include "tool/cli/trust.h"
#include "tool/host/file.h"
#include "tool/query/line_totals.h"

enum {
    TEXT_ROWS = 20
};

static const double worth_a_note = 0.01; /* of the whole profile */

static const tp_column columns[] = {
    {"self", "Self", TP_COLUMN_SHARE},        {"total", "Total", TP_COLUMN_SHARE},
    {"self_samples", NULL, TP_COLUMN_COUNT},  {NULL, "Line", TP_COLUMN_TEXT},
    {"function", "Function", TP_COLUMN_TEXT}, {"module", "Module", TP_COLUMN_TEXT},
    {"file", NULL, TP_COLUMN_TEXT},           {"line", NULL, TP_COLUMN_ID},
    {"why_no_line", NULL, TP_COLUMN_TEXT},    {0},
};

/* The time that has no line for one reason, and the module with the hottest such function. */
typedef struct shortfall {
    double share;
    const char *module;
} shortfall;

static void add_row(const tp_line_report *report, const tp_total *total, tp_table *table,
                    shortfall shortfalls[TP_GAP_COUNT])
{
    const tp_profile *profile = report->profile;
    const tp_frame *frame = &profile->frames.items[total->key];
    const tp_function *function = &profile->functions.items[frame->function];
    double self = tp_share(total->self, profile->weight);
    const char *why = NULL;
    if (frame->line == 0) {
        tp_line_gap gap = tp_line_report_gap(report, function);
        why = tp_line_gap_label(gap);
        shortfalls[gap].share += self;
        if (!shortfalls[gap].module)
            shortfalls[gap].module = function->module;
    }
    char *place =
        why ? tp_format("(%s)", why) : tp_format("%s:%u", tp_path_base(frame->file), frame->line);
    tp_table_number(table, self);
    tp_table_number(table, tp_share(total->total, profile->weight));
    tp_table_number(table, (double)total->self_count);
    tp_table_text(table, place);
    tp_table_text(table, function->name);
    tp_table_text(table, function->module);
    tp_table_text(table, frame->file);
    tp_table_id(table, frame->line);
    tp_table_text(table, why);
    free(place);
}

static void note_shortfalls(const shortfall shortfalls[TP_GAP_COUNT])
{
    for (tp_line_gap gap = 0; gap < TP_GAP_COUNT; gap++)
        if (shortfalls[gap].share >= worth_a_note && tp_line_gap_remedy(gap))
            tp_print_line("Note: %s of the time has no line (%s, as in %s). %s",
                          tp_show_share(shortfalls[gap].share).text, tp_line_gap_label(gap),
                          shortfalls[gap].module, tp_line_gap_remedy(gap));
}

static bool print(const tp_line_report *report, tp_error *error)
{
    (void)error;
    tp_table table = {.columns = columns, .limit = tp_row_limit(report->args, TEXT_ROWS)};
    shortfall shortfalls[TP_GAP_COUNT] = {0};
    tp_totals totals = tp_totals_by_line(report->profile);
    TP_EACH (total, totals)
        add_row(report, total, &table, shortfalls);
    tp_print_samples_report(report->args, "Hottest lines", report->trace, report->profile, &table);
    if (!tp_wants_json(report->args)) {
        note_shortfalls(shortfalls);
        tp_line_report_note_bias(report);
    }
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
    .options = {tp_symbol_options},
    .run = run,
};
