#include "tool/cli/measure.h"

#include "tool/cli/table.h"

const tp_option tp_measure_options[] = {
    {"measure", NULL, TP_OPTION_CHOICE, TP_MEASURE_NAMES, "what the stacks are weighed by [time]"},
    {0},
};

void tp_print_none_found(const tp_args *args, const char *what, const char *advice)
{
    if (tp_args_are_filtered(args))
        tp_print_line("No %s match. Try it without the filters.", what);
    else
        tp_print_line("No %s found. %s", what, advice);
}

void tp_print_none_measured(const tp_args *args, const tp_measure *measure,
                            const tp_profile *profile)
{
    (void)profile;
    tp_print_none_found(args, measure->noun, measure->advice);
}

static const tp_result *ask(tp_input *input, tp_measure_request request)
{
    int choice = tp_args_choice(input->args, "measure", -1);
    const tp_measure *otherwise = request.measure ? request.measure : &tp_measure_time;
    input->query->grouping = request.grouping;
    input->query->with_lines = request.lines;
    if (request.sink)
        tp_input_add(input, *request.sink);
    return tp_input_measure(input, choice < 0 ? otherwise : tp_measures[choice], request.states);
}

int tp_finish_measure_view(tp_input *input, tp_measure_request request, tp_profile_printer *print)
{
    const tp_result *result = ask(input, request);
    tp_error error;
    int code =
        tp_input_read(input, &error) ? print(input, result->profile) : tp_error_report(&error);
    tp_input_close(input);
    return code;
}

int tp_run_measure_view(const tp_args *args, tp_measure_request request, tp_profile_printer *print)
{
    tp_input input;
    tp_input_open_report(&input, args);
    return tp_finish_measure_view(&input, request, print);
}

bool tp_measured_read(tp_measured *measured, const tp_args *args, const char *const *paths,
                      size_t count, tp_measure_request request, tp_error *error)
{
    *measured = (tp_measured){0};
    tp_input_open_all(&measured->input, args, paths, count);
    const tp_result *result = ask(&measured->input, request);
    if (!tp_input_read(&measured->input, error))
        return false;
    const tp_measure *measure = measured->measure = result->measure;
    const tp_profile *profile = measured->profile = result->profile;
    measured->name = tp_measure_name(measure, profile);
    measured->title = tp_measure_title(measure, profile);
    const char *path = measured->input.path;
    if (profile->weight > 0)
        return true;
    if (profile->other_state_weight > 0)
        return tp_fail(error, TP_EXIT_FAILED, "%s: no samples are in that state. Try --state all.",
                       path);
    if (tp_args_are_filtered(args))
        return tp_fail(error, TP_EXIT_FAILED, "%s: no %s match. Try it without the filters.", path,
                       measure->noun);
    return tp_fail(error, TP_EXIT_FAILED, "%s: the trace has no %s. %s", path, measure->noun,
                   measure->advice);
}

void tp_measured_close(tp_measured *measured)
{
    tp_input_close(&measured->input);
}
