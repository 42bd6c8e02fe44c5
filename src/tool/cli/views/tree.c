#include "tool/cli/call_rows.h"
#include "tool/cli/command.h"
#include "tool/cli/profile_views.h"

static int print(const tp_input *input, tp_profile *profile)
{
    tp_fold_callers(input->args, profile, UINT32_MAX);
    tp_calls calls = tp_call_tree(profile, tp_least_share(input->args));
    tp_print_calls(input, profile, "Call tree", &calls, true);
    TP_VEC_FREE(calls);
    return TP_EXIT_OK;
}

static int run(const tp_args *args)
{
    return tp_run_profile_view(args, TP_STATE_RUNNING, print);
}

const tp_variant tp_view_tree = {
    .name = "tree",
    .summary = "who calls whom, from the top down",
    .rank = -7,
    .options = {tp_tree_options, tp_folding_options},
    .run = run,
};
