#include "tool/cli/formats/nettrace.h"
#include "tool/cli/input.h"

static const tp_option OPTIONS[] = {
    {"output", "-o", TP_OPTION_PATH, "FILE", "where to write; - for standard output"},
    {0},
};

static int run(const tp_args *args)
{
    const char *output = tp_args_text(args, "output", NULL);
    if (!output)
        tp_usage_error(args, "name the new file with -o, such as -o part.nettrace.");
    tp_error error;
    tp_texts inputs = {.items = args->operands.items, .count = args->operands.count};
    if (!tp_convert_all(args, &tp_format_nettrace, &inputs, output, &error))
        return tp_error_report(&error);
    return TP_EXIT_OK;
}

const tp_command tp_command_slice = {
    .name = "slice",
    .usage = "FILE... -o OUT [OPTIONS]",
    .summary = "cut a time range, threads or providers out of a trace",
    .details = "The result is a valid trace, on the same clock. It also keeps the events that name "
               "code, wherever they are. --state, --include and --exclude choose among the "
               "samples, and leave other events alone.",
    .examples = {"tracepipe slice app.nettrace -o spike.nettrace --from 10s --to 12s",
                 "tracepipe slice app.nettrace -o main.nettrace --thread 4711",
                 "tracepipe slice app.nettrace -o shop.nettrace --provider 'Example-*'"},
    .topic = TP_TOPIC_READ,
    .rank = 50,
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .options = {OPTIONS, tp_filter_options, tp_nettrace_options, tp_input_options},
    .run = run,
};
