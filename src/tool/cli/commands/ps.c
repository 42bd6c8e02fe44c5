#include "tool/base/log.h"
#include "tool/cli/command.h"
#include "tool/cli/table.h"
#include "tool/target/discover.h"

static const tp_column COLUMNS[] = {
    {"pid", "PID", TP_COLUMN_ID},
    {"name", "Name", TP_COLUMN_TEXT},
    {"path", NULL, TP_COLUMN_TEXT},
    {"socket", NULL, TP_COLUMN_TEXT},
    {"command_line", "Command", TP_COLUMN_TEXT},
    {0},
};

/* Takes `text`, which is empty if /proc withholds it. */
static void add_text(tp_table *table, char *text)
{
    tp_table_text(table, *text ? text : NULL);
    free(text);
}

static int run(const tp_args *args)
{
    tp_table table = {.columns = COLUMNS, .limit = tp_row_limit(args, 0)};
    tp_found_list all = tp_discover_all();
    TP_EACH (found, all) {
        if (!found->socket_path)
            continue;
        tp_pid pid = found->process.pid;
        tp_table_id(&table, (uint64_t)pid);
        char *name = tp_process_title(pid);
        tp_table_text(&table, name);
        free(name);
        add_text(&table, tp_process_executable(pid));
        tp_table_text(&table, found->socket_path);
        add_text(&table, tp_process_command_line(pid));
    }
    if (tp_wants_json(args)) {
        tp_json json = {.out = stdout};
        tp_json_begin_object(&json, NULL);
        tp_table_json(&table, &json, "rows");
        tp_json_end_object(&json);
    } else if (table.cells.count) {
        tp_table_print(&table);
    } else {
        tp_log_note("No process here has a diagnostic socket that this user can see. `tracepipe "
                    "doctor -p PID` says why one is missing.");
    }
    tp_found_list_free(&all);
    tp_table_free(&table);
    return TP_EXIT_OK;
}

const tp_command tp_command_ps = {
    .name = "ps",
    .usage = "[OPTIONS]",
    .summary = "list the processes that can be traced",
    .details = "Lists .NET programs and users of libtracepipe, in containers too. Any other "
               "program can still be sampled, with `collect -p PID`.",
    .examples = {"tracepipe ps", "tracepipe ps --json"},
    .topic = TP_TOPIC_RECORD,
    .rank = 20,
    .options = {tp_table_options},
    .run = run,
};
