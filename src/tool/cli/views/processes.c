#include "tool/base/units.h"
#include "tool/cli/command.h"
#include "tool/cli/process_list.h"
#include "tool/cli/profile_views.h"

enum {
    DEFAULT_ROWS = 30
};

static int print(const tp_input *input, tp_profile *profile)
{
    tp_table table = tp_process_list(input->query, tp_row_limit(input->args, DEFAULT_ROWS));
    if (profile->count > 0 || tp_wants_json(input->args)) {
        tp_print_samples_report(input->args, "Processes", input->trace, profile, &table);
    } else {
        tp_print_heading("Processes: no samples");
        tp_table_print(&table);
        tp_trust_print(input->trace, NULL);
    }
    tp_table_free(&table);
    return TP_EXIT_OK;
}

static int run(const tp_args *args)
{
    tp_input input;
    tp_input_open_report(&input, args);
    input.query->times_processes = true;
    tp_measure_request request = {.states = TP_STATE_RUNNING, .grouping.across_threads = true};
    return tp_finish_measure_view(&input, request, print);
}

const tp_variant tp_view_processes = {
    .name = "processes",
    .summary = "how long each process ran, and in what",
    .rank = -2,
    .run = run,
};
