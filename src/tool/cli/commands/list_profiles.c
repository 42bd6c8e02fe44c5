#include "tool/cli/command.h"
#include "tool/cli/table.h"
#include "tool/record/profiles.h"

enum {
    LINE_COLUMNS = 96
};

static const tp_column COLUMNS[] = {
    {"name", "Profile", TP_COLUMN_TEXT},
    {"summary", "Records", TP_COLUMN_TEXT},
    {"providers", NULL, TP_COLUMN_TEXT},
    {"sampler", NULL, TP_COLUMN_TEXT},
    {0},
};

static void print_keywords(void)
{
    putchar('\n');
    tp_print_heading("Keywords for --clrevents, joined with +");
    size_t column = 0;
    for (const tp_clr_keyword *keyword = tp_clr_keywords; keyword->name; keyword++) {
        if (keyword > tp_clr_keywords && keyword[-1].mask == keyword->mask)
            continue;
        bool wraps = column + strlen(keyword->name) > LINE_COLUMNS;
        printf("%s%s", wraps ? "\n" : column ? " " : "", keyword->name);
        column = (wraps ? 0 : column) + strlen(keyword->name) + 1;
    }
    putchar('\n');
}

static int run(const tp_args *args)
{
    static const char *const samplers[] = {"auto", "os", "runtime", "none"};
    tp_table table = {.columns = COLUMNS, .limit = tp_row_limit(args, 0)};
    for (const tp_collect_profile *profile = tp_collect_profiles; profile->name; profile++) {
        tp_table_text(&table, profile->name);
        tp_table_text(&table, profile->summary);
        tp_table_text(&table, profile->providers);
        tp_table_text(&table, samplers[profile->sampling]);
    }
    if (tp_wants_json(args)) {
        tp_json json = {.out = stdout};
        tp_json_begin_object(&json, NULL);
        tp_table_json(&table, &json, "rows");
        tp_json_end_object(&json);
    } else {
        tp_table_print(&table);
        print_keywords();
    }
    tp_table_free(&table);
    return TP_EXIT_OK;
}

const tp_command tp_command_list_profiles = {
    .name = "list-profiles",
    .usage = "[OPTIONS]",
    .summary = "list what `collect --profile` can record",
    .examples = {"tracepipe list-profiles", "tracepipe list-profiles --json"},
    .topic = TP_TOPIC_RECORD,
    .rank = 40,
    .options = {tp_table_options},
    .run = run,
};
