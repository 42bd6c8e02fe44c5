#include "tool/cli/command.h"
#include "tool/cli/page_output.h"
#include "tool/cli/symbol_options.h"
#include "tool/cli/trace_page.h"

static const tp_option OPTIONS[] = {
    {"output", "-o", TP_OPTION_PATH, "FILE", "where to write; - for standard output [beside FILE]"},
    {"source", NULL, TP_OPTION_SWITCH, NULL,
     "put source text into the page [true; false with --scrub]"},
    {"scrub", NULL, TP_OPTION_SWITCH, NULL, "leave out the text that `scrub` removes"},
    {0},
};

static int run(const tp_args *args)
{
    char *beside = tp_path_beside(tp_args_operand(args, 0), ".html");
    const char *output = tp_args_text(args, "output", beside);
    const char *input = tp_input_named(args->operands.items, args->operands.count, output);
    tp_trace_page content = {0};
    tp_error error;
    bool ok = tp_trace_page_read(&content, args, &error) &&
              tp_page_save(&content.page, args, output, input, &error);
    tp_trace_page_free(&content);
    free(beside);
    return ok ? TP_EXIT_OK : tp_error_report(&error);
}

const tp_command tp_command_view = {
    .name = "view",
    .usage = "FILE... [-o OUT.html] [OPTIONS]",
    .summary = "explore a trace or heap snapshot in a browser",
    .details = "Writes one page that needs no server and no network. It holds names, and the "
               "source lines around each sampled one.",
    .examples = {"tracepipe view app.nettrace", "tracepipe view app.gcdump -o heap.html",
                 "tracepipe view app.nettrace --from 10s --to 20s --source false"},
    .topic = TP_TOPIC_READ,
    .rank = 10,
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .options = {OPTIONS, tp_page_options, tp_filter_options, tp_my_code_options, tp_symbol_options,
                tp_input_options},
    .run = run,
};
