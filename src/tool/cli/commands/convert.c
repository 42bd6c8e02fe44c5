#include "tool/base/log.h"
#include "tool/cli/command.h"
#include "tool/cli/input.h"
#include "tool/host/file.h"

static const tp_option OPTIONS[] = {
    {"format", "-f", TP_OPTION_TEXT, "FORMAT", "one of the formats above"},
    {"output", "-o", TP_OPTION_PATH, "FILE", "where to write; - for standard output [beside FILE]"},
    {0},
};

static int run(const tp_args *args)
{
    if (!tp_args_has(args, "format"))
        tp_usage_error(args, "choose a format, such as --format speedscope.");
    const tp_variant *format =
        tp_variant_choose(args, tp_formats(), "format", tp_args_text(args, "format", ""));
    const char *input = tp_args_operand(args, 0);
    tp_error error;
    if (!tp_convert(args, format, input ? input : "trace.nettrace",
                    tp_args_text(args, "output", NULL), &error))
        return tp_error_report(&error);
    return TP_EXIT_OK;
}

static bool write_to(const tp_args *args, const tp_variant *format, const char *input,
                     const char *path, tp_error *error)
{
    tp_output_file output;
    if (!tp_output_open(&output, path, input, error))
        return false;
    if (!format->write(args, input, output.stream, error)) {
        tp_output_discard(&output);
        return false;
    }
    if (!tp_output_commit(&output, error))
        return false;
    if (strcmp(path, "-") != 0)
        tp_log_note("Wrote %s", path);
    return true;
}

bool tp_convert(const tp_args *args, const tp_variant *format, const char *input,
                const char *output, tp_error *error)
{
    if (output || strcmp(input, "-") == 0)
        return write_to(args, format, input, output ? output : "-", error);
    char *beside = tp_path_with_ending(input, format->ending);
    bool ok = write_to(args, format, input, beside, error);
    free(beside);
    return ok;
}

const tp_command tp_command_convert = {
    .name = "convert",
    .usage = "FILE --format FORMAT [-o OUT] [OPTIONS]",
    .summary = "write a trace in another format",
    .examples = {"tracepipe convert app.nettrace --format speedscope",
                 "tracepipe convert app.nettrace --format pprof -o app.pb.gz",
                 "tracepipe convert app.nettrace --format folded --state running -o -"},
    .topic = TP_TOPIC_READ,
    .rank = 40,
    .max_operands = 1,
    .options = {OPTIONS, tp_filter_options, tp_input_options},
    .variants = tp_formats,
    .variant_noun = "format",
    .run = run,
};
