#include "tool/cli/line_report.h"

#include "tool/query/line_totals.h"
#include "tool/query/trust.h"

int tp_line_report_run(const tp_args *args,
                       bool (*print)(const tp_line_report *report, tp_error *error))
{
    tp_input input;
    tp_input_open_report(&input, args);
    input.query->with_lines = true;
    input.query->marks_mine = true;
    input.query->grouping.across_threads = true;
    const tp_result *samples = tp_input_measure(&input, &tp_measure_time, TP_STATE_RUNNING);

    tp_error error;
    bool done = tp_input_read(&input, &error);
    if (done) {
        tp_lines *lines = input.query->lines;
        tp_line_totals_fold_inlined(samples->profile);
        tp_profile_note_lines(samples->profile, lines);
        done = print(&(tp_line_report){args, input.typed, input.trace, samples->profile, lines},
                     &error);
    }
    tp_input_close(&input);
    return done ? TP_EXIT_OK : tp_error_report(&error);
}

tp_line_gap tp_line_report_gap(const tp_line_report *report, const tp_function *function)
{
    return tp_lines_gap(report->lines, function->module, function->name);
}
