#include "cli/command.h"
#include "cli/profile_views.h"

enum {
    STOCK_ROWS = 5
};

static int print(const tp_input *input, const tp_profile *profile)
{
    return tp_print_functions(input, profile, STOCK_ROWS);
}

static int run(const tp_args *args)
{
    tp_samples_view view = {.states = TP_STATE_ALL, .as_stock = true};
    return tp_run_profile_view(args, view, print);
}

const tp_variant tp_view_top_n = {
    .name = "topN",
    .summary = "the same as dotnet-trace counts it, waiting threads included",
    .rank = -8,
    .options = {tp_ranking_options},
    .run = run,
};
