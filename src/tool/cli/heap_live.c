#include "tool/cli/heap_live.h"

#include "common/clr_events.h"
#include "tool/base/log.h"
#include "tool/base/text.h"
#include "tool/base/units.h"
#include "tool/cli/target_options.h"
#include "tool/query/gc.h"
#include "tool/read/heap_events.h"
#include "tool/record/heap_plan.h"
#include "tool/record/live.h"

enum {
    RUNDOWN_MODULES = 0x8 /* the keyword for the only part of a rundown that a snapshot uses */
};

static const int64_t default_timeout_ns = 300LL * TP_NS_PER_S;
static const int64_t default_launch_delay_ns = TP_NS_PER_S;
/* Once a session has started, a runtime that can take snapshots has its first objects by then. */
static const int64_t first_objects_ns = 30LL * TP_NS_PER_S;

typedef struct heap_snapshot_run {
    uint32_t asked_mb;
    int64_t timeout_ns;
    bool verbose;
    const tp_sink *copy;
    tp_heap_events *events;
    tp_gc *gc;
    int64_t joined_ns; /* 0 until a runtime has come */
    bool timed_out;
} heap_snapshot_run;

static uint32_t plan_buffer(const heap_snapshot_run *c, tp_pid pid)
{
    tp_memory_limit memory;
    bool visible = pid && tp_memory_limit_read("", pid, &memory);
    tp_heap_plan plan = tp_heap_plan_make(visible ? &memory : NULL, c->asked_mb);
    if (plan.memory_warning)
        tp_log_warning("%s", plan.memory_warning);
    if (plan.pause_warning)
        tp_log_warning("%s", plan.pause_warning);
    tp_heap_plan_free(&plan);
    return plan.buffer_mb;
}

static bool join(void *self, tp_target *target, tp_session_group *group)
{
    (void)target;
    heap_snapshot_run *c = self;
    if (c->joined_ns)
        return false;
    c->joined_ns = tp_now_ns();

    tp_provider_config provider = {.name = TP_RUNTIME_PROVIDER,
                                   .keywords = TP_HEAP_SNAPSHOT_KEYWORDS,
                                   .level = TP_PROVIDER_LEVEL_VERBOSE};
    tp_sink sinks[] = {tp_heap_events_sink(c->events), tp_gc_sink(c->gc),
                       c->copy ? *c->copy : (tp_sink){0}};
    tp_feed feed = {
        .request = {.buffer_mb = plan_buffer(c, group->runtime->os_pid),
                    .rundown_keywords = RUNDOWN_MODULES,
                    .providers = {&provider, 1}},
        .sinks = sinks,
        .sink_count = TP_COUNT_OF(sinks) - !c->copy,
    };
    if (c->verbose)
        tp_log_note("Asking process %llu for a snapshot, with a buffer of up to %u MB",
                    (unsigned long long)group->runtime->pid, feed.request.buffer_mb);
    /* The reply comes only after the walk, so it is for `tick` to give up. */
    group->runtime->patience_ns = INT64_MAX / 2;
    tp_session_group_add(group, &feed);
    return true;
}

static bool tick(void *self, const tp_live_status *status)
{
    heap_snapshot_run *c = self;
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

static void warn_of_unnamed_types(const tp_heap_graph *graph)
{
    size_t unnamed = 0;
    TP_EACH (type, graph->types)
        unnamed += tp_text_starts_with(type->name, TP_HEAP_UNNAMED_PREFIX);
    if (unnamed > 0)
        tp_log_warning("the runtime did not name %s type%s. It names each only once while another "
                       "session has the Type keyword on; stop that session and try again.",
                       tp_show_count(unnamed).text, tp_plural(unnamed));
}

static tp_heap_graph *take_snapshot(heap_snapshot_run *c, tp_target *target, tp_error *error)
{
    tp_live live = {.self = c, .join = join, .tick = tick};
    if (!tp_live_run(target, &live, error)) {
        if (c->timed_out)
            tp_error_set(error, TP_EXIT_UNREACHED,
                         "%s did not answer within %s. If it is running and its heap is large, "
                         "allow it longer with --timeout.",
                         target->title, tp_show_duration((double)c->timeout_ns).text);
        return NULL;
    }
    if (c->verbose)
        tp_log_note("Received %s of events in %s", tp_show_bytes((double)live.status.bytes).text,
                    tp_show_duration((double)(tp_now_ns() - c->joined_ns)).text);
    int64_t pause_ns = tp_gc_result(c->gc)->max_pause_ns;
    if (pause_ns > 0)
        tp_log_note("The target stood still for %s.", tp_show_duration((double)pause_ns).text);
    tp_heap_graph *graph = tp_heap_events_graph(c->events);
    if (graph && c->timed_out && graph->defect)
        tp_log_note("Time ran out. Allow longer with --timeout.");
    if (graph)
        warn_of_unnamed_types(graph);
    else
        tp_error_set(error, TP_EXIT_FAILED, "%s sent no snapshot. %s", target->title,
                     c->timed_out ? "Allow it longer with --timeout."
                                  : "It must be a .NET program, and keep running meanwhile.");
    return graph;
}

tp_target *tp_heap_open_target(const tp_args *args, tp_error *error)
{
    tp_target_options options = tp_args_target(args);
    options.ignores_enter = true;
    options.patience_ns = tp_args_has(args, "timeout") ? tp_args_duration(args, "timeout", 0) : 0;
    options.bridge.start = TP_PAGE_SETTLED;
    return tp_target_open(&options, error);
}

tp_heap_graph *tp_heap_take(tp_target *target, const tp_heap_request *request, tp_error *error)
{
    /* A runtime that waits for us at start-up has no heap yet. */
    bool may_be_waiting = target->kind == TP_TARGET_COMMAND || target->kind == TP_TARGET_LISTEN;
    int64_t usual_delay_ns = may_be_waiting ? default_launch_delay_ns : 0;
    if (!let_run(target, request->delay_ns ? request->delay_ns : usual_delay_ns, error))
        return NULL;

    tp_filter everything = tp_filter_all();
    heap_snapshot_run c = {
        .asked_mb = request->buffer_mb,
        .timeout_ns = request->timeout_ns ? request->timeout_ns : default_timeout_ns,
        .verbose = request->verbose,
        .copy = request->copy,
        .events = tp_heap_events_new(),
        .gc = tp_gc_new(&everything),
    };
    tp_heap_graph *graph = take_snapshot(&c, target, error);
    tp_gc_free(c.gc);
    tp_heap_events_free(c.events);
    return graph;
}
