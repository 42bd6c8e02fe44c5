#include "tool/cli/command.h"
#include "tool/cli/profile_views.h"
#include "tool/query/page_startup.h"

enum {
    DEFAULT_ROWS = 30
};

static const tp_column COLUMNS[] = {
    {"end_ns", "Ready at", TP_COLUMN_DURATION},
    {"total_ns", "Total", TP_COLUMN_DURATION},
    {"download_bytes", "Fetched", TP_COLUMN_BYTES},
    {"download_ns", "Download", TP_COLUMN_DURATION},
    {"compile_ns", "Compile", TP_COLUMN_DURATION},
    {"assemblies_ns", "Assemblies", TP_COLUMN_DURATION},
    {"runtime_ns", "Runtime start", TP_COLUMN_DURATION},
    {"first_render_ns", "First render", TP_COLUMN_DURATION},
    {0},
};

static void print_json(const tp_input *input, const tp_table *table)
{
    tp_json json = {.out = stdout};
    tp_json_begin_object(&json, NULL);
    tp_trust_json(&json, input->trace, NULL);
    tp_json_string(&json, "clock", "wall");
    tp_table_json(table, &json, "rows");
    tp_json_end_object(&json);
}

static void print(const tp_input *input, const tp_page_loads *loads)
{
    tp_table table = {.columns = COLUMNS, .limit = tp_row_limit(input->args, DEFAULT_ROWS)};
    TP_EACH (load, loads->all) {
        tp_table_number(&table, (double)load->end_ns);
        tp_table_number(&table, load->total_ns);
        tp_table_number(&table, (double)load->download_bytes);
        for (int phase = 0; phase < TP_STARTUP_PHASES; phase++)
            tp_table_number(&table, load->phases_ns[phase]);
    }
    if (tp_wants_json(input->args)) {
        print_json(input, &table);
    } else if (loads->all.count == 0) {
        tp_print_line("No .NET page started here. `tracepipe collect --page URL` records that.");
    } else {
        tp_print_heading("Start-up of each load of the page, in wall time");
        tp_table_print(&table);
        tp_trust_print(input->trace, NULL);
    }
    tp_table_free(&table);
}

static int run(const tp_args *args)
{
    tp_input input;
    tp_input_open_report(&input, args);
    tp_page_loads loads = {.filter = &input.query->filter};
    tp_input_add(&input, tp_page_loads_sink(&loads));
    tp_error error;
    bool is_read = tp_input_read(&input, &error);
    if (is_read)
        print(&input, &loads);
    TP_VEC_FREE(loads.all);
    tp_input_close(&input);
    return is_read ? TP_EXIT_OK : tp_error_report(&error);
}

const tp_variant tp_view_startup = {
    .name = "startup",
    .summary = "how long a Blazor page took to start, by phase",
    .rank = 180,
    .run = run,
};
