#include "tool/query/jit.h"
#include "tool/base/units.h"
#include "tool/cli/command.h"
#include "tool/cli/input.h"
#include "tool/cli/measure_options.h"
#include "tool/cli/trust.h"
#include "tool/model/runtime_events.h"

#include <math.h>

#define COST_COLUMNS                                                                      \
    {"compile_ns", "Time", TP_COLUMN_DURATION}, {"il_bytes", "IL", TP_COLUMN_BYTES},      \
        {"native_bytes", "Native", TP_COLUMN_BYTES}, {"count", "Count", TP_COLUMN_COUNT}, \
    {                                                                                     \
        "tier", "Tier", TP_COLUMN_TEXT                                                    \
    }

static const tp_column TIER_COLUMNS[] = {COST_COLUMNS, {0}};
static const tp_column METHOD_COLUMNS[] = {
    COST_COLUMNS,
    {"function", "Function", TP_COLUMN_TEXT},
    {"module", "Module", TP_COLUMN_TEXT},
    {0},
};

static double time_of(const tp_jit_cost *cost)
{
    return cost->timed_count ? cost->time_ns : NAN;
}

static void add_cost(tp_table *table, const tp_jit_cost *cost, uint32_t tier)
{
    tp_table_number(table, time_of(cost));
    tp_table_number(table, cost->timed_count ? (double)cost->il_bytes : NAN);
    tp_table_number(table, (double)cost->native_bytes);
    tp_table_number(table, (double)cost->count);
    tp_table_text(table, tp_jit_tier_name(tier));
}

static void print_json(const tp_trace *trace, const tp_jit_cost *total, const tp_table *tiers,
                       const tp_table *methods)
{
    tp_json json = {.out = stdout};
    tp_json_begin_object(&json, NULL);
    tp_json_string(&json, "clock", "wall");
    tp_trust_json(&json, trace, NULL);
    tp_json_uint(&json, "compilations", total->count);
    tp_json_uint(&json, "timed_compilations", total->timed_count);
    tp_json_number(&json, "compile_ns", time_of(total));
    tp_json_uint(&json, "native_bytes", total->native_bytes);
    tp_table_json(tiers, &json, "tiers");
    tp_table_json(methods, &json, "rows");
    tp_json_end_object(&json);
}

#define ADVICE "record with --clrevents jit --clreventlevel verbose"

static void print_text(const tp_input *input, const tp_jit_cost *total, const tp_table *tiers,
                       const tp_table *methods)
{
    if (total->count == 0) {
        static const tp_event_needs NEEDS = {
            .either = {{TP_KEYWORD_JIT, TP_PROVIDER_LEVEL_VERBOSE}}};
        tp_print_absence(input->args, tp_coverage_of(&input->query->recorded, &NEEDS),
                         "compilations", "To see them, " ADVICE ", from the program's start.");
        return;
    }
    tp_print_heading("JIT: %s compilation%s made %s of code%s%s%s",
                     tp_show_count(total->count).text, tp_plural(total->count),
                     tp_show_bytes((double)total->native_bytes).text,
                     total->timed_count ? " in " : "",
                     total->timed_count ? tp_show_duration(total->time_ns).text : "",
                     total->timed_count ? " of wall time" : "");
    tp_table_print(tiers);
    putchar('\n');
    tp_table_print(methods);
    if (total->timed_count < total->count) {
        putchar('\n');
        tp_print_line("The time and IL size of %s of them are unknown. For those, %s.",
                      tp_show_count(total->count - total->timed_count).text, ADVICE);
    }
}

static void print_report(const tp_input *input, const tp_jit_summary *summary)
{
    const tp_args *args = input->args;
    const tp_trace *trace = input->trace;
    tp_table tiers = {.columns = TIER_COLUMNS};
    for (uint32_t tier = 0; tier < TP_JIT_TIERS; tier++)
        if (summary->tiers[tier].count > 0)
            add_cost(&tiers, &summary->tiers[tier], tier);
    tp_table methods = {.columns = METHOD_COLUMNS, .limit = tp_row_limit(args, 20)};
    TP_EACH (method, summary->methods) {
        add_cost(&methods, &method->cost, method->tier);
        tp_table_text(&methods, method->name);
        tp_table_text(&methods, method->module);
    }
    if (tp_wants_json(args)) {
        print_json(trace, &summary->total, &tiers, &methods);
    } else {
        print_text(input, &summary->total, &tiers, &methods);
        tp_trust_print(trace, NULL);
    }
    tp_table_free(&tiers);
    tp_table_free(&methods);
}

static int run(const tp_args *args)
{
    tp_input input;
    tp_input_open_report(&input, args);
    const tp_jit_summary *jit = tp_query_jit(input.query);
    tp_error error;
    bool ok = tp_input_read(&input, &error);
    if (ok)
        print_report(&input, jit);
    tp_input_close(&input);
    return ok ? TP_EXIT_OK : tp_error_report(&error);
}

const tp_variant tp_view_jit = {
    .name = "jit",
    .summary = "time and size of compiled code, by method and tier",
    .rank = 110,
    .run = run,
};
