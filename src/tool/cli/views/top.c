#include "tool/cli/call_rows.h"
#include "tool/cli/command.h"
#include "tool/cli/profile_views.h"

enum {
    DEFAULT_ROWS = 20
};

static int print(const tp_input *input, tp_profile *profile)
{
    if (tp_args_switch(input->args, "inclusive", false))
        tp_fold_callers(input->args, profile, UINT32_MAX);
    return tp_print_functions(input, profile, DEFAULT_ROWS);
}

static int run(const tp_args *args)
{
    return tp_run_profile_view(args, TP_STATE_RUNNING, print);
}

const tp_variant tp_view_top = {
    .name = "top",
    .summary = "the functions in which threads ran",
    .rank = -9,
    .options = {tp_ranking_options, tp_folding_options},
    .run = run,
};
