#include "tool/cli/measure.h"

#include "tool/cli/symbol_options.h"
#include "tool/cli/table.h"

const tp_option tp_measure_options[] = {
    {"measure", NULL, TP_OPTION_CHOICE, "time|alloc|exceptions|contention",
     "what the stacks are weighed by [time]"},
    {0},
};

static const struct {
    const char *name;
    const char *noun;
    const char *advice;
} MEASURES[] = {
    [TP_MEASURE_TIME] = {"time", "samples",
                         "`tracepipe collect` records them, unless --providers or --profile is "
                         "given: then add --sampler auto."},
    [TP_MEASURE_ALLOC] = {"alloc", "allocations", "Record them with --profile gc-verbose."},
    [TP_MEASURE_EXCEPTIONS] = {"exceptions", "exceptions",
                               "They are recorded by default, or with --clrevents exception."},
    [TP_MEASURE_CONTENTION] = {"contention", "waits for locks",
                               "They are recorded with --clrevents contention."},
};

const char *tp_measure_advice(tp_measure measure)
{
    return MEASURES[measure].advice;
}

void tp_print_none_found(const tp_args *args, const char *what, const char *advice)
{
    if (tp_args_are_filtered(args))
        tp_print_line("No %s match. Try it without the filters.", what);
    else
        tp_print_line("No %s found. %s", what, advice);
}

static void add_sink(tp_measured *measured, tp_measure measure, int64_t time_slice_ns)
{
    tp_input *input = &measured->input;
    tp_tally_options options = tp_input_tally(input, time_slice_ns);
    switch (measure) {
    case TP_MEASURE_TIME:
        tp_input_want_samples(input, time_slice_ns);
        break;
    case TP_MEASURE_ALLOC:
        measured->allocations = tp_allocations_new(&options, NULL);
        tp_input_add(input, tp_allocations_sink(measured->allocations));
        break;
    case TP_MEASURE_EXCEPTIONS:
        measured->exceptions = tp_exceptions_new(&options);
        tp_input_add(input, tp_exceptions_sink(measured->exceptions));
        break;
    case TP_MEASURE_CONTENTION:
        measured->contention = tp_contention_new(&options);
        tp_input_add(input, tp_contention_sink(measured->contention));
        break;
    }
}

static bool read_trace(tp_measured *measured, const tp_args *args, const char *path,
                       tp_measure measure, tp_measure_request request, tp_error *error)
{
    *measured = (tp_measured){0};
    tp_input_open(&measured->input, args, path);
    measured->lines = request.lines ? tp_input_lines(&measured->input) : NULL;
    add_sink(measured, measure, request.time_slice_ns);
    return tp_input_read(&measured->input, error);
}

int tp_run_measure_view(const tp_args *args, tp_measure measure,
                        void (*print)(const tp_measured *measured))
{
    tp_measured measured;
    tp_error error;
    bool ok = read_trace(&measured, args, tp_args_operand(args, 0), measure,
                         (tp_measure_request){.lines = true}, &error);
    if (ok)
        print(&measured);
    tp_measured_close(&measured);
    return ok ? TP_EXIT_OK : tp_error_report(&error);
}

static tp_profile *make_profile(tp_measured *measured, tp_state states)
{
    if (measured->allocations)
        return tp_allocations_profile(measured->allocations, measured->lines);
    if (measured->exceptions)
        return tp_exceptions_profile(measured->exceptions, measured->lines);
    if (measured->contention)
        return tp_contention_profile(measured->contention, measured->lines);
    return tp_input_profile(&measured->input, states, measured->lines);
}

bool tp_measured_read(tp_measured *measured, const tp_args *args, const char *path,
                      tp_measure_request request, tp_error *error)
{
    tp_measure measure = (tp_measure)tp_args_choice(args, "measure", TP_MEASURE_TIME);
    if (!read_trace(measured, args, path, measure, request, error))
        return false;
    const tp_profile *profile = measured->profile = make_profile(measured, request.states);
    measured->name =
        measure == TP_MEASURE_TIME ? tp_profile_clock(profile) : MEASURES[measure].name;
    measured->title = tp_profile_is_elapsed(profile) ? "elapsed" : measured->name;
    if (profile->weight > 0)
        return true;
    if (profile->other_state_weight > 0)
        return tp_fail(error, TP_EXIT_FAILED, "%s: no samples are in that state. Try --state all.",
                       path);
    if (tp_args_are_filtered(args))
        return tp_fail(error, TP_EXIT_FAILED, "%s: no %s match. Try it without the filters.", path,
                       MEASURES[measure].noun);
    return tp_fail(error, TP_EXIT_FAILED, "%s: the trace has no %s. %s", path,
                   MEASURES[measure].noun, MEASURES[measure].advice);
}

void tp_measured_close(tp_measured *measured)
{
    tp_profile_free(measured->profile);
    tp_allocations_free(measured->allocations);
    tp_exceptions_free(measured->exceptions);
    tp_contention_free(measured->contention);
    tp_lines_free(measured->lines);
    tp_input_close(&measured->input);
}
