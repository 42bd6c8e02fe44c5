#include "tool/base/log.h"
#include "tool/cli/command.h"
#include "tool/cli/input.h"
#include "tool/host/file.h"

static const tp_option OPTIONS[] = {
    {"format", "-f", TP_OPTION_TEXT, "FORMAT", "one of the formats above"},
    {"output", "-o", TP_OPTION_PATH, "FILE", "where to write; - for standard output [beside FILE]"},
    {0},
};

static bool write_to(const tp_args *args, const tp_variant *format, const tp_texts *inputs,
                     const char *path, tp_error *error)
{
    tp_output_file output;
    if (!tp_output_open(&output, path, tp_input_named(inputs->items, inputs->count, path), error))
        return false;
    if (!format->write(args, inputs, output.stream, error)) {
        tp_output_discard(&output);
        return false;
    }
    if (!tp_output_commit(&output, error))
        return false;
    if (strcmp(path, "-") != 0)
        tp_log_note("Wrote %s", path);
    return true;
}

bool tp_convert_all(const tp_args *args, const tp_variant *format, const tp_texts *inputs,
                    const char *output, tp_error *error)
{
    char *beside = tp_path_beside(inputs->items[0], format->ending);
    bool ok = write_to(args, format, inputs, output ? output : beside, error);
    free(beside);
    return ok;
}

bool tp_convert(const tp_args *args, const tp_variant *format, const char *input,
                const char *output, tp_error *error)
{
    return tp_convert_all(args, format, &(tp_texts){.items = &input, .count = 1}, output, error);
}

/* dotnet-trace puts its two formats' endings on any name. A name that has an ending is kept here,
 * as is one of a device or a pipe. Free the result. */
static char *output_path(const char *given, const tp_variant *format)
{
    bool is_stock =
        strcmp(format->name, "speedscope") == 0 || strcmp(format->name, "chromium") == 0;
    bool is_bare = strcmp(given, "-") != 0 && !strchr(tp_path_base(given), '.') &&
                   tp_file_stat(given).kind == TP_FILE_ABSENT;
    return tp_format("%s%s", given, is_stock && is_bare ? format->ending : "");
}

static int run(const tp_args *args)
{
    if (!tp_args_has(args, "format"))
        tp_usage_error(args, "choose a format, such as --format speedscope.");
    const tp_variant *format =
        tp_variant_choose(args, tp_formats(), "format", tp_args_text(args, "format", ""));
    const char *stock_input = "trace.nettrace";
    tp_texts inputs = {.items = args->operands.items, .count = args->operands.count};
    if (inputs.count == 0)
        inputs = (tp_texts){.items = &stock_input, .count = 1};
    tp_error error;
    const char *given = tp_args_text(args, "output", NULL);
    char *output = given ? output_path(given, format) : NULL;
    bool ok = tp_convert_all(args, format, &inputs, output, &error);
    free(output);
    return ok ? TP_EXIT_OK : tp_error_report(&error);
}

const tp_command tp_command_convert = {
    .name = "convert",
    .usage = "FILE... --format FORMAT [-o OUT] [OPTIONS]",
    .summary = "write a trace in another format",
    .examples = {"tracepipe convert app.nettrace --format speedscope",
                 "tracepipe convert app.nettrace --format pprof -o app.pb.gz",
                 "tracepipe convert app.nettrace --format folded --state running -o -"},
    .topic = TP_TOPIC_READ,
    .rank = 40,
    .max_operands = SIZE_MAX,
    .options = {OPTIONS, tp_filter_options, tp_input_options},
    .variants = tp_formats,
    .variant_noun = "format",
    .run = run,
};
