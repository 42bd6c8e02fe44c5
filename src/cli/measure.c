#include "cli/measure.h"

#include "analyze/allocations.h"
#include "analyze/contention.h"
#include "analyze/exceptions.h"
#include "cli/symbol_options.h"
#include "cli/table.h"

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

/* Each of these returns NULL if the trace cannot be read. */
typedef tp_profile *profile_reader(tp_input *input, tp_lines *lines, tp_measure_request request,
                                   tp_error *error);

static tp_profile *read_time(tp_input *input, tp_lines *lines, tp_measure_request request,
                             tp_error *error)
{
    tp_input_want_samples(input, request.time_slice_ns);
    if (!tp_input_read(input, error))
        return NULL;
    return tp_input_profile(input, request.states, lines);
}

static tp_profile *read_allocations(tp_input *input, tp_lines *lines, tp_measure_request request,
                                    tp_error *error)
{
    tp_tally_options options = tp_input_tally(input, request.time_slice_ns);
    tp_allocations *allocations = tp_allocations_new(&options, NULL);
    tp_input_add(input, tp_allocations_sink(allocations));
    tp_profile *profile = NULL;
    if (tp_input_read(input, error))
        profile = tp_allocations_profile(allocations, lines);
    tp_allocations_free(allocations);
    return profile;
}

static tp_profile *read_exceptions(tp_input *input, tp_lines *lines, tp_measure_request request,
                                   tp_error *error)
{
    tp_tally_options options = tp_input_tally(input, request.time_slice_ns);
    tp_exceptions *exceptions = tp_exceptions_new(&options);
    tp_input_add(input, tp_exceptions_sink(exceptions));
    tp_profile *profile = NULL;
    if (tp_input_read(input, error))
        profile = tp_exceptions_profile(exceptions, lines);
    tp_exceptions_free(exceptions);
    return profile;
}

static tp_profile *read_contention(tp_input *input, tp_lines *lines, tp_measure_request request,
                                   tp_error *error)
{
    tp_tally_options options = tp_input_tally(input, request.time_slice_ns);
    tp_contention *contention = tp_contention_new(&options);
    tp_input_add(input, tp_contention_sink(contention));
    tp_profile *profile = NULL;
    if (tp_input_read(input, error))
        profile = tp_contention_profile(contention, lines);
    tp_contention_free(contention);
    return profile;
}

bool tp_args_are_filtered(const tp_args *args)
{
    for (const tp_option *option = tp_filter_options; option->name; option++)
        if (tp_args_has(args, option->name))
            return true;
    return false;
}

void tp_print_none_found(const tp_args *args, const char *what, const char *advice)
{
    if (tp_args_are_filtered(args))
        tp_print_line("No %s match. Try it without the filters.", what);
    else
        tp_print_line("No %s found. %s", what, advice);
}

bool tp_measured_read(tp_measured *measured, const tp_args *args, const char *path,
                      tp_measure_request request, tp_error *error)
{
    static profile_reader *const readers[] = {[TP_MEASURE_TIME] = read_time,
                                              [TP_MEASURE_ALLOC] = read_allocations,
                                              [TP_MEASURE_EXCEPTIONS] = read_exceptions,
                                              [TP_MEASURE_CONTENTION] = read_contention};
    tp_measure measure = (tp_measure)tp_args_choice(args, "measure", TP_MEASURE_TIME);
    tp_input_open(&measured->input, args, path);
    measured->lines = request.lines ? tp_input_lines(&measured->input) : NULL;
    const tp_profile *profile = measured->profile =
        readers[measure](&measured->input, measured->lines, request, error);
    if (!profile)
        return false;
    measured->name =
        measure == TP_MEASURE_TIME ? tp_profile_clock(profile) : MEASURES[measure].name;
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
    tp_lines_free(measured->lines);
    tp_input_close(&measured->input);
}
