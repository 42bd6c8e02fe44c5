#include "tool/cli/command.h"
#include "tool/cli/profile_views.h"

enum {
    STOCK_ROWS = 5
};

static int print(const tp_input *input, tp_profile *profile)
{
    return tp_print_functions(input, profile, STOCK_ROWS);
}

static int run(const tp_args *args)
{
    tp_measure_request request = {&tp_measure_stock_time, TP_STATE_ALL,
                                  .grouping.across_threads = true};
    return tp_run_measure_view(args, request, print);
}

const tp_variant tp_view_top_n = {
    .name = "topN",
    .summary = "the same as dotnet-trace counts it, waiting threads included",
    .rank = -8,
    .options = {tp_ranking_options},
    .run = run,
};
