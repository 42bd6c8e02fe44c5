#include "tool/record/runtime_recorder.h"

#include "tool/base/text.h"
#include "tool/base/units.h"
#include "tool/host/file.h"
#include "tool/host/folder.h"
#include "tool/host/program.h"
#include "tool/host/time_namespace.h"
#include "tool/record/feed_filter.h"
#include "tool/record/plan_event.h"
#include "tool/record/sampler/thread_times.h"
#include "tool/symbols/precompiled.h"

enum {
    FIRST_FEEDS = TP_FEED_ROLES - 1 /* all but TP_FEED_STACKS */
};

/* Events go first where they can, so that a refusal comes before anything has started. */
static const tp_feed_role USUAL_ORDER[FIRST_FEEDS] = {
    TP_FEED_EVENTS, TP_FEED_NAMES,  TP_FEED_SNAPSHOT, TP_FEED_WAITS,
    TP_FEED_CALLS,  TP_FEED_AWAITS, TP_FEED_QUEUE,    TP_FEED_REQUESTS};
/* Their start is the recording's, which must miss no request, and none of a page's samples. */
static const tp_feed_role EVENTS_LAST[FIRST_FEEDS] = {
    TP_FEED_NAMES,  TP_FEED_SNAPSHOT, TP_FEED_WAITS,    TP_FEED_CALLS,
    TP_FEED_AWAITS, TP_FEED_QUEUE,    TP_FEED_REQUESTS, TP_FEED_EVENTS};

struct tp_runtime_recorder {
    tp_session_group *group;
    tp_runtime_recorder_options options; /* its observers do not outlast the opening */
    tp_feed_filter filters[TP_FEED_ROLES];
    int64_t restart_ns[TP_FEED_ROLES]; /* 0 unless the session rests */
    int64_t rest_ns[TP_FEED_ROLES];    /* the length of its latest rest */
    tp_thread_times *thread_times;
    tp_stall_detector stalls;
};

static bool has_old_images(const char *runtime_folder)
{
    char *path = tp_format("%sSystem.Private.CoreLib.dll", runtime_folder);
    tp_mapped_file file;
    tp_assembly assembly;
    tp_error ignored;
    bool is_old = false;
    if (tp_file_map(path, &file, &ignored)) {
        is_old =
            tp_assembly_open(&assembly, tp_cursor_over(file.bytes, file.size), path, &ignored) &&
            tp_precompiled_is_too_old(&assembly);
        tp_file_unmap(&file);
    }
    free(path);
    return is_old;
}

/* A single-file app has no runtime library, and a composite image lies beside it. */
static bool has_plain_images(tp_pid pid)
{
    char *library = tp_process_runtime_library(pid);
    if (!library)
        return false;
    char *folder = tp_format("%.*s", (int)(tp_path_base(library) - library), library);
    tp_paths files = {0};
    bool plain = tp_file_is_regular(library) && !has_old_images(folder) &&
                 tp_folder_list(folder, &files) == 0;
    TP_EACH (file, files)
        plain &= !tp_text_ends_with(*file, ".r2r.dll");
    tp_paths_free(&files);
    free(folder);
    free(library);
    return plain;
}

tp_capabilities tp_runtime_capabilities(const tp_target *target, const tp_runtime *runtime,
                                        bool os_samples)
{
    return (tp_capabilities){.from_start = target->holds_new_runtimes,
                             .is_page = target->kind == TP_TARGET_BROWSER,
                             .has_plain_images = has_plain_images(runtime->os_pid),
                             .os_samples = os_samples};
}

/* Only a process of this machine shares our clock. Who turns sampling off gets no stacks. */
static bool takes_stacks(const tp_runtime_recorder *self)
{
    const tp_plan *plan = self->options.plan;
    tp_capabilities capabilities = self->options.capabilities;
    return (plan->is_default || plan->requests) && self->group->runtime->os_pid &&
           (capabilities.os_samples || tp_plan_needs_runtime_sampler(plan, capabilities));
}

static void add_feed(tp_runtime_recorder *self, const tp_runtime_recorder_options *options,
                     tp_feed_role role)
{
    tp_feed feed = tp_plan_feed(options->plan, options->capabilities, role);
    if (!feed.request.providers.count)
        return;
    TP_VEC(tp_sink) sinks = {0};
    TP_PUSH(sinks, tp_feed_filter_open(&self->filters[role], options->plan, role, &feed,
                                       options->add_source(options->self)));
    tp_pid pid = self->group->runtime->os_pid;
    /* While the runtime lists its code, a method that runs for the first time has to wait. The
     * events of requests need such methods, so they would stall the first requests. */
    feed.is_awaited |=
        feed.is_snapshot && options->plan->requests && pid && !tp_runtime_waits_at_start_up(pid);
    if (pid)
        self->filters[role].clock_offset_ns = tp_time_namespace_offset_ns((uint32_t)pid) -
                                              tp_time_namespace_offset_ns((uint32_t)tp_own_pid());
    /* Without context switches, no stack can be matched to a request's time. */
    if (takes_stacks(self) && (role != TP_FEED_REQUESTS || options->capabilities.os_samples))
        self->filters[role].stalls = &self->stalls;
    if (options->sampler && (role >= TP_FEED_EVENTS || feed.request.stacks))
        TP_PUSH(sinks,
                tp_sampler_watch_runtime(options->sampler, (uint32_t)self->group->runtime->pid));
    for (size_t i = 0; role == TP_FEED_EVENTS && i < options->observer_count; i++)
        TP_PUSH(sinks, options->observers[i]);
    feed.sinks = sinks.items;
    feed.sink_count = sinks.count;
    tp_session_group_add(self->group, &feed);
    TP_VEC_FREE(sinks);
    tp_provider_list_free(&feed.request.providers);
}

tp_runtime_recorder *tp_runtime_recorder_open(tp_session_group *group,
                                              const tp_runtime_recorder_options *options)
{
    tp_runtime_recorder *self = tp_alloc(1, sizeof *self);
    self->group = group;
    self->options = *options;
    const tp_feed_role *order =
        options->capabilities.is_page || options->plan->requests ? EVENTS_LAST : USUAL_ORDER;
    for (size_t i = 0; i < FIRST_FEEDS; i++)
        add_feed(self, options, order[i]);
    tp_pid pid = group->runtime->os_pid;
    /* Its time is this machine's, which a trace of a remote runtime does not keep. */
    if (pid)
        tp_plan_write_event(options->plan, (uint32_t)pid, options->add_source(options->self));
    if (pid && tp_plan_needs_runtime_sampler(options->plan, options->capabilities))
        self->thread_times =
            tp_thread_times_open((uint32_t)pid, options->add_source(options->self));
    return self;
}

/* False while the filter's session has not ended. */
static bool remove_session(tp_session_group *group, const tp_feed_filter *filter)
{
    TP_EACH (session, group->sessions) {
        if ((*session)->feed.wants_stop != &filter->wants_stop ||
            (*session)->state != TP_SESSION_ENDED)
            continue;
        tp_remote_session_free(*session);
        *session = group->sessions.items[--group->sessions.count];
        return true;
    }
    return false;
}

static void restart_when_rested(tp_runtime_recorder *self, tp_feed_role role)
{
    if (!self->restart_ns[role]) {
        self->rest_ns[role] =
            tp_event_budget_rest_ns(&self->filters[role].budget, self->rest_ns[role]);
        self->restart_ns[role] = tp_now_ns() + self->rest_ns[role];
    }
    if (role == TP_FEED_WAITS)
        self->stalls.has_wait_events = false;
    if (tp_now_ns() < self->restart_ns[role] || self->group->runtime->gone ||
        !remove_session(self->group, &self->filters[role]))
        return;
    self->restart_ns[role] = 0;
    tp_feed_filter_free(&self->filters[role]);
    add_feed(self, &self->options, role);
}

static void take_stacks_when_stalled(tp_runtime_recorder *self)
{
    tp_feed_filter *filter = &self->filters[TP_FEED_STACKS];
    if (filter->plan) {
        if (!remove_session(self->group, filter))
            return;
        tp_feed_filter_free(filter);
        *filter = (tp_feed_filter){0};
    }
    if (!self->group->runtime->gone && tp_stall_detector_take(&self->stalls, tp_now_ns()))
        add_feed(self, &self->options, TP_FEED_STACKS);
}

void tp_runtime_recorder_tick(tp_runtime_recorder *recorder)
{
    for (tp_feed_role role = 0; role < TP_FEED_ROLES; role++)
        if (recorder->filters[role].is_over_budget)
            restart_when_rested(recorder, role);
    take_stacks_when_stalled(recorder);
    if (recorder->thread_times)
        tp_thread_times_tick(recorder->thread_times);
}

bool tp_runtime_recorder_close(tp_runtime_recorder *recorder)
{
    bool is_whole = true;
    TP_EACH (session, recorder->group->sessions)
        is_whole &= !(*session)->started || (*session)->complete;
    if (recorder->thread_times)
        tp_thread_times_close(recorder->thread_times);
    for (tp_feed_role role = 0; role < TP_FEED_ROLES; role++)
        tp_feed_filter_free(&recorder->filters[role]);
    tp_stall_detector_free(&recorder->stalls);
    free(recorder);
    return is_whole;
}
