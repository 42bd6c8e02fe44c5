#include "tool/cli/command.h"
#include "tool/cli/profile_views.h"

enum {
    STOCK_ROWS = 5
};

static int print(const tp_input *input, const tp_profile *profile)
{
    return tp_print_functions(input, profile, STOCK_ROWS);
}

static int run(const tp_args *args)
{
    tp_input input;
    tp_input_open(&input, args, tp_args_operand(args, 0));
    tp_input_want_samples(&input, 0);
    tp_samples_match_stock(input.samples);
    return tp_finish_profile_view(&input, TP_STATE_ALL, print);
}

const tp_variant tp_view_top_n = {
    .name = "topN",
    .summary = "the same as dotnet-trace counts it, waiting threads included",
    .rank = -8,
    .options = {tp_ranking_options},
    .run = run,
};
