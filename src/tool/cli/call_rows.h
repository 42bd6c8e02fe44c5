/* A tree of calls, printed so that its rows fit the terminal. */
#pragma once

#include "tool/cli/input.h"
#include "tool/query/call_tree.h"

extern const tp_option tp_tree_options[];    /* --min-share */
extern const tp_option tp_folding_options[]; /* --all-frames */

/* The value of --min-share, as a fraction. */
double tp_least_share(const tp_args *args);

/* For text, unless --all-frames is given: folds the plumbing, but for the function `kept` (or
 * UINT32_MAX), and notes that. */
void tp_fold_callers(const tp_args *args, tp_profile *profile, uint32_t kept);

/* It may add a note to the profile. */
void tp_print_calls(const tp_input *input, tp_profile *profile, const char *title,
                    const tp_calls *calls, bool with_self);
