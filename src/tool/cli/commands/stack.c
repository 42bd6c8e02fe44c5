#include "tool/base/log.h"
#include "tool/base/units.h"
#include "tool/cli/command.h"
#include "tool/cli/symbol_options.h"
#include "tool/cli/table.h"
#include "tool/cli/target_options.h"
#include "tool/cli/thread_stacks.h"
#include "tool/cli/trust.h"
#include "tool/host/process.h"
#include "tool/host/procfs.h"
#include "tool/query/measures/samples.h"
#include "tool/record/live.h"
#include "tool/record/plan.h"
#include "tool/symbols/symbol_server.h"

/* An idle page, for one, gives no samples. */
static const int64_t sample_patience_ns = 5LL * TP_NS_PER_S;

static const tp_option OPTIONS[] = {
    {"duration", NULL, TP_OPTION_DURATION, "TIME", "sample this long, and show the last stacks"},
    {"group", NULL, TP_OPTION_SWITCH, NULL, "print threads with the same stack together [true]"},
    {0},
};

typedef struct stack_snapshot {
    tp_code_map *code;
    tp_lines *lines;
    tp_samples *samples;
    tp_sink to_samples;
    tp_feed feed;
    int64_t least_ns;
    bool has_sample;
    tp_trace trace; /* its counts alone */
    uint64_t pid;
    tp_map name_ids; /* by thread, in `names` */
    tp_intern_table names;
} stack_snapshot;

/* Only stacks go on: without its sampler's own events, a sample of no weight still counts. */
static void on_event(void *self, const tp_event *event)
{
    stack_snapshot *snapshot = self;
    if (event->schema->source != TP_SOURCE_SAMPLER || !event->stack)
        return;
    snapshot->has_sample = true;
    snapshot->to_samples.event(snapshot->to_samples.self, event);
}

static void on_end(void *self, const tp_trace *trace)
{
    stack_snapshot *snapshot = self;
    snapshot->trace = (tp_trace){.complete = trace->complete, .lost = trace->lost, .damage = ""};
}

static bool on_join(void *self, tp_target *target, tp_session_group *group)
{
    (void)target;
    stack_snapshot *snapshot = self;
    if (snapshot->pid)
        return false;
    snapshot->pid = group->runtime->pid;
    tp_session_group_add(group, &snapshot->feed);
    return true;
}

static bool on_tick(void *self, const tp_live_status *status)
{
    const stack_snapshot *snapshot = self;
    return status->elapsed_ns <
           snapshot->least_ns + (snapshot->has_sample ? 0 : sample_patience_ns);
}

/* The runtime's samples carry no thread names, but the OS has them. */
static void on_leave(void *self, tp_session_group *group)
{
    stack_snapshot *snapshot = self;
    uint32_t pid = (uint32_t)group->runtime->os_pid;
    tp_thread_ids threads = {0};
    tp_procfs_threads(pid, &threads);
    TP_EACH (thread, threads) {
        char name[TP_THREAD_NAME_BYTES];
        tp_procfs_thread_name(pid, *thread, name);
        *tp_map_at(&snapshot->name_ids, tp_procfs_inner_id(pid, *thread)) =
            tp_intern_text(&snapshot->names, name);
    }
    TP_VEC_FREE(threads);
}

static bool take_snapshot(stack_snapshot *snapshot, tp_target *target, tp_error *error)
{
    snapshot->to_samples = tp_samples_sink(snapshot->samples);
    tp_sink sinks[] = {tp_code_map_sink(snapshot->code),
                       tp_lines_sink(snapshot->lines),
                       {.self = snapshot, .event = on_event, .end = on_end}};
    tp_plan plan = {.sampling = TP_SAMPLING_RUNTIME};
    snapshot->feed = tp_plan_feed(&plan, (tp_capabilities){0}, TP_FEED_EVENTS);
    snapshot->feed.sinks = sinks;
    snapshot->feed.sink_count = TP_COUNT_OF(sinks);
    tp_live live = {.self = snapshot, .join = on_join, .leave = on_leave, .tick = on_tick};
    bool ok = tp_live_run(target, &live, error);
    tp_provider_list_free(&snapshot->feed.request.providers);
    return ok && (snapshot->has_sample ||
                  tp_fail(error, TP_EXIT_FAILED,
                          "%s gave no stacks: no thread was in its code. Try again while it works.",
                          target->title));
}

static const char *thread_name(const stack_snapshot *snapshot, const tp_thread *thread)
{
    uint32_t id = (uint32_t)tp_map_get(&snapshot->name_ids, thread->id);
    return *thread->name ? thread->name : tp_intern_lookup(&snapshot->names, id);
}

/* The latest sample of each thread. */
static tp_thread_stacks latest_stacks(const stack_snapshot *snapshot, const tp_profile *profile)
{
    const tp_sample **latest = tp_alloc(profile->threads.count, sizeof *latest);
    TP_EACH (sample, profile->samples)
        latest[sample->thread] = sample;
    tp_thread_stacks stacks = {0};
    for (size_t i = 0; i < profile->threads.count; i++) {
        const tp_thread *thread = &profile->threads.items[i];
        if (latest[i])
            TP_PUSH(stacks,
                    (tp_thread_stack){thread->id, thread_name(snapshot, thread), latest[i]->stack,
                                      latest[i]->state == TP_STATE_WAITING});
    }
    free((void *)latest);
    return stacks;
}

static void show(const tp_args *args, const stack_snapshot *snapshot)
{
    tp_profile *profile = tp_samples_profile(
        snapshot->samples, (tp_samples_view){.states = TP_STATE_ALL, .lines = snapshot->lines});
    tp_thread_stacks stacks = latest_stacks(snapshot, profile);
    if (tp_wants_json(args)) {
        tp_json json = {.out = stdout};
        tp_json_begin_object(&json, NULL);
        tp_json_uint(&json, "pid", snapshot->pid);
        tp_trust_json(&json, &snapshot->trace, profile);
        tp_thread_stacks_json(&stacks, profile, tp_row_limit(args, 0), &json, "rows");
        tp_json_end_object(&json);
    } else {
        tp_thread_stacks_print(&stacks, profile, tp_row_limit(args, 0),
                               tp_args_switch(args, "group", true));
        if (profile->cut_count)
            tp_log_warning("stacks of %u frames have lost their outer ones.", profile->max_frames);
        if (!snapshot->trace.complete)
            tp_log_warning("the target went away before it had named its code.");
    }
    TP_VEC_FREE(stacks);
    tp_profile_free(profile);
}

static int run(const tp_args *args)
{
    tp_target_options options = tp_args_target(args);
    options.bridge.start = TP_PAGE_SETTLED;
    options.ignores_enter = true;
    tp_symbol_search search = tp_args_symbol_search(args);
    tp_error error;
    tp_target *target = tp_target_open(&options, &error);
    if (!target) {
        tp_symbol_search_free(&search);
        return tp_error_report(&error);
    }

    stack_snapshot snapshot = {.code = tp_code_map_new(),
                               .least_ns = tp_args_duration(args, "duration", 0)};
    snapshot.samples =
        tp_samples_new(&(tp_tally_options){.code = snapshot.code,
                                           .filter = tp_filter_all(),
                                           .grouping.time_slice_ns = TP_EVERY_EVENT});
    snapshot.lines = tp_lines_new(snapshot.code, &search);
    /* A Native AOT runtime gives its path as it was typed, which may be relative. */
    char *program = tp_process_executable(target->pid);
    char *folder = tp_symbol_folder_of(program);
    TP_PUSH(search.folders, folder);
    tp_code_map_set_search(snapshot.code, &search);
    tp_intern_text(&snapshot.names, "");
    bool ok = take_snapshot(&snapshot, target, &error);
    if (ok)
        show(args, &snapshot);
    tp_samples_free(snapshot.samples);
    tp_lines_free(snapshot.lines);
    tp_code_map_free(snapshot.code);
    tp_symbol_search_free(&search);
    free(folder);
    free(program);
    tp_map_free(&snapshot.name_ids);
    tp_intern_free(&snapshot.names);
    return tp_target_conclude(target, ok ? NULL : &error);
}

const tp_command tp_command_stack = {
    .name = "stack",
    .alias = "stack report",
    .usage = "[OPTIONS] TARGET",
    .summary = "print every thread's stack now",
    .details = "The stacks are the runtime's: managed frames, innermost first. A thread counts as "
               "waiting if it is in a known blocking call.",
    .examples = {"tracepipe stack -p 4242", "tracepipe stack -n app --json"},
    .topic = TP_TOPIC_RECORD,
    .rank = 30,
    .launches = true,
    .options = {OPTIONS, tp_json_options, tp_symbol_options, tp_target_option_group},
    .run = run,
};
