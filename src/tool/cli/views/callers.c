#include "tool/cli/call_rows.h"
#include "tool/cli/command.h"
#include "tool/cli/profile_views.h"

static int print(const tp_input *input, tp_profile *profile)
{
    uint32_t function = 0;
    tp_error error;
    if (profile->count > 0 &&
        !tp_find_function(profile, tp_report_operand(input->args), &function, &error))
        return tp_error_report(&error);
    tp_fold_callers(input->args, profile, function);
    tp_calls calls = tp_caller_tree(profile, function, tp_least_share(input->args));
    tp_print_calls(input, profile, "Callers", &calls, false);
    TP_VEC_FREE(calls);
    return TP_EXIT_OK;
}

static int run(const tp_args *args)
{
    return tp_run_profile_view(args, TP_STATE_RUNNING, print);
}

const tp_variant tp_view_callers = {
    .name = "callers",
    .operand = "NAME",
    .summary = "the paths that lead to one function",
    .rank = -6,
    .options = {tp_tree_options, tp_folding_options},
    .run = run,
};
