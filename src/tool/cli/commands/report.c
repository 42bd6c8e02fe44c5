#include "tool/cli/command.h"
#include "tool/cli/input.h"
#include "tool/cli/table.h"

enum {
    FILE_OPERAND,
    VIEW_OPERAND,
    NAME_OPERAND
};

static int run(const tp_args *args)
{
    const char *name = tp_args_operand(args, VIEW_OPERAND);
    if (name && strstr(name, ".nettrace"))
        tp_usage_error(args, "the file comes first, and then the view: `tracepipe report %s top`.",
                       name);
    const tp_variant *view = tp_variant_choose(args, tp_views(), "view", name ? name : "summary");
    const char *operand = tp_args_operand(args, NAME_OPERAND);
    if (view->operand && !operand)
        tp_usage_error(args, "something is missing. Usage: tracepipe report FILE %s %s", view->name,
                       view->operand);
    if (!view->operand && operand)
        tp_usage_error(args, "'%s' was not expected. To look at one function, use --include.",
                       operand);
    return view->run(args);
}

const tp_command tp_command_report = {
    .name = "report",
    .usage = "FILE [VIEW] [OPTIONS]",
    .summary = "show where time and memory went",
    .details = "FILE may be compressed, or - for standard input.",
    .examples = {"tracepipe report app.nettrace",
                 "tracepipe report app.nettrace top --from 2s --to 10s",
                 "tracepipe report app.nettrace callers Cart.Total",
                 "tracepipe report app.nettrace source Cart.Total",
                 "tracepipe report app.nettrace topN -n 10 --inclusive"},
    .topic = TP_TOPIC_READ,
    .rank = -1,
    .min_operands = 1,
    .max_operands = NAME_OPERAND + 1,
    .options = {tp_table_options, tp_filter_options, tp_input_options},
    .variants = tp_views,
    .variant_noun = "view",
    .run = run,
};
