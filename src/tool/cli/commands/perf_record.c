#include "tool/base/log.h"
#include "tool/cli/command.h"
#include "tool/cli/perf.h"
#include "tool/cli/symbol_options.h"
#include "tool/cli/target_options.h"
#include "tool/record/perf/record.h"

enum {
    DEFAULT_RATE = 999,
    MAX_RATE = 100000
};

static const tp_option options[] = {
    {"output", "-o", TP_OPTION_PATH, "FILE", "where to write; FILE.jit goes with it [perf.data]"},
    {"duration", NULL, TP_OPTION_DURATION, "TIME", "stop after this long"},
    {"rate", "-F", TP_OPTION_COUNT, "HZ", "samples a second [999]"},
    {"event", "-e", TP_OPTION_TEXT, "EVENT", "what to sample, from `perf list` [perf's default]"},
    {"call-graph", "-g", TP_OPTION_SWITCH, NULL, "record stacks too"},
    {"inlines", NULL, TP_OPTION_SWITCH, NULL,
     "give inlined code its own lines instead of the call's; needs a launch"},
    {0},
};

static tp_perf_recording read_options(const tp_args *args)
{
    tp_perf_recording recording = {
        .target = tp_args_target(args),
        .output = tp_args_text(args, "output", TP_DEFAULT_PERF_DATA),
        .sampling = {.event = tp_args_text(args, "event", NULL),
                     .rate = (uint32_t)tp_args_count(args, "rate", 1, MAX_RATE, DEFAULT_RATE),
                     .call_graphs = tp_args_switch(args, "call-graph", false)},
        .duration_ns = tp_args_duration(args, "duration", 0),
        .inlines = tp_args_switch(args, "inlines", false),
    };
    if (recording.target.browser)
        tp_usage_error(args, "perf cannot see into a browser. Use `tracepipe collect --browser`.");
    if (recording.inlines && !args->launch)
        tp_usage_error(args, "--inlines needs a launch, as the runtime decides on it at start-up.");
    return recording;
}

static int run(const tp_args *args)
{
    tp_perf_recording recording = read_options(args);
    tp_perf_injection injection = {.input = recording.output,
                                   .output = recording.output,
                                   .search = tp_args_symbol_search(args)};
    tp_perf_outcome outcome;
    tp_error error;
    bool done = tp_perf_record_target(&recording, &outcome, &error);
    if (!done || outcome.runtimes == 0) {
        tp_symbol_search_free(&injection.search);
        if (!done)
            return tp_error_report(&error);
        tp_log_note("No .NET runtime ran, so %s is as perf wrote it.", recording.output);
        return outcome.command_exit_code;
    }
    tp_perf_folder_list(recording.output, &injection.recordings);
    int code = tp_perf_conclude(&injection);
    return code != TP_EXIT_OK ? code : outcome.command_exit_code;
}

const tp_command tp_command_perf_record = {
    .name = "perf record",
    .usage = "[OPTIONS] TARGET",
    .summary = "run Linux perf, for a perf.data with C# lines",
    .details = "Stock `perf annotate` then shows C# source beside the instructions, and "
               "`perf report --sort srcline` the hottest lines. Stop it with Enter or Ctrl+C.",
    .examples = {"tracepipe perf record -- dotnet app.dll",
                 "tracepipe perf record -p 4242 --duration 10s -g"},
    .topic = TP_TOPIC_OTHER,
    .rank = 10,
    .launches = true,
    .options = {options, tp_target_option_group, tp_symbol_options},
    .run = run,
};
