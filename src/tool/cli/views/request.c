#include "tool/base/units.h"
#include "tool/cli/command.h"
#include "tool/cli/request_views.h"
#include "tool/cli/symbol_options.h"
#include "tool/cli/trust.h"
#include "tool/query/requests/coverage.h"

#include <strings.h>

enum {
    TEXT_ROWS = 25
};

/* Shorter steps are left out of the text, unless they are calls or -n is given. */
static const double SMALLEST_SHARE = 0.01;

static const tp_column COLUMNS[] = {
    {NULL, "At", TP_COLUMN_DURATION}, {NULL, "Took", TP_COLUMN_DURATION},
    {NULL, "Times", TP_COLUMN_COUNT}, {NULL, "Kind", TP_COLUMN_TEXT},
    {NULL, "Where", TP_COLUMN_TEXT},  {0},
};

/* Returns how many are left out. */
static size_t keep_longest(tp_delays *delays, const tp_args *args, int64_t duration_ns)
{
    size_t most = tp_rows_shown(delays->count, tp_row_limit(args, TEXT_ROWS));
    bool is_chosen = tp_args_has(args, "number");
    size_t before = delays->count;
    size_t kept = 0;
    TP_EACH (delay, *delays)
        if (kept < most && (is_chosen || tp_time_kind_is_call(delay->kind) ||
                            (double)delay->total_ns >= SMALLEST_SHARE * (double)duration_ns))
            delays->items[kept++] = *delay;
    delays->count = kept;
    return before - kept;
}

static void print_steps(const tp_args *args, const tp_request_report *report,
                        const tp_request_detail *detail)
{
    tp_delays delays = tp_delays_of_request(report, detail);
    size_t left_out = keep_longest(&delays, args, detail->request.duration_ns);
    tp_delays_sort_by_start(&delays);
    tp_table table = {.columns = COLUMNS};
    TP_EACH (delay, delays) {
        char *text = tp_delay_text(delay);
        tp_table_number(&table, (double)(delay->first_ns - detail->request.start_ns));
        tp_table_number(&table, (double)delay->total_ns);
        tp_table_number(&table, (double)delay->count);
        tp_table_text(&table, tp_time_kind_name(delay->kind));
        tp_table_text(&table, text);
        free(text);
    }
    tp_table_print(&table);
    if (left_out > 0)
        tp_print_line("  … and %zu shorter; -n 0 lists all", left_out);
    tp_table_free(&table);
    TP_VEC_FREE(delays);
}

static void print_text(const tp_input *input, const tp_request_report *report,
                       const tp_request_detail *detail)
{
    const tp_request *request = &detail->request;
    char *split = tp_time_split_text(request->time_ns, TP_TIME_KINDS);
    tp_print_heading("%s %s %s of wall time", tp_request_text(report->tracker, request->route),
                     request->unfinished ? "had not ended after" : "took",
                     tp_show_duration((double)request->duration_ns).text);
    tp_print_line("  Id      %s", tp_request_id_of(request).text);
    tp_print_line("  Path    %s", detail->path);
    tp_print_line("  Status  %s", tp_request_outcome(request).text);
    tp_print_line("  Began   %s into the recording",
                  tp_show_duration((double)request->start_ns).text);
    tp_print_line("  Time    %s", split);
    putchar('\n');
    print_steps(input->args, report, detail);
    tp_trust_print(input->trace, NULL);
    free(split);
}

static void print_json(const tp_input *input, const tp_request_report *report,
                       const tp_request_detail *detail)
{
    tp_json json = tp_request_json_begin(input, report);
    tp_request_json(&json, report, &detail->request);
    tp_json_string(&json, "path", detail->path);
    tp_delays delays = tp_delays_of_request(report, detail);
    tp_json_begin_array(&json, "repeated");
    TP_EACH (delay, delays) {
        if (!tp_delay_repeats(delay))
            continue;
        tp_json_begin_object(&json, NULL);
        tp_delay_json(&json, delay);
        tp_json_uint(&json, "count", delay->count);
        tp_json_int(&json, "total_ns", delay->total_ns);
        tp_json_end_object(&json);
    }
    tp_json_end_array(&json);
    TP_VEC_FREE(delays);
    tp_delays steps = tp_delays_in_order(report, detail);
    tp_steps_json(&json, &steps);
    TP_VEC_FREE(steps);
    tp_json_end_object(&json);
}

static int print(const tp_input *input, const tp_request_report *report)
{
    const tp_request_detail *detail = tp_request_report_slowest(report);
    const char *id = report->options.id;
    tp_error error;
    if (!detail && id && tp_request_report_has_requests(report)) {
        tp_error_set(&error, TP_EXIT_FAILED,
                     "%s: no request has the id '%s'. `tracepipe report %s requests --slowest` "
                     "lists them.",
                     input->path, id, input->typed);
        return tp_error_report(&error);
    }
    if (!detail) {
        tp_error_set(&error, TP_EXIT_FAILED, "%s: %s", input->path, tp_why_no_requests(report));
        return tp_error_report(&error);
    }
    tp_notes *notes = &input->query->notes;
    uint64_t matches = report->count + report->unfinished_count;
    if (id && matches > 1)
        tp_notes_warn(notes, "shared_id",
                      "%s requests have this id, and this is the slowest. To choose another, add "
                      "--route.",
                      tp_show_count(matches).text);
    tp_coverage_note_waits(report, detail->request.time_ns[TP_TIME_BLOCKED] > 0, notes);
    tp_coverage_note_queueing(report->tracker, notes);
    (tp_wants_json(input->args) ? print_json : print_text)(input, report, detail);
    return TP_EXIT_OK;
}

static int run(const tp_args *args)
{
    const char *operand = tp_report_operand(args);
    tp_request_report_options options = {
        .details_per_route = 1, .id = strcasecmp(operand, "slowest") == 0 ? NULL : operand};
    return tp_run_request_view(args, options, print);
}

const tp_variant tp_view_request = {
    .name = "request",
    .operand = "ID|slowest",
    .summary = "one request's steps in order, each with its line",
    .rank = 61,
    .options = {tp_symbol_options},
    .run = run,
};
