#include "tool/cli/request_views.h"

#include "tool/base/units.h"
#include "tool/cli/trust.h"
#include "tool/query/requests/coverage.h"

/* Kinds of time below this share of a request are not worth a mention. */
static const double SMALLEST_SHARE = 0.02;

int tp_run_request_view(const tp_args *args, tp_request_report_options options,
                        int (*print)(const tp_input *input, const tp_request_report *report))
{
    if (tp_args_has(args, "thread") || tp_args_has(args, "state") || tp_args_has(args, "include") ||
        tp_args_has(args, "exclude"))
        tp_usage_error(args,
                       "this view follows work across threads and stacks, so it does not take "
                       "--thread, --state, --include or --exclude. Try --route or --from.");
    tp_input input;
    tp_input_open_report(&input, args);
    if (options.id)
        input.query->requests.id = options.id;
    const tp_request_report *report = tp_query_requests(input.query, options);
    tp_error error;
    int exit_code = TP_EXIT_OK;
    if (tp_input_read(&input, &error)) {
        tp_coverage_note_requests(&report->tracker->coverage, &input.query->notes);
        exit_code = print(&input, report);
    } else {
        exit_code = tp_error_report(&error);
    }
    tp_input_close(&input);
    return exit_code;
}

const char *tp_why_no_requests(const tp_request_report *report)
{
    if (tp_request_report_has_requests(report))
        return "No request matches. Try it without the filters.";
    if (report->tracker->coverage.has_session[TP_OWN_SESSION_REQUESTS])
        return "No ASP.NET Core request began during the recording. Record while the service is in "
               "use.";
    return "The trace has no requests. Record them with `tracepipe collect --requests`.";
}

tp_json tp_request_json_begin(const tp_input *input, const tp_request_report *report)
{
    const tp_request_coverage *coverage = &report->tracker->coverage;
    tp_json json = {.out = stdout};
    tp_json_begin_object(&json, NULL);
    tp_json_string(&json, "clock", "wall");
    tp_trust_json(&json, input->trace, NULL);
    tp_json_uint(&json, "requests", report->count);
    tp_json_uint(&json, "unfinished_requests", report->unfinished_count);
    tp_json_uint(&json, "earlier_requests", coverage->begun_before);
    tp_json_uint(&json, "broken_requests", coverage->broken + coverage->without_id);
    return json;
}

char *tp_time_split_text(const int64_t time_ns[TP_TIME_KINDS], size_t most)
{
    double left[TP_TIME_KINDS];
    double total_ns = 0;
    for (size_t kind = 0; kind < TP_TIME_KINDS; kind++)
        total_ns += left[kind] = (double)time_ns[kind];
    tp_buffer text = {0};
    for (size_t shown = 0; shown < most; shown++) {
        tp_time_kind largest = 0;
        for (tp_time_kind kind = 0; kind < TP_TIME_KINDS; kind++)
            largest = left[kind] > left[largest] ? kind : largest;
        double share = tp_share(left[largest], total_ns);
        if (share < SMALLEST_SHARE)
            break;
        tp_buffer_printf(&text, "%s%.0f%% %s", shown ? ", " : "", 100 * share,
                         tp_time_kind_phrase(largest));
        left[largest] = 0;
    }
    char *result = tp_strdup(tp_buffer_cstring(&text));
    tp_buffer_free(&text);
    return result;
}

void tp_waits_json(tp_json *json, const char *key, const tp_delays *waits, size_t limit)
{
    tp_json_begin_array(json, key);
    for (size_t i = 0; i < tp_rows_shown(waits->count, limit); i++) {
        tp_json_begin_object(json, NULL);
        tp_delay_json(json, &waits->items[i]);
        tp_json_uint(json, "count", waits->items[i].count);
        tp_json_int(json, "wait_ns", waits->items[i].total_ns);
        tp_json_int(json, "max_ns", waits->items[i].max_ns);
        tp_json_end_object(json);
    }
    tp_json_end_array(json);
}

void tp_waits_print(const tp_delays *waits, size_t limit)
{
    static const tp_column COLUMNS[] = {
        {NULL, "Waited", TP_COLUMN_DURATION},  {NULL, "Waits", TP_COLUMN_COUNT},
        {NULL, "Longest", TP_COLUMN_DURATION}, {NULL, "Kind", TP_COLUMN_TEXT},
        {NULL, "Where", TP_COLUMN_TEXT},       {0},
    };
    tp_table table = {.columns = COLUMNS, .limit = limit};
    TP_EACH (wait, *waits) {
        char *text = tp_delay_text(wait);
        tp_table_number(&table, (double)wait->total_ns);
        tp_table_number(&table, (double)wait->count);
        tp_table_number(&table, (double)wait->max_ns);
        tp_table_text(&table, tp_time_kind_name(wait->kind));
        tp_table_text(&table, text);
        free(text);
    }
    tp_table_print(&table);
    tp_table_free(&table);
}
