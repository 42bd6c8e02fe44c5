#include "analyze/gc.h"
#include "base/file.h"
#include "base/log.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/target_options.h"
#include "collect/heap_plan.h"
#include "collect/live.h"
#include "export/gcdump.h"
#include "import/heap_events.h"
#include "wire/clr_events.h"

#include <time.h>

enum {
    RUNDOWN_MODULES = 0x8 /* the keyword for the only part of a rundown that a snapshot uses */
};

static const int64_t default_timeout_ns = 300LL * TP_NS_PER_S;
static const int64_t default_launch_delay_ns = TP_NS_PER_S;
/* Once a session has started, a runtime that can take snapshots has its first objects by then. */
static const int64_t first_objects_ns = 30LL * TP_NS_PER_S;

static const tp_option OPTIONS[] = {
    {"output", "-o", TP_OPTION_PATH, "FILE", "where to write [DATE_TIME_PID.gcdump]"},
    {"timeout", "-t", TP_OPTION_DURATION, "TIME", "give up on the snapshot after this long [5m]"},
    {"delay", NULL, TP_OPTION_DURATION, "TIME",
     "let the target run this long first [1s for a launched command, else 0]"},
    {"buffersize", NULL, TP_OPTION_COUNT, "MB",
     "the most that the target may spend on events [what it can afford]"},
    {"verbose", "-v", TP_OPTION_SWITCH, NULL, "say what happens at each step"},
    {0},
};

typedef struct collection {
    uint32_t asked_mb;
    int64_t timeout_ns;
    bool verbose;
    tp_heap_events *events;
    tp_gc *gc;
    int64_t joined_ns; /* 0 until a runtime has come */
    bool timed_out;
} collection;

static uint32_t plan_buffer(const collection *c, pid_t pid)
{
    tp_headroom headroom;
    bool visible = pid && tp_headroom_read("", pid, &headroom);
    tp_heap_plan plan = tp_heap_plan_make(visible ? &headroom : NULL, c->asked_mb);
    if (plan.memory_warning)
        tp_log_warning("%s", plan.memory_warning);
    if (plan.pause_warning)
        tp_log_warning("%s", plan.pause_warning);
    tp_heap_plan_free(&plan);
    return plan.buffer_mb;
}

static bool join(void *self, tp_target *target, tp_member *member)
{
    (void)target;
    collection *c = self;
    if (c->joined_ns)
        return false;
    c->joined_ns = tp_now_ns();

    tp_provider_config provider = {.name = TP_RUNTIME_PROVIDER,
                                   .keywords = TP_HEAP_SNAPSHOT_KEYWORDS,
                                   .level = TP_PROVIDER_LEVEL_VERBOSE};
    tp_sink sinks[] = {tp_heap_events_sink(c->events), tp_gc_sink(c->gc)};
    tp_feed feed = {
        .request = {.buffer_mb = plan_buffer(c, member->runtime->os_pid),
                    .rundown_keywords = RUNDOWN_MODULES,
                    .providers = {&provider, 1}},
        .sinks = sinks,
        .sink_count = TP_COUNT_OF(sinks),
    };
    if (c->verbose)
        tp_log_note("Asking process %llu for a snapshot, with a buffer of up to %u MB",
                    (unsigned long long)member->runtime->pid, feed.request.buffer_mb);
    tp_member_add(member, &feed);
    return true;
}

static bool tick(void *self, const tp_live_status *status)
{
    collection *c = self;
    size_t objects = tp_heap_events_objects(c->events);
    if (!c->joined_ns || status->stop)
        return true;
    tp_log_progress("Taking a snapshot: %s objects so far", tp_show_count(objects).text);
    c->timed_out = tp_now_ns() - c->joined_ns > c->timeout_ns;
    bool is_mute = objects == 0 && status->elapsed_ns > first_objects_ns;
    return !tp_heap_events_finished(c->events) && !c->timed_out && !is_mute;
}

static bool let_run(tp_target *target, int64_t delay_ns, tp_error *error)
{
    tp_live live = {.duration_ns = delay_ns};
    if (delay_ns == 0)
        return true;
    if (!tp_live_run(target, &live, error))
        return false;
    if (live.status.stop == TP_STOP_SIGNAL)
        return tp_fail(error, TP_EXIT_FAILED, "stopped before the snapshot was taken.");
    if (live.status.stop == TP_STOP_TARGET_ENDED)
        return tp_fail(error, TP_EXIT_UNREACHED,
                       "%s ended before the snapshot was taken. Use a shorter --delay.",
                       target->title);
    return true;
}

static tp_heap_graph *take_snapshot(collection *c, tp_target *target, tp_error *error)
{
    tp_live live = {.self = c, .join = join, .tick = tick};
    if (!tp_live_run(target, &live, error))
        return NULL;
    if (c->verbose)
        tp_log_note("Received %s of events in %s", tp_show_bytes((double)live.status.bytes).text,
                    tp_show_duration((double)(tp_now_ns() - c->joined_ns)).text);
    tp_heap_graph *graph = tp_heap_events_graph(c->events);
    if (!graph)
        tp_error_set(error, TP_EXIT_FAILED, "%s sent no snapshot. %s", target->title,
                     c->timed_out ? "Allow it longer with --timeout."
                                  : "It must be a .NET program, and keep running meanwhile.");
    return graph;
}

static bool save(const collection *c, const tp_heap_graph *graph, tp_output_file *output,
                 tp_error *error)
{
    const char *path = output->path;
    if (!tp_gcdump_write(graph, output->stream, error)) {
        tp_output_discard(output);
        return false;
    }
    if (!tp_output_commit(output, error))
        return false;
    tp_log_note("Wrote %s: %s in %s objects.", path, tp_show_bytes((double)graph->bytes).text,
                tp_show_count(graph->nodes.count).text);
    int64_t pause_ns = tp_gc_result(c->gc)->max_pause_ns;
    if (pause_ns > 0)
        tp_log_note("The target stood still for %s.", tp_show_duration((double)pause_ns).text);
    if (graph->defect)
        return tp_fail(error, TP_EXIT_FAILED, "%s is partial: %s. %s", path, graph->defect,
                       c->timed_out
                           ? "Allow it longer with --timeout."
                           : "Try again; if events were dropped, with a larger --buffersize.");
    return true;
}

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

/* The file is opened first, so that a wrong path costs the target no pause. */
static bool collect(collection *c, tp_target *target, int64_t delay_ns, const char *path,
                    tp_error *error)
{
    tp_output_file output;
    if (!tp_output_open(&output, path, NULL, error))
        return false;
    tp_heap_graph *graph =
        let_run(target, delay_ns, error) ? take_snapshot(c, target, error) : NULL;
    if (!graph) {
        tp_output_discard(&output);
        return false;
    }
    bool saved = save(c, graph, &output, error);
    tp_heap_graph_free(graph);
    return saved;
}

static int run(const tp_args *args)
{
    collection c = {
        .asked_mb = (uint32_t)tp_args_count(args, "buffersize", 1, TP_HEAP_MAX_BUFFER_MB, 0),
        .timeout_ns = tp_args_duration(args, "timeout", default_timeout_ns),
        .verbose = tp_args_switch(args, "verbose", false),
    };
    if (c.timeout_ns <= 0)
        tp_usage_error(args, "--timeout must be longer than that.");
    tp_target_options options = tp_args_target(args);
    options.ignores_enter = true;
    options.bridge.start = TP_PAGE_SETTLED;
    /* A runtime that waits for us at start-up has no heap yet. */
    bool may_be_waiting = options.command || (options.port && !strstr(options.port, ",connect"));
    int64_t delay_ns =
        tp_args_duration(args, "delay", may_be_waiting ? default_launch_delay_ns : 0);

    tp_error error;
    tp_target *target = tp_target_open(&options, &error);
    if (!target)
        return tp_error_report(&error);
    tp_filter everything = tp_filter_all();
    c.events = tp_heap_events_new();
    c.gc = tp_gc_new(&everything);
    char *path = choose_output(tp_args_text(args, "output", NULL), target);
    bool done = collect(&c, target, delay_ns, path, &error);
    free(path);
    tp_gc_free(c.gc);
    tp_heap_events_free(c.events);
    return tp_target_conclude(target, done ? NULL : &error);
}

const tp_command tp_command_heap_collect = {
    .name = "heap collect",
    .usage = "TARGET [OPTIONS]",
    .summary = "take a snapshot of the managed heap",
    .details =
        "The target stands still for a full garbage collection. A snapshot that lost events is "
        "kept and marked as partial, and the exit code is 2.",
    .examples = {"tracepipe heap collect -p 1234 -o before.gcdump",
                 "tracepipe heap collect --delay 10s -- dotnet app.dll",
                 "tracepipe heap collect --browser"},
    .topic = TP_TOPIC_MEMORY,
    .rank = 10,
    .launches = true,
    .options = {OPTIONS, tp_target_option_group},
    .run = run,
};
