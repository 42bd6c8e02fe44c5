#include "tool/cli/line_report.h"

#include "tool/cli/table.h"
#include "tool/query/line_totals.h"

int tp_line_report_run(const tp_args *args,
                       bool (*print)(const tp_line_report *report, tp_error *error))
{
    tp_input input;
    tp_input_open(&input, args, tp_args_operand(args, 0));
    tp_input_want_samples(&input, 0);
    tp_lines *lines = tp_input_lines(&input);

    tp_error error;
    bool done = tp_input_read(&input, &error);
    if (done) {
        tp_profile *profile = tp_input_profile(&input, TP_STATE_RUNNING, lines);
        tp_line_totals_fold_inlined(profile);
        done = print(&(tp_line_report){args, input.trace, profile, lines}, &error);
        tp_profile_free(profile);
    }
    tp_lines_free(lines);
    tp_input_close(&input);
    return done ? TP_EXIT_OK : tp_error_report(&error);
}

tp_line_gap tp_line_report_gap(const tp_line_report *report, const tp_function *function)
{
    return tp_lines_gap(report->lines, function->module, function->name);
}

void tp_line_report_note_bias(const tp_line_report *report)
{
    if (report->profile->count > 0 && strcmp(report->profile->sampler, "runtime") == 0)
        tp_print_line("Note: The runtime's sampler stops only at safe points, so it favours some "
                      "lines. Record with --sampler os for true shares.");
}
