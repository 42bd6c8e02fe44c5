#include "tool/cli/input.h"

#include "tool/base/log.h"
#include "tool/base/units.h"

#include <sys/stat.h>

const tp_option tp_input_options[] = {
    {"strict", NULL, TP_OPTION_SWITCH, NULL, "fail on a cut or damaged trace"},
    {0},
};

const tp_option tp_filter_options[] = {
    {"from", NULL, TP_OPTION_DURATION, "TIME", "only from this long after the start of the trace"},
    {"to", NULL, TP_OPTION_DURATION, "TIME", "only before this long after the start"},
    {"thread", NULL, TP_OPTION_TEXT, "ID,...", "only these threads; repeats"},
    {"state", NULL, TP_OPTION_CHOICE, "running|waiting|all", "only samples in this state"},
    {"include", NULL, TP_OPTION_TEXT, "NAME",
     "only stacks with a function or module that contains NAME, or matches it if it has a *; "
     "repeats"},
    {"exclude", NULL, TP_OPTION_TEXT, "NAME", "no stacks with such a function or module; repeats"},
    {0},
};

const char *tp_given_filter(const tp_args *args, const char *except)
{
    for (const tp_option *option = tp_filter_options; option->name; option++)
        if (tp_args_has(args, option->name) && !(except && strcmp(option->name, except) == 0))
            return option->name;
    return NULL;
}

static void parse_threads(tp_input *input)
{
    tp_texts lists = tp_args_all(input->args, "thread");
    TP_EACH (list, lists) {
        char *copy = tp_strdup(*list);
        for (char *rest = copy; rest;) {
            const char *word = strsep(&rest, ",");
            uint64_t thread;
            if (!tp_parse_count(word + strspn(word, " "), &thread))
                tp_usage_error(input->args,
                               "--thread takes thread ids, not '%s'. `tracepipe report FILE "
                               "threads` lists them.",
                               word);
            TP_PUSH(input->threads, thread);
        }
        free(copy);
    }
    TP_VEC_FREE(lists);
}

static tp_state chosen_states(const tp_args *args, tp_state otherwise)
{
    static const tp_state STATES[] = {TP_STATE_RUNNING, TP_STATE_WAITING, TP_STATE_ALL};
    int choice = tp_args_choice(args, "state", -1);
    return choice < 0 ? otherwise : STATES[choice];
}

void tp_input_open(tp_input *input, const tp_args *args, const char *path)
{
    *input = (tp_input){.args = args,
                        .path = path,
                        .includes = tp_args_all(args, "include"),
                        .excludes = tp_args_all(args, "exclude")};
    parse_threads(input);
    input->filter = (tp_filter){
        .from_ns = tp_args_duration(args, "from", INT64_MIN),
        .to_ns = tp_args_duration(args, "to", INT64_MAX),
        .threads = input->threads.items,
        .thread_count = input->threads.count,
        .states = chosen_states(args, TP_STATE_ALL),
        .includes = input->includes.items,
        .include_count = input->includes.count,
        .excludes = input->excludes.items,
        .exclude_count = input->excludes.count,
    };
    if (input->filter.from_ns >= input->filter.to_ns)
        tp_usage_error(args, "--from must be earlier than --to.");
}

void tp_input_close(tp_input *input)
{
    if (input->reader)
        tp_reader_free(input->reader);
    tp_samples_free(input->samples);
    tp_code_map_free(input->code);
    TP_VEC_FREE(input->sinks);
    TP_VEC_FREE(input->threads);
    TP_VEC_FREE(input->includes);
    TP_VEC_FREE(input->excludes);
}

void tp_input_add(tp_input *input, tp_sink sink)
{
    TP_PUSH(input->sinks, sink);
}

tp_code_map *tp_input_code(tp_input *input)
{
    if (!input->code) {
        input->code = tp_code_map_new();
        tp_input_add(input, tp_code_map_sink(input->code));
    }
    return input->code;
}

tp_tally_options tp_input_tally(tp_input *input, int64_t time_slice_ns)
{
    return (tp_tally_options){tp_input_code(input), input->filter, time_slice_ns};
}

void tp_input_want_samples(tp_input *input, int64_t time_slice_ns)
{
    tp_tally_options options = tp_input_tally(input, time_slice_ns);
    input->samples = tp_samples_new(&options);
    tp_input_add(input, tp_samples_sink(input->samples));
}

bool tp_input_learn_names(tp_input *input, tp_code_map *code, tp_error *error)
{
    const char *path = input->path;
    tp_sink sink = tp_code_map_sink(code);
    struct stat status;
    if (strcmp(path, "-") == 0 || (stat(path, &status) == 0 && !S_ISREG(status.st_mode))) {
        tp_log_warning("%s can be read only once, so only code named before an event has a name. "
                       "Save it to a file first.",
                       path);
        tp_input_add(input, sink);
        return true;
    }
    tp_reader *reader =
        tp_reader_new(&(tp_reader_options){.name = path, .sinks = &sink, .sink_count = 1});
    bool ok = tp_reader_read_file(reader, path, error);
    tp_reader_free(reader);
    return ok;
}

bool tp_input_read(tp_input *input, tp_error *error)
{
    input->reader = tp_reader_new(&(tp_reader_options){.name = input->path,
                                                       .sinks = input->sinks.items,
                                                       .sink_count = input->sinks.count,
                                                       .time_order = input->time_order,
                                                       .gcdump = input->gcdump});
    if (!tp_reader_read_file(input->reader, input->path, error))
        return false;
    if (input->gcdump && input->gcdump->size > 0)
        return true;
    const tp_trace *trace = input->trace = tp_reader_trace(input->reader);
    if (trace->complete)
        return true;
    if (tp_args_switch(input->args, "strict", false))
        return tp_fail(error, TP_EXIT_FAILED,
                       "%s: %s. Leave out --strict to use the %s event%s before that.", input->path,
                       trace->damage, tp_show_count(trace->events).text, tp_plural(trace->events));
    tp_log_warning("%s: %s. Using the %s event%s before that.", input->path, trace->damage,
                   tp_show_count(trace->events).text, tp_plural(trace->events));
    return true;
}

tp_profile *tp_input_profile(tp_input *input, tp_state otherwise, tp_lines *lines)
{
    tp_samples_view view = {.states = chosen_states(input->args, otherwise), .lines = lines};
    return tp_samples_profile(input->samples, view);
}
