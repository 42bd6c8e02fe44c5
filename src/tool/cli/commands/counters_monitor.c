#include "tool/base/system.h"
#include "tool/base/text.h"
#include "tool/base/units.h"
#include "tool/cli/command.h"
#include "tool/cli/counter_table.h"
#include "tool/cli/counter_watch.h"
#include "tool/cli/target_options.h"
#include "tool/host/queued_stream.h"
#include "tool/record/backlog_filter.h"

#include <errno.h>
#include <math.h>

enum {
    FRAME_BYTES = 1 << 16,
    /* The title, the headings, the count of hidden rows, and the line that the cursor rests on. */
    OTHER_LINES = 4,
    /* Narrower terminals get only the value and the name. */
    WIDE_COLUMNS = 64,
};

static const tp_option OPTIONS[] = {
    {"showDeltas", NULL, TP_OPTION_SWITCH, NULL, "add the change since the previous reading"},
    {"abbreviateLargeNumbers", NULL, TP_OPTION_SWITCH, NULL, "show 1.2M for 1200000 [true]"},
    {0},
};

typedef struct monitor {
    const tp_args *args;
    const char *title;
    tp_backlog_filter backlog;
} monitor;

static double latest_level(const tp_series *counter)
{
    return tp_series_level(counter, tp_series_latest(counter));
}

static double total_of(const tp_series *counter)
{
    return tp_series_accumulates(counter) ? counter->total : NAN;
}

static double change_of(const tp_series *counter)
{
    const tp_reading *latest = tp_series_latest(counter);
    if (tp_series_accumulates(counter))
        return latest->value;
    return counter->readings.count > 1 ? latest->value - latest[-1].value : NAN;
}

static void print_json(const monitor *self, const tp_series_list *list, tp_counters *counters,
                       int64_t elapsed_ns)
{
    static const tp_column COLUMNS[] = {
        TP_COUNTER_JSON_COLUMNS,
        {"value", NULL, TP_COLUMN_NUMBER},
        {"total", NULL, TP_COLUMN_NUMBER},
        {"change", NULL, TP_COLUMN_NUMBER},
        {0},
    };
    tp_table table = {.columns = COLUMNS, .limit = tp_row_limit(self->args, 0)};
    TP_EACH (counter, *list) {
        tp_table_counter_identity(&table, *counter);
        tp_table_number(&table, latest_level(*counter));
        tp_table_number(&table, total_of(*counter));
        tp_table_number(&table, change_of(*counter));
    }
    tp_json json = {.out = stdout};
    tp_json_begin_object(&json, NULL);
    tp_json_int(&json, "time_ns", elapsed_ns);
    tp_json_uint(&json, "lost", tp_counters_lost_events(counters));
    tp_table_json(&table, &json, "rows");
    tp_json_end_object(&json);
    tp_table_free(&table);
}

static void print_table(const monitor *self, const tp_series_list *list, size_t rows)
{
    bool wide = tp_terminal_columns(stdout) >= WIDE_COLUMNS;
    bool brief = tp_args_switch(self->args, "abbreviateLargeNumbers", true);
    const tp_column columns[] = {
        {"", "Counter", TP_COLUMN_TEXT},
        {"", "Value", TP_COLUMN_NUMBER},
        {"", wide ? "Total" : NULL, TP_COLUMN_NUMBER},
        {"", tp_args_switch(self->args, "showDeltas", false) ? "Change" : NULL, TP_COLUMN_NUMBER},
        {"", wide ? "History" : NULL, TP_COLUMN_TEXT},
        {0},
    };
    tp_table table = {.columns = columns, .limit = TP_MIN(rows, tp_row_limit(self->args, 0))};
    TP_EACH (counter, *list) {
        tp_table_counter_label(&table, TP_COUNT_OF(columns) - 1, *counter,
                               counter == list->items ? NULL : counter[-1]);
        tp_table_counter_value(&table, *counter, latest_level(*counter), false, brief);
        tp_table_counter_value(&table, *counter, total_of(*counter), true, brief);
        tp_table_counter_value(&table, *counter, change_of(*counter), true, brief);
        tp_table_counter_graph(&table, *counter);
    }
    tp_table_print(&table);
    tp_table_free(&table);
}

/* The rows of the screen, or 0 if it is not ours to redraw. */
static size_t screen_rows(void)
{
    const char *terminal = getenv("TERM");
    size_t columns;
    size_t rows;
    bool is_ours = tp_terminal_is_ours(stdout) && tp_terminal_size(stdout, &columns, &rows) &&
                   !(terminal && strcmp(terminal, "dumb") == 0);
    return is_ours ? rows : 0;
}

static void print_text(const monitor *self, const tp_series_list *list, tp_counters *counters,
                       int64_t elapsed_ns)
{
    size_t rows = screen_rows();
    bool redraws = rows > 0;
    if (redraws)
        fputs("\033[H\033[J\033[?7l", stdout); /* home, clear, and cut long lines */
    tp_print_heading("%s after %s%s%s", self->title, tp_show_duration((double)elapsed_ns).text,
                     redraws ? "; Enter or Ctrl+C stops" : "",
                     tp_counters_lost_events(counters) > 0 ? "; events were lost" : "");
    print_table(self, list,
                redraws ? TP_MAX(rows, (size_t)OTHER_LINES + 1) - OTHER_LINES : SIZE_MAX);
    for (size_t i = 0; redraws && tp_counters_problem(counters, i); i++)
        tp_print_line("%s", tp_counters_problem(counters, i)->text);
    fputs(redraws ? "\033[?7h" : "\n", stdout);
}

static bool on_batch(void *self, tp_counters *counters, int64_t elapsed_ns)
{
    monitor *state = self;
    if (tp_backlog_filter_drops(&state->backlog, false))
        return true;
    tp_series_list list = tp_counters_list(counters, true);
    (tp_wants_json(state->args) ? print_json : print_text)(state, &list, counters, elapsed_ns);
    TP_VEC_FREE(list);
    if (fflush(stdout) == 0)
        return !tp_stdout_reader_has_left();
    if (errno == EPIPE) /* the reader has seen enough */
        clearerr(stdout);
    return false;
}

static bool begin(void *self, const char *title, tp_error *error)
{
    (void)error;
    ((monitor *)self)->title = title;
    return true;
}

static int run(const tp_args *args)
{
    static char frame[FRAME_BYTES]; /* one write for each, so that the screen does not flicker */
    tp_queue_standard_streams();
    setvbuf(stdout, frame, _IOFBF, sizeof frame);
    monitor state = {.args = args, .backlog.stream = stdout};
    int code = tp_watch_counters(args, &(tp_counter_watcher){.self = &state,
                                                             .history = TP_GRAPH_COLUMNS,
                                                             .begin = begin,
                                                             .on_batch = on_batch});
    tp_backlog_filter_report(&state.backlog, "tables");
    return code;
}

const tp_command tp_command_counters_monitor = {
    .name = "counters monitor",
    .usage = "[OPTIONS] TARGET",
    .summary = "show counters and metrics live",
    .details = "What only grows is shown per second of wall time, beside its total. In a pipe, or "
               "in the background, "
               "one table follows another; with --json, one object a line.",
    .examples = {"tracepipe counters monitor -p 4242",
                 "tracepipe counters monitor -n app --counters 'System.Runtime[dotnet.gc.*],Shop'"},
    .topic = TP_TOPIC_COUNTERS,
    .launches = true,
    .options = {tp_watch_options, OPTIONS, tp_json_options, tp_target_option_group},
    .run = run,
};
