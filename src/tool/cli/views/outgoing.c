#include "tool/base/units.h"
#include "tool/cli/command.h"
#include "tool/cli/request_views.h"
#include "tool/cli/symbol_options.h"
#include "tool/cli/trust.h"

#include <math.h>

enum {
    TEXT_ROWS = 20
};

static const tp_column COLUMNS[] = {
    {NULL, "Total", TP_COLUMN_DURATION},
    {NULL, "Calls", TP_COLUMN_COUNT},
    {NULL, "Mean", TP_COLUMN_DURATION},
    {NULL, "Longest", TP_COLUMN_DURATION},
    {NULL, "Most in a request", TP_COLUMN_COUNT},
    {NULL, "Made in", TP_COLUMN_TEXT},
    {NULL, "Call", TP_COLUMN_TEXT},
    {0},
};

static void print_json(const tp_input *input, const tp_request_report *report,
                       const tp_delays *calls)
{
    tp_json json = tp_request_json_begin(input, report);
    tp_json_begin_array(&json, "rows");
    for (size_t i = 0; i < tp_rows_shown(calls->count, tp_row_limit(input->args, TEXT_ROWS)); i++) {
        const tp_delay *call = &calls->items[i];
        tp_json_begin_object(&json, NULL);
        tp_delay_json(&json, call);
        tp_json_uint(&json, "count", call->count);
        tp_json_int(&json, "total_ns", call->total_ns);
        tp_json_int(&json, "max_ns", call->max_ns);
        tp_json_uint(&json, "most_in_request", call->most_in_request);
        tp_json_end_object(&json);
    }
    tp_json_end_array(&json);
    tp_json_end_object(&json);
}

static void print_text(const tp_input *input, const tp_request_report *report,
                       const tp_delays *calls)
{
    tp_print_heading("HTTP calls and database commands, in wall time");
    tp_table table = {.columns = COLUMNS, .limit = tp_row_limit(input->args, TEXT_ROWS)};
    TP_EACH (call, *calls) {
        char *place = tp_code_line_text(call->place);
        tp_table_number(&table, (double)call->total_ns);
        tp_table_number(&table, (double)call->count);
        tp_table_number(&table, (double)call->total_ns / (double)call->count);
        tp_table_number(&table, (double)call->max_ns);
        tp_table_number(&table, call->most_in_request ? (double)call->most_in_request : NAN);
        tp_table_text(&table, place);
        tp_table_text(&table, *call->what ? call->what : "(SQL not recorded)");
        free(place);
    }
    if (calls->count > 0)
        tp_table_print(&table);
    else if (tp_args_are_filtered(input->args))
        tp_print_line("No calls match. Try it without the filters.");
    else if (report->tracker->coverage.has_session[TP_OWN_SESSION_CALLS])
        tp_print_line("The program made none through HttpClient, Entity Framework Core or Npgsql.");
    else
        tp_print_line("No calls found. Record them with `tracepipe collect --requests`.");
    tp_trust_print(input->trace, NULL);
    tp_table_free(&table);
}

static int print(const tp_input *input, const tp_request_report *report)
{
    tp_delays calls = tp_delays_outgoing(report);
    (tp_wants_json(input->args) ? print_json : print_text)(input, report, &calls);
    TP_VEC_FREE(calls);
    return TP_EXIT_OK;
}

static int run(const tp_args *args)
{
    return tp_run_request_view(args, (tp_request_report_options){0}, print);
}

const tp_variant tp_view_outgoing = {
    .name = "outgoing",
    .summary = "HTTP calls and database commands, alike ones together",
    .rank = 62,
    .options = {tp_symbol_options},
    .run = run,
};
