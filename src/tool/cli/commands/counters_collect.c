#include "tool/base/log.h"
#include "tool/base/text.h"
#include "tool/base/units.h"
#include "tool/cli/command.h"
#include "tool/cli/counter_watch.h"
#include "tool/cli/target_options.h"
#include "tool/host/queued_stream.h"
#include "tool/record/backlog_filter.h"
#include "tool/write/counter_file.h"

enum {
    CSV,
    JSON
};

static const tp_option OPTIONS[] = {
    {"format", "-f", TP_OPTION_CHOICE, "csv|json", "[json if FILE ends in .json, else csv]"},
    {"output", "-o", TP_OPTION_PATH, "FILE",
     "where to write, with the format's ending added; - for standard output [counter]"},
    {0},
};

typedef struct collector {
    char *path;
    bool is_json;
    tp_counter_file file;
    tp_backlog_filter backlog;
} collector;

static bool begin(void *self, const char *title, tp_error *error)
{
    collector *state = self;
    FILE *out = state->backlog.stream = tp_queued_stream_create(state->path, error);
    if (!out)
        return false;
    tp_counter_file_begin(&state->file, out, state->is_json, title);
    tp_counter_file_flush(&state->file);
    tp_log_note("Collecting the counters of %s to %s. Press Enter or Ctrl+C to stop.", title,
                state->path);
    return true;
}

static void on_reading(void *self, const tp_series *counter, int64_t unix_ns)
{
    collector *state = self;
    if (!tp_backlog_filter_drops(&state->backlog, false))
        tp_counter_file_add(&state->file, counter, unix_ns);
}

static bool on_batch(void *self, tp_counters *counters, int64_t elapsed_ns)
{
    (void)counters;
    collector *state = self;
    tp_counter_file_flush(&state->file);
    tp_log_progress("%s, %s readings", tp_show_duration((double)elapsed_ns).text,
                    tp_show_count(state->file.rows).text);
    return !ferror(state->file.json.out);
}

static bool end(void *self, tp_error *error)
{
    collector *state = self;
    tp_counter_file_end(&state->file);
    tp_backlog_filter_report(&state->backlog, "readings");
    if (!tp_queued_stream_close(state->file.json.out, state->path, error))
        return false;
    tp_log_note("Wrote %s: %s reading%s.", state->path, tp_show_count(state->file.rows).text,
                tp_plural(state->file.rows));
    return true;
}

static int run(const tp_args *args)
{
    const char *output = tp_args_text(args, "output", "counter");
    collector state = {.is_json =
                           tp_args_choice(args, "format",
                                          tp_text_ends_with(output, ".json") ? JSON : CSV) == JSON};
    const char *ending = state.is_json ? ".json" : ".csv";
    bool is_complete = strcmp(output, "-") == 0 || tp_text_starts_with(output, "/dev/") ||
                       tp_text_ends_with(output, ending);
    state.path = tp_format("%s%s", output, is_complete ? "" : ending);
    int code = tp_watch_counters(args, &(tp_counter_watcher){.self = &state,
                                                             .history = 1,
                                                             .begin = begin,
                                                             .on_reading = on_reading,
                                                             .on_batch = on_batch,
                                                             .end = end});
    free(state.path);
    return code;
}

const tp_command tp_command_counters_collect = {
    .name = "counters collect",
    .usage = "[OPTIONS] TARGET",
    .summary = "write counters and metrics to a CSV or JSON file",
    .details = "The files are those of dotnet-counters, and are valid after every interval.",
    .examples = {"tracepipe counters collect -p 4242 -o app.csv --duration 1m",
                 "tracepipe counters collect --format json -- dotnet app.dll"},
    .topic = TP_TOPIC_COUNTERS,
    .rank = 1,
    .launches = true,
    .options = {tp_watch_options, OPTIONS, tp_target_option_group},
    .run = run,
};
