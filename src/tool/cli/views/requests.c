#include "tool/base/units.h"
#include "tool/cli/command.h"
#include "tool/cli/request_views.h"
#include "tool/cli/symbol_options.h"
#include "tool/cli/trust.h"
#include "tool/query/requests/coverage.h"

#include <math.h>

enum {
    TEXT_ROWS = 20,
    TEXT_DELAYS_PER_ROUTE = 3,
};

/* A route's lesser delays are shown if they take this share of its time. */
static const double SMALLEST_SHARE = 0.15;
static const double SMALLEST_FIRST_SHARE = 0.05;

static const tp_option OPTIONS[] = {
    {"slowest", NULL, TP_OPTION_SWITCH, NULL, "a row for each request, the slowest first"},
    {0},
};

static void print_json(const tp_input *input, const tp_request_report *report)
{
    size_t limit = tp_row_limit(input->args, TEXT_ROWS);
    tp_json json = tp_request_json_begin(input, report);
    tp_json_begin_array(&json, "rows");
    TP_EACH (request, report->listed) {
        tp_json_begin_object(&json, NULL);
        tp_request_json(&json, report, request);
        tp_json_end_object(&json);
    }
    for (size_t i = 0;
         !report->options.listed_count && i < tp_rows_shown(report->routes.count, limit); i++) {
        if (report->routes.items[i]->count == 0)
            continue;
        tp_json_begin_object(&json, NULL);
        tp_route_json(&json, report, report->routes.items[i]);
        tp_json_end_object(&json);
    }
    tp_json_end_array(&json);
    tp_json_end_object(&json);
}

static void add_split(tp_table *table, const int64_t time_ns[TP_TIME_KINDS])
{
    char *split = tp_time_split_text(time_ns, 2);
    tp_table_text(table, split);
    free(split);
}

static void print_routes(const tp_request_report *report, size_t limit)
{
    static const tp_column COLUMNS[] = {
        {NULL, "Route", TP_COLUMN_TEXT},   {NULL, "Count", TP_COLUMN_COUNT},
        {NULL, "Errors", TP_COLUMN_COUNT}, {NULL, "Median", TP_COLUMN_DURATION},
        {NULL, "p95", TP_COLUMN_DURATION}, {NULL, "p99", TP_COLUMN_DURATION},
        {NULL, "Max", TP_COLUMN_DURATION}, {NULL, "Total", TP_COLUMN_DURATION},
        {NULL, "Mostly", TP_COLUMN_TEXT},  {0},
    };
    tp_table table = {.columns = COLUMNS, .limit = limit};
    TP_EACH (item, report->routes) {
        const tp_route *route = *item;
        const int64_t times_ns[] = {route->latency.p50_ns, route->latency.p95_ns,
                                    route->latency.p99_ns, route->latency.max_ns, route->total_ns};
        tp_table_text(&table, route->name);
        tp_table_number(&table, (double)route->count);
        tp_table_number(&table, (double)route->errors);
        for (size_t i = 0; i < TP_COUNT_OF(times_ns); i++)
            tp_table_number(&table, route->count ? (double)times_ns[i] : NAN);
        add_split(&table, route->count ? route->time_ns : route->all_time_ns);
    }
    tp_table_print(&table);
    tp_table_free(&table);
}

/* Time that has no line says nothing that the table of routes has not. Returns the shares' sum. */
static double add_delays(tp_table *table, const tp_request_report *report, const tp_route *route)
{
    tp_delays delays = tp_delays_of_route(report, route);
    /* On a busy machine, waiting for a CPU would make every line look small. */
    double own_ns = tp_route_all_ns(route) - (double)route->all_time_ns[TP_TIME_RUNNABLE];
    size_t shown = 0;
    double shares = 0;
    TP_EACH (delay, delays) {
        double share = tp_share((double)delay->total_ns, tp_route_all_ns(route));
        bool is_worth =
            (double)delay->total_ns >= (shown ? SMALLEST_SHARE : SMALLEST_FIRST_SHARE) * own_ns ||
            tp_delay_repeats(delay);
        if (!tp_delay_is_located(delay) || !is_worth || shown == TEXT_DELAYS_PER_ROUTE)
            continue;
        char *text = tp_delay_text(delay);
        tp_table_text(table, shown++ ? "" : route->name);
        tp_table_number(table, share);
        shares += share;
        tp_table_text(table, tp_time_kind_name(delay->kind));
        tp_table_text(table, text);
        free(text);
    }
    TP_VEC_FREE(delays);
    return shares;
}

static void print_delays(const tp_request_report *report, size_t limit, tp_notes *notes)
{
    static const tp_column COLUMNS[] = {{NULL, "Route", TP_COLUMN_TEXT},
                                        {NULL, "Share", TP_COLUMN_SHARE},
                                        {NULL, "Kind", TP_COLUMN_TEXT},
                                        {NULL, "Where", TP_COLUMN_TEXT},
                                        {0}};
    tp_table table = {.columns = COLUMNS};
    bool overlap = false;
    for (size_t i = 0; i < tp_rows_shown(report->routes.count, limit); i++)
        overlap |= add_delays(&table, report, report->routes.items[i]) > 1;
    if (overlap)
        tp_notes_explain(
            notes, "steps_overlap",
            "A route's shares add up to over 100%% where it did several things at once.");
    if (table.cells.count > 0) {
        putchar('\n');
        tp_print_heading("Where each route's time went");
        tp_table_print(&table);
    }
    tp_table_free(&table);
}

static void print_slowest(const tp_request_report *report)
{
    static const tp_column COLUMNS[] = {
        {NULL, "Took", TP_COLUMN_DURATION},
        {NULL, "Began at", TP_COLUMN_DURATION},
        {NULL, "Id", TP_COLUMN_TEXT},
        {NULL, "Route", TP_COLUMN_TEXT},
        {NULL, "Status", TP_COLUMN_TEXT},
        {NULL, "Mostly", TP_COLUMN_TEXT},
        {0},
    };
    tp_table table = {.columns = COLUMNS};
    TP_EACH (request, report->listed) {
        tp_table_number(&table, (double)request->duration_ns);
        tp_table_number(&table, (double)request->start_ns);
        tp_table_text(&table, tp_request_id_of(request).text);
        tp_table_text(&table, tp_request_text(report->tracker, request->route));
        tp_table_text(&table, tp_request_outcome(request).text);
        add_split(&table, request->time_ns);
    }
    tp_table_print(&table);
    tp_table_free(&table);
}

static int print(const tp_input *input, const tp_request_report *report)
{
    tp_coverage_note_waits(report, false, &input->query->notes);
    tp_coverage_note_queueing(report->tracker, &input->query->notes);
    if (tp_wants_json(input->args)) {
        print_json(input, report);
        return TP_EXIT_OK;
    }
    tp_print_heading("%s request%s, in wall time", tp_show_count(report->count).text,
                     tp_plural(report->count));
    if (report->routes.count == 0) {
        tp_print_line("%s", tp_why_no_requests(report));
    } else if (report->options.listed_count) {
        print_slowest(report);
    } else {
        print_routes(report, tp_row_limit(input->args, TEXT_ROWS));
        print_delays(report, tp_row_limit(input->args, TEXT_ROWS), &input->query->notes);
    }
    tp_trust_print(input->trace, NULL);
    if (report->routes.count > 0) {
        putchar('\n');
        tp_print_line("Next: tracepipe report %s request %s", input->typed,
                      report->options.listed_count ? "ID" : "slowest --route ROUTE");
    }
    return TP_EXIT_OK;
}

static int run(const tp_args *args)
{
    tp_request_report_options options = {0};
    if (tp_args_switch(args, "slowest", false))
        options.listed_count = tp_rows_shown(SIZE_MAX, tp_row_limit(args, TEXT_ROWS));
    return tp_run_request_view(args, options, print);
}

const tp_variant tp_view_requests = {
    .name = "requests",
    .summary = "a web service's routes: their latency, and the lines that caused it",
    .rank = 60,
    .options = {OPTIONS, tp_symbol_options},
    .run = run,
};
