#include "tool/query/measures/exceptions.h"
#include "tool/base/units.h"
#include "tool/cli/command.h"
#include "tool/cli/measure_options.h"
#include "tool/cli/site.h"
#include "tool/cli/symbol_options.h"
#include "tool/cli/trust.h"

static const tp_column COLUMNS[] = {
    {"count", "Count", TP_COLUMN_COUNT}, {"share", "Share", TP_COLUMN_SHARE},
    {"type", "Type", TP_COLUMN_TEXT},    TP_SITE_COLUMNS("Thrown in"),
    {"message", NULL, TP_COLUMN_TEXT},   {"messages", NULL, TP_COLUMN_COUNT},
    {NULL, "Message", TP_COLUMN_TEXT},   {0},
};

static void add_row(tp_table *table, const tp_profile *profile, const tp_throw_site *site)
{
    tp_table_number(table, (double)site->count);
    tp_table_number(table, tp_share((double)site->count, profile->weight));
    tp_table_text(table, site->type);
    tp_table_site(table, profile, site->stack);
    tp_table_text(table, site->message);
    tp_table_number(table, (double)site->message_count);
    char *with_others = tp_format("%s (and others)", site->message);
    tp_table_text(table, site->message_count > 1 ? with_others : site->message);
    free(with_others);
}

static int print(const tp_input *input, tp_profile *profile)
{
    const tp_args *args = input->args;
    const tp_trace *trace = input->trace;
    tp_throw_sites sites = tp_throw_sites_of(profile);
    tp_table table = {.columns = COLUMNS, .limit = tp_row_limit(args, 20)};
    TP_EACH (site, sites)
        add_row(&table, profile, site);
    if (tp_wants_json(args)) {
        tp_json json = {.out = stdout};
        tp_json_begin_object(&json, NULL);
        tp_trust_json(&json, trace, profile);
        tp_json_uint(&json, "exceptions", profile->count);
        tp_table_json(&table, &json, "rows");
        tp_json_end_object(&json);
    } else if (profile->count == 0) {
        tp_print_none_measured(args, &tp_measure_exceptions, profile);
    } else {
        tp_print_heading("Exceptions: %s thrown, caught or not",
                         tp_show_count(profile->count).text);
        tp_table_print(&table);
    }
    if (!tp_wants_json(args))
        tp_trust_print(trace, profile);
    tp_table_free(&table);
    TP_VEC_FREE(sites);
    return TP_EXIT_OK;
}

static int run(const tp_args *args)
{
    tp_measure_request request = {
        &tp_measure_exceptions,
        .grouping = {.across_threads = true, .detail = TP_LABEL_MESSAGE},
        .lines = true,
    };
    return tp_run_measure_view(args, request, print);
}

const tp_variant tp_view_exceptions = {
    .name = "exceptions",
    .summary = "exceptions by type, message and throw site",
    .rank = 120,
    .options = {tp_symbol_options},
    .run = run,
};
