#include "tool/query/spans.h"
#include "tool/cli/command.h"
#include "tool/cli/input.h"
#include "tool/cli/trust.h"
#include "tool/query/event_selector.h"

enum {
    TEXT_ROWS = 20
};

static const tp_column COLUMNS[] = {
    {"total_ns", "Total", TP_COLUMN_DURATION},
    {"count", "Count", TP_COLUMN_COUNT},
    {"p50_ns", "Median", TP_COLUMN_DURATION},
    {"p99_ns", "p99", TP_COLUMN_DURATION},
    {"max_ns", "Max", TP_COLUMN_DURATION},
    {"unpaired", "Unpaired", TP_COLUMN_COUNT},
    {"name", "Span", TP_COLUMN_TEXT},
    {"provider", "Provider", TP_COLUMN_TEXT},
    {0},
};

static void fill(tp_table *table, const tp_span_kinds *kinds, tp_notes *notes)
{
    TP_EACH (kind, *kinds) {
        if (kind->count == 0)
            continue;
        tp_table_number(table, (double)kind->total_ns);
        tp_table_number(table, (double)kind->count);
        tp_table_number(table, (double)kind->latency.p50_ns);
        tp_table_number(table, (double)kind->latency.p99_ns);
        tp_table_number(table, (double)kind->latency.max_ns);
        tp_table_number(table, (double)kind->unpaired);
        tp_table_text(table, kind->name);
        tp_table_text(table, kind->provider);
    }
    TP_EACH (kind, *kinds)
        if (kind->unpaired > TP_MAX(kind->count, 2) && !strstr(kind->provider, "DotNETRuntime"))
            tp_notes_warn(notes, "unpaired_spans",
                          "Most starts and stops of %s have no partner. Spans that change threads "
                          "need activity ids: record with --requests, or add the provider "
                          "System.Threading.Tasks.TplEventSource:0x80.",
                          kind->name);
}

static void print(const tp_input *input, const tp_span_kinds *kinds)
{
    tp_table table = {.columns = COLUMNS, .limit = tp_row_limit(input->args, TEXT_ROWS)};
    fill(&table, kinds, &input->query->notes);
    if (tp_wants_json(input->args)) {
        tp_json json = {.out = stdout};
        tp_json_begin_object(&json, NULL);
        tp_json_string(&json, "clock", "wall");
        tp_trust_json(&json, input->trace, NULL);
        tp_table_json(&table, &json, "rows");
        tp_json_end_object(&json);
    } else {
        tp_print_heading("Spans from a Start event to its Stop, in wall time");
        if (table.cells.count > 0)
            tp_table_print(&table);
        else
            tp_print_line("%s", tp_args_are_filtered(input->args)
                                    ? "No spans match. Try it without the filters."
                                    : "No spans found. Record their provider with --providers.");
        tp_trust_print(input->trace, NULL);
    }
    tp_table_free(&table);
}

static int run(const tp_args *args)
{
    tp_input input;
    tp_input_open_report(&input, args);
    input.query->names_first = tp_query_needs_selector(input.query);
    const tp_span_kinds *kinds = tp_query_spans(input.query, true);
    tp_error error;
    bool ok = tp_input_read(&input, &error);
    if (ok)
        print(&input, kinds);
    tp_input_close(&input);
    return ok ? TP_EXIT_OK : tp_error_report(&error);
}

const tp_variant tp_view_spans = {
    .name = "spans",
    .summary = "any provider's Start and Stop events, paired and timed",
    .rank = 65,
    .run = run,
};
