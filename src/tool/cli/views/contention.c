#include "tool/base/units.h"
#include "tool/cli/command.h"
#include "tool/cli/measure_options.h"
#include "tool/cli/site.h"
#include "tool/cli/symbol_options.h"
#include "tool/cli/trust.h"
#include "tool/model/reshape.h"

static const tp_column COLUMNS[] = {
    {"wait_ns", "Waited", TP_COLUMN_DURATION},
    {"share", "Share", TP_COLUMN_SHARE},
    {"count", "Waits", TP_COLUMN_COUNT},
    {"mean_ns", "Mean", TP_COLUMN_DURATION},
    TP_SITE_COLUMNS("Waiting in"),
    {0},
};

static int by_falling_wait(const void *left, const void *right)
{
    const tp_sample *a = left;
    const tp_sample *b = right;
    return a->weight != b->weight ? TP_COMPARE(b->weight, a->weight)
                                  : TP_COMPARE(a->stack, b->stack);
}

static void add_rows(tp_table *table, const tp_profile *profile)
{
    TP_VEC(tp_sample) sites = {0};
    TP_EACH (sample, profile->samples) {
        TP_EXTEND(sites, (size_t)sample->stack + 1);
        tp_sample *site = &sites.items[sample->stack];
        site->stack = sample->stack;
        site->count += sample->count;
        site->weight += sample->weight;
    }
    TP_SORT(sites, by_falling_wait);
    TP_EACH (site, sites) {
        if (site->count == 0)
            continue;
        tp_table_number(table, site->weight);
        tp_table_number(table, tp_share(site->weight, profile->weight));
        tp_table_number(table, (double)site->count);
        tp_table_number(table, site->weight / (double)site->count);
        tp_table_site(table, profile, site->stack);
    }
    TP_VEC_FREE(sites);
}

static void print_text(const tp_args *args, const tp_profile *profile, const tp_table *table)
{
    if (profile->count == 0) {
        tp_print_none_measured(args, &tp_measure_contention, profile);
        return;
    }
    tp_print_heading("Lock contention: %s of wall time in %s wait%s, all threads added",
                     tp_show_duration(profile->weight).text, tp_show_count(profile->count).text,
                     tp_plural(profile->count));
    tp_table_print(table);
}

static int print(const tp_input *input, tp_profile *profile)
{
    const tp_args *args = input->args;
    const tp_trace *trace = input->trace;
    tp_profile_keep_sites(profile);
    tp_table table = {.columns = COLUMNS, .limit = tp_row_limit(args, 20)};
    add_rows(&table, profile);
    if (tp_wants_json(args)) {
        tp_json json = {.out = stdout};
        tp_json_begin_object(&json, NULL);
        tp_json_string(&json, "clock", "wall");
        tp_trust_json(&json, trace, profile);
        tp_json_uint(&json, "waits", profile->count);
        tp_json_number(&json, "wait_ns", profile->weight);
        tp_json_uint(&json, "unfinished_waits", profile->unfinished_count);
        tp_table_json(&table, &json, "rows");
        tp_json_end_object(&json);
    } else {
        print_text(args, profile, &table);
        tp_trust_print(trace, profile);
    }
    tp_table_free(&table);
    return TP_EXIT_OK;
}

static int run(const tp_args *args)
{
    tp_measure_request request = {&tp_measure_contention, .grouping.across_threads = true,
                                  .lines = true};
    return tp_run_measure_view(args, request, print);
}

const tp_variant tp_view_contention = {
    .name = "contention",
    .summary = "time spent waiting for locks, by site",
    .rank = 130,
    .options = {tp_symbol_options},
    .run = run,
};
