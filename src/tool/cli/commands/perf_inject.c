#include "tool/cli/command.h"
#include "tool/cli/perf.h"
#include "tool/cli/symbol_options.h"

static const tp_option options[] = {
    {"input", "-i", TP_OPTION_PATH, "FILE", "what `perf record -k 1` wrote [perf.data]"},
    {"output", "-o", TP_OPTION_PATH, "FILE",
     "where to write; an older file becomes FILE.old [the input]"},
    {0},
};

static int run(const tp_args *args)
{
    const char *input = tp_args_text(args, "input", TP_DEFAULT_PERF_DATA);
    tp_perf_injection injection = {.input = input,
                                   .output = tp_args_text(args, "output", input),
                                   .keeps_old = true,
                                   .search = tp_args_symbol_search(args),
                                   .strict = tp_args_switch(args, "strict", false)};
    TP_EACH (operand, args->operands)
        TP_PUSH(injection.recordings, (tp_perf_input){.path = tp_strdup(*operand)});
    if (args->operands.count == 0)
        tp_perf_folder_list(input, &injection.recordings);
    return tp_perf_conclude(&injection);
}

const tp_command tp_command_perf_inject = {
    .name = "perf inject",
    .usage = "[TRACE|JITDUMP...] [OPTIONS]",
    .summary = "add C# names and lines to a perf.data",
    .details =
        "A trace of the same run gives names and lines; the runtime's jitdump gives names and "
        "instructions. Without either, it uses what `perf record` kept beside the input, so "
        "that PDBs can be supplied later.",
    .examples =
        {"tracepipe perf inject --symbols ./pdbs",
         "tracepipe perf inject -i perf.data -o lines.data app.nettrace /tmp/jit-4242.dump"},
    .topic = TP_TOPIC_OTHER,
    .rank = 11,
    .max_operands = SIZE_MAX,
    .options = {options, tp_symbol_options, tp_input_options},
    .run = run,
};
