#include "tool/cli/command.h"
#include "tool/cli/input.h"
#include "tool/cli/table.h"
#include "tool/host/file.h"

static int run(const tp_args *args)
{
    size_t file_count = tp_report_file_count(args);
    const char *name = tp_args_operand(args, file_count);
    const char *first = tp_args_operand(args, 0);
    if (file_count > 1 && !strpbrk(first, "./-") && !tp_file_exists(first))
        tp_usage_error(args, "the file comes first, and then the view: `tracepipe report %s top`.",
                       tp_args_operand(args, 1));
    const tp_variant *view = tp_variant_choose(args, tp_views(), "view", name ? name : "summary");
    const char *operand = tp_report_operand(args);
    if (view->operand && !operand)
        tp_usage_error(args, "something is missing. Usage: tracepipe report FILE %s %s", view->name,
                       view->operand);
    const char *extra = view->operand ? tp_args_operand(args, file_count + 2) : operand;
    if (extra)
        tp_usage_error(args, "'%s' was not expected. To look at one function, use --include.",
                       extra);
    return view->run(args);
}

const tp_command tp_command_report = {
    .name = "report",
    .usage = "FILE... [VIEW] [OPTIONS]",
    .summary = "show where time and memory went",
    .details = "FILE may be compressed, or - for standard input. Several files, or a folder of "
               "them, are read as one recording.",
    .examples = {"tracepipe report app.nettrace",
                 "tracepipe report app.nettrace top --from 2s --to 10s",
                 "tracepipe report app.nettrace callers Cart.Total",
                 "tracepipe report app.nettrace source Cart.Total",
                 "tracepipe report app.nettrace topN -n 10 --inclusive"},
    .topic = TP_TOPIC_READ,
    .rank = -1,
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .options = {tp_table_options, tp_filter_options, tp_my_code_options, tp_input_options},
    .variants = tp_views,
    .variant_noun = "view",
    .run = run,
};
