/* What the views of samples share. */
#pragma once

#include "tool/cli/measure_options.h"
#include "tool/cli/trust.h"

/* --inclusive, and the stock tool's --verbose. */
extern const tp_option tp_ranking_options[];

/* Prints the samples of all the report's threads: those in `states`, unless --state is given. */
int tp_run_profile_view(const tp_args *args, tp_state states, tp_profile_printer *print);

/* The functions, heaviest first, at most `rows` of them. Free the table. */
tp_table tp_function_table(const tp_profile *profile, bool by_total, size_t rows);
int tp_print_functions(const tp_input *input, const tp_profile *profile, size_t default_rows);

/* The one sampled function that a user means by `name`: the heaviest whose name is, ends in, or
 * else matches it. Warns of others. Fails if there is none. */
bool tp_find_function(const tp_profile *profile, const char *name, uint32_t *function,
                      tp_error *error);
