#include "tool/cli/profile_views.h"

#include "tool/base/log.h"
#include "tool/base/text.h"
#include "tool/base/units.h"
#include "tool/model/source_name.h"
#include "tool/query/totals.h"

const tp_option tp_ranking_options[] = {
    {"inclusive", NULL, TP_OPTION_SWITCH, NULL, "rank by total time, callees included"},
    {"verbose", "-v", TP_OPTION_SWITCH, NULL,
     "accepted as by dotnet-trace; names are always whole"},
    {0},
};

int tp_run_profile_view(const tp_args *args, tp_state states, tp_profile_printer *print)
{
    return tp_run_measure_view(
        args, (tp_measure_request){.states = states, .grouping.across_threads = true}, print);
}

tp_table tp_function_table(const tp_profile *profile, bool by_total, size_t rows)
{
    static const tp_column COLUMNS[] = {
        {"self", "Self", TP_COLUMN_SHARE},       {"total", "Total", TP_COLUMN_SHARE},
        {"self_samples", NULL, TP_COLUMN_COUNT}, {"function", "Function", TP_COLUMN_TEXT},
        {"module", "Module", TP_COLUMN_TEXT},    {0},
    };
    tp_totals totals = tp_totals_by_function(profile);
    if (by_total)
        tp_totals_sort_by_total(&totals);
    tp_table table = {.columns = COLUMNS, .limit = rows};
    TP_EACH (total, totals) {
        const tp_function *function = &profile->functions.items[total->key];
        tp_table_number(&table, tp_share(total->self, profile->weight));
        tp_table_number(&table, tp_share(total->total, profile->weight));
        tp_table_number(&table, (double)total->self_count);
        tp_table_text(&table, function->name);
        tp_table_text(&table, function->module);
    }
    TP_VEC_FREE(totals);
    return table;
}

int tp_print_functions(const tp_input *input, const tp_profile *profile, size_t default_rows)
{
    const tp_args *args = input->args;
    tp_table table = tp_function_table(profile, tp_args_switch(args, "inclusive", false),
                                       tp_row_limit(args, default_rows));
    tp_print_samples_report(args, "Top functions", input->trace, profile, &table);
    tp_table_free(&table);
    return TP_EXIT_OK;
}

typedef enum closeness {
    NO_MATCH,
    PART_OF_NAME,
    WHOLE_NAME,
    EXACT_NAME
} closeness;

static bool is_spelled(const char *function, const char *name)
{
    return strcmp(function, name) == 0;
}

static closeness closeness_of(const tp_function *function, const char *name)
{
    if (tp_function_fits(function, name, is_spelled))
        return EXACT_NAME;
    if (tp_function_fits(function, name, tp_function_is_called))
        return WHOLE_NAME;
    return tp_function_fits(function, name, tp_function_matches) ? PART_OF_NAME : NO_MATCH;
}

bool tp_find_function(const tp_profile *profile, const char *name, uint32_t *function,
                      tp_error *error)
{
    tp_totals totals = tp_totals_by_function(profile);
    tp_totals_sort_by_total(&totals);
    closeness best = NO_MATCH;
    size_t others = 0;
    const char *heavier = NULL; /* than an exact match, as the body of an async method is */
    TP_EACH (total, totals) {
        closeness match = closeness_of(&profile->functions.items[total->key], name);
        others = match > best ? 0 : others + (match == best);
        if (match > best) {
            heavier = best == WHOLE_NAME ? profile->functions.items[*function].name : NULL;
            best = match;
            *function = total->key;
        }
    }
    TP_VEC_FREE(totals);
    if (heavier)
        tp_log_warning("%s also matches '%s', and takes more.", heavier, name);
    if (best == NO_MATCH)
        return tp_fail(error, TP_EXIT_FAILED,
                       "no sampled function matches '%s'. The `top` view lists them, with "
                       "--state all the waiting ones too.",
                       name);
    if (others > 0)
        tp_log_warning("%zu functions match '%s'. Showing the heaviest, %s.", others + 1, name,
                       profile->functions.items[*function].name);
    return true;
}
