#include "tool/base/log.h"
#include "tool/base/text.h"
#include "tool/base/units.h"
#include "tool/cli/command.h"
#include "tool/cli/heap_live.h"
#include "tool/cli/target_options.h"
#include "tool/host/file.h"
#include "tool/record/heap_plan.h"
#include "tool/write/gcdump.h"
#include "tool/write/nettrace.h"

#include <time.h>

static const tp_option OPTIONS[] = {
    {"output", "-o", TP_OPTION_PATH, "FILE",
     "where to write; a name in .nettrace gets the events themselves [DATE_TIME_PID.gcdump]"},
    {"timeout", "-t", TP_OPTION_DURATION, "TIME", "give up on the snapshot after this long [5m]"},
    {"delay", NULL, TP_OPTION_DURATION, "TIME",
     "let the target run this long first [1s for a launched command, else 0]"},
    {"buffersize", NULL, TP_OPTION_COUNT, "MB",
     "the most that the target may spend on events [what it can afford]"},
    {"verbose", "-v", TP_OPTION_SWITCH, NULL, "say what happens at each step"},
    {0},
};

/* As dotnet-gcdump names it. */
static char *choose_output(const char *asked, const tp_target *target)
{
    if (asked)
        return tp_strdup(asked);
    char stamp[sizeof "YYYYMMDD_HHMMSS"];
    time_t now = time(NULL);
    struct tm local;
    strftime(stamp, sizeof stamp, "%Y%m%d_%H%M%S", localtime_r(&now, &local));
    return target->pid ? tp_format("%s_%d.gcdump", stamp, (int)target->pid)
                       : tp_format("%s_%s.gcdump", stamp, target->title);
}

/* Each sets `*graph` if there was a snapshot, whether or not it could be written. */
static bool take_gcdump(tp_target *target, const tp_heap_request *request, FILE *out,
                        tp_heap_graph **graph, tp_error *error)
{
    *graph = tp_heap_take(target, request, error);
    return *graph && tp_gcdump_write(*graph, out, error);
}

static bool take_trace(tp_target *target, tp_heap_request request,
                       const tp_rewriter_options *options, tp_heap_graph **graph, tp_error *error)
{
    tp_rewriter *rewriter = tp_rewriter_open(options, error);
    if (!rewriter)
        return false;
    tp_sink copy = tp_rewriter_add_source(rewriter);
    request.copy = &copy;
    *graph = tp_heap_take(target, &request, error);
    tp_error later;
    return tp_rewriter_close(rewriter, *graph != NULL, NULL, *graph ? error : &later) && *graph;
}

/* The file is opened first, so that a wrong path costs the target no pause. */
static bool collect(tp_target *target, const tp_heap_request *request, const char *path,
                    tp_error *error)
{
    tp_output_file output;
    if (!tp_output_open(&output, path, NULL, error))
        return false;
    tp_heap_graph *graph = NULL;
    tp_rewriter_options as_trace = {.path = path, .stream = output.stream};
    bool done = tp_text_ends_with(path, ".nettrace")
                    ? take_trace(target, *request, &as_trace, &graph, error)
                    : take_gcdump(target, request, output.stream, &graph, error);
    if (!done) {
        tp_output_discard(&output);
    } else if ((done = tp_output_commit(&output, error))) {
        tp_log_note("Wrote %s: %s in %s objects.", path, tp_show_bytes((double)graph->bytes).text,
                    tp_show_count(graph->nodes.count).text);
        if (graph->defect)
            done = tp_fail(
                error, TP_EXIT_FAILED,
                "%s is partial: %s. Try again; if events were dropped, with a larger --buffersize.",
                path, graph->defect);
    }
    tp_heap_graph_free(graph);
    return done;
}

static int run(const tp_args *args)
{
    tp_heap_request request = {
        .delay_ns = tp_args_duration(args, "delay", 0),
        .timeout_ns = tp_args_duration(args, "timeout", 0),
        .buffer_mb = (uint32_t)tp_args_count(args, "buffersize", 1, TP_HEAP_MAX_BUFFER_MB, 0),
        .verbose = tp_args_switch(args, "verbose", false),
    };
    tp_error error;
    tp_target *target = tp_heap_open_target(args, &error);
    if (!target)
        return tp_error_report(&error);
    char *path = choose_output(tp_args_text(args, "output", NULL), target);
    bool done = collect(target, &request, path, &error);
    free(path);
    return tp_target_conclude(target, done ? NULL : &error);
}

const tp_command tp_command_heap_collect = {
    .name = "heap collect",
    .usage = "[OPTIONS] TARGET",
    .summary = "take a snapshot of the managed heap",
    .details =
        "The target stands still for a full garbage collection. A snapshot that lost events is "
        "kept and marked as partial, and the exit code is 2.",
    .examples = {"tracepipe heap collect -p 4242 -o before.gcdump",
                 "tracepipe heap collect --delay 10s -- dotnet app.dll",
                 "tracepipe heap collect --browser"},
    .topic = TP_TOPIC_MEMORY,
    .rank = 10,
    .launches = true,
    .options = {OPTIONS, tp_target_option_group},
    .run = run,
};
