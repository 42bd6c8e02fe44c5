#include "tool/cli/measure_options.h"

#include "tool/cli/table.h"

const tp_option tp_measure_options[] = {
    {"measure", NULL, TP_OPTION_CHOICE, TP_MEASURE_NAMES, "what the stacks are weighed by [time]"},
    {0},
};

/* Two sentences: that there is none, and why. Free it. */
static char *explain_absence(const tp_args *args, tp_coverage coverage, const char *what,
                             const char *advice)
{
    if (coverage == TP_NOT_RECORDED)
        return tp_format("No %s were recorded. %s", what, advice);
    if (coverage == TP_NO_RUNTIME)
        return tp_format(
            "No %s: no .NET runtime answered while this was recorded. A Native AOT "
            "program must be built with <EventSourceSupport>true</EventSourceSupport>.",
            what);
    if (coverage == TP_RUNTIME_CANNOT)
        return tp_format("No %s: .NET in a browser does not report them.", what);
    if (tp_args_are_filtered(args))
        return tp_format("No %s match. Try it without the filters.", what);
    if (coverage == TP_RECORDED)
        return tp_format("No %s. They were being recorded, so none happened.", what);
    return tp_format("No %s found. Either none happened, or they were not recorded. %s", what,
                     advice);
}

void tp_print_absence(const tp_args *args, tp_coverage coverage, const char *what,
                      const char *advice)
{
    char *text = explain_absence(args, coverage, what, advice);
    tp_print_line("%s", text);
    free(text);
}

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
    tp_print_absence(args, profile->coverage, measure->noun, measure->advice);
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
    if (request.lists_requests)
        measured->requests = tp_query_requests(
            measured->input.query,
            (tp_request_report_options){.listed_count = SIZE_MAX, .without_lines = true});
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
    char *why = explain_absence(args, profile->coverage, measure->noun, measure->advice);
    why[0] = 'n'; /* after the colon */
    tp_error_set(error, TP_EXIT_FAILED, "%s: %s", path, why);
    free(why);
    return false;
}

void tp_measured_close(tp_measured *measured)
{
    tp_input_close(&measured->input);
}
