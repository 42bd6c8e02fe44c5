#include "tool/cli/input.h"

#include "tool/base/log.h"
#include "tool/base/units.h"
#include "tool/cli/command.h"
#include "tool/cli/symbol_options.h"
#include "tool/host/file.h"

#include <strings.h>

const tp_option tp_input_options[] = {
    {"strict", NULL, TP_OPTION_SWITCH, NULL, "fail on a cut or damaged trace"},
    {0},
};

const tp_option tp_filter_options[] = {
    {"from", NULL, TP_OPTION_TEXT, "TIME",
     "only from this time on: 10s after the start, -30s before the end, or 2026-03-14T15:09:26Z"},
    {"to", NULL, TP_OPTION_TEXT, "TIME", "only before such a time"},
    {"process", NULL, TP_OPTION_TEXT, "PID|NAME", "only this process; * is a wildcard; repeats"},
    {"thread", NULL, TP_OPTION_TEXT, "ID,...", "only these threads; repeats"},
    {"state", NULL, TP_OPTION_CHOICE, "running|waiting|all", "only samples in this state"},
    {"include", NULL, TP_OPTION_TEXT, "NAME",
     "only stacks with a function or module that contains NAME, or matches it if it has a *; "
     "repeats"},
    {"exclude", NULL, TP_OPTION_TEXT, "NAME", "no stacks with such a function or module; repeats"},
    {"route", NULL, TP_OPTION_TEXT, "PATTERN",
     "only work for requests whose route contains PATTERN, or matches it if it has a *; repeats"},
    {"request", NULL, TP_OPTION_TEXT, "ID", "only work for this request, or this W3C trace id"},
    {"slower-than", NULL, TP_OPTION_DURATION, "TIME", "only work for requests that took longer"},
    {0},
};

const tp_option tp_my_code_options[] = {
    {"mine", NULL, TP_OPTION_SWITCH, NULL,
     "charge library code to the function of yours that calls it, and show only yours"},
    {"my-code", NULL, TP_OPTION_TEXT, "MODULE",
     "a module that is yours; * is a wildcard; repeats [all but .NET, packages and the system]"},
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

tp_state tp_args_states(const tp_args *args, tp_state otherwise)
{
    static const tp_state STATES[] = {TP_STATE_RUNNING, TP_STATE_WAITING, TP_STATE_ALL};
    int choice = tp_args_choice(args, "state", -1);
    return choice < 0 ? otherwise : STATES[choice];
}

static bool is_view(const char *word)
{
    for (const tp_variant *const *view = tp_views(); *view; view++)
        if (strcasecmp(word, (*view)->name) == 0)
            return true;
    return false;
}

size_t tp_report_file_count(const tp_args *args)
{
    size_t count = 1;
    for (; count < args->operands.count; count++) {
        /* A plain word that is no file is taken for a mistyped view. */
        const char *word = args->operands.items[count];
        if (is_view(word) || (!strpbrk(word, "./\\") && !tp_file_exists(word)))
            break;
    }
    return count;
}

const char *tp_report_operand(const tp_args *args)
{
    return tp_args_operand(args, tp_report_file_count(args) + 1);
}

static tp_time_bound parse_time(const tp_args *args, const char *option)
{
    const char *text = tp_args_text(args, option, NULL);
    tp_time_bound bound = {0};
    if (text && !tp_parse_time_bound(text, &bound))
        tp_usage_error(args,
                       "--%s takes a time such as 10s or dd:hh:mm:ss after the start, -30s before "
                       "the end, or 2026-03-14T15:09:26Z, not '%s'.",
                       option, text);
    return bound;
}

void tp_input_open_all(tp_input *input, const tp_args *args, const char *const *paths, size_t count)
{
    *input = (tp_input){.args = args,
                        .typed = tp_spell_paths(paths, count),
                        .my_modules = tp_args_all(args, "my-code"),
                        .routes = tp_args_all(args, "route"),
                        .includes = tp_args_all(args, "include"),
                        .excludes = tp_args_all(args, "exclude")};
    input->path = tp_strdup(count == 1 ? paths[0] : input->typed);
    parse_threads(input);
    tp_filter filter = tp_filter_all();
    filter.threads = input->threads.items;
    filter.thread_count = input->threads.count;
    filter.states = tp_args_states(args, TP_STATE_ALL);
    filter.includes = input->includes.items;
    filter.include_count = input->includes.count;
    filter.excludes = input->excludes.items;
    filter.exclude_count = input->excludes.count;

    tp_texts processes = tp_args_all(args, "process");
    tp_selection selection = {paths,
                              count,
                              processes.items,
                              processes.count,
                              parse_time(args, "from"),
                              parse_time(args, "to")};
    if (selection.from.origin == TP_TIME_AFTER_START &&
        selection.to.origin == TP_TIME_AFTER_START && selection.from.ns >= selection.to.ns)
        tp_usage_error(args, "--from must be earlier than --to.");
    if (count == 0 && (processes.count > 0 || selection.from.origin > TP_TIME_AFTER_START ||
                       selection.to.origin > TP_TIME_AFTER_START))
        tp_usage_error(args, "--process, dates and times before the end are for files.");
    input->query = tp_query_new(&selection, &filter);
    input->query->requests = (tp_request_filter){input->routes.items, input->routes.count,
                                                 tp_args_text(args, "request", NULL),
                                                 tp_args_duration(args, "slower-than", 0)};
    if (count == 0 && tp_request_filter_is_set(&input->query->requests))
        tp_usage_error(args, "--route, --request and --slower-than are for files.");
    input->query->strict = tp_args_switch(args, "strict", false);
    input->query->only_mine = tp_args_switch(args, "mine", false);
    input->query->my_code.patterns = input->my_modules.items;
    input->query->my_code.pattern_count = input->my_modules.count;
    input->query->symbols = tp_args_symbol_search(args);
    TP_VEC_FREE(processes);
}

void tp_input_open(tp_input *input, const tp_args *args, const char *path)
{
    tp_input_open_all(input, args, &path, path ? 1 : 0);
}

void tp_input_open_report(tp_input *input, const tp_args *args)
{
    tp_input_open_all(input, args, args->operands.items, tp_report_file_count(args));
}

void tp_input_close(tp_input *input)
{
    tp_query_free(input->query);
    free(input->path);
    free(input->typed);
    TP_VEC_FREE(input->threads);
    TP_VEC_FREE(input->my_modules);
    TP_VEC_FREE(input->routes);
    TP_VEC_FREE(input->includes);
    TP_VEC_FREE(input->excludes);
}

tp_result *tp_input_measure(tp_input *input, const tp_measure *measure, tp_state otherwise)
{
    return tp_query_measure(input->query, measure, tp_args_states(input->args, otherwise));
}

bool tp_input_read(tp_input *input, tp_error *error)
{
    bool ok = tp_query_run(input->query, error);
    TP_EACH (warning, input->query->warnings)
        tp_log_warning("%s", warning->text);
    input->trace = input->query->trace;
    return ok;
}

char *tp_input_title(const tp_input *input)
{
    const tp_inputs *inputs = &input->query->inputs;
    const char *first = inputs->files.count > 0 ? inputs->files.items[0].path : input->path;
    const char *name = strcmp(first, "-") == 0 ? "standard input" : tp_path_base(first);
    return inputs->files.count > 1 ? tp_format("%s and %zu more", name, inputs->files.count - 1)
                                   : tp_strdup(name);
}
