#include "tool/cli/command.h"
#include "tool/cli/request_views.h"
#include "tool/cli/symbol_options.h"
#include "tool/cli/trust.h"
#include "tool/query/requests/coverage.h"

enum {
    TEXT_ROWS = 20
};

static int print(const tp_input *input, const tp_request_report *report)
{
    size_t limit = tp_row_limit(input->args, TEXT_ROWS);
    tp_delays waits = tp_delays_waiting(report);
    tp_coverage_note_waits(report, true, &input->query->notes);
    if (tp_wants_json(input->args)) {
        tp_json json = tp_request_json_begin(input, report);
        tp_waits_json(&json, "rows", &waits, limit);
        tp_json_end_object(&json);
    } else {
        tp_print_heading("Where %s waited, in wall time, all added",
                         tp_request_report_has_requests(report) ? "requests" : "threads");
        if (waits.count > 0)
            tp_waits_print(&waits, limit);
        else
            tp_print_line("%s", tp_args_are_filtered(input->args)
                                    ? "No waits match. Try it without the filters."
                                    : "No waits found.");
        tp_trust_print(input->trace, NULL);
    }
    TP_VEC_FREE(waits);
    return TP_EXIT_OK;
}

static int run(const tp_args *args)
{
    return tp_run_request_view(args, (tp_request_report_options){.needs_samples = true}, print);
}

const tp_variant tp_view_waits = {
    .name = "waits",
    .summary = "where threads blocked or code awaited, and who held each lock",
    .rank = 63,
    .options = {tp_symbol_options},
    .run = run,
};
