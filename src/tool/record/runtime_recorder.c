#include "tool/record/runtime_recorder.h"

#include "tool/base/text.h"
#include "tool/host/file.h"
#include "tool/host/folder.h"
#include "tool/record/event_filter.h"
#include "tool/record/sampler/thread_times.h"

struct tp_runtime_recorder {
    tp_member *member;
    tp_event_filter filters[TP_FEED_ROLES];
    tp_thread_times *thread_times;
};

/* A single-file app has no runtime library, and a composite image lies beside it. */
static bool has_plain_images(tp_pid pid)
{
    char *library = tp_process_runtime_library(pid);
    if (!library)
        return false;
    char *folder = tp_format("%.*s", (int)(tp_path_base(library) - library), library);
    tp_paths files = {0};
    bool plain = tp_file_is_regular(library) && tp_folder_list(folder, &files) == 0;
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

static bool is_not_repeated(const void *plan, const tp_schema *schema)
{
    return !tp_plan_asks_for(plan, schema);
}

static void add_feed(tp_runtime_recorder *self, const tp_runtime_recorder_options *options,
                     tp_feed_role role)
{
    tp_feed feed = tp_plan_feed(options->plan, options->capabilities, role);
    if (!feed.request.providers.count)
        return;
    self->filters[role] =
        (tp_event_filter){.to = options->add_source(options->self),
                          .keeps = role == TP_FEED_EVENTS ? NULL : is_not_repeated,
                          .rule = options->plan};
    TP_VEC(tp_sink) sinks = {0};
    TP_PUSH(sinks, tp_event_filter_sink(&self->filters[role]));
    if (options->sampler)
        TP_PUSH(sinks,
                tp_sampler_watch_runtime(options->sampler, (uint32_t)self->member->runtime->pid));
    for (size_t i = 0; role == TP_FEED_EVENTS && i < options->observer_count; i++)
        TP_PUSH(sinks, options->observers[i]);
    feed.sinks = sinks.items;
    feed.sink_count = sinks.count;
    tp_member_add(self->member, &feed);
    TP_VEC_FREE(sinks);
    tp_provider_list_free(&feed.request.providers);
}

tp_runtime_recorder *tp_runtime_recorder_open(tp_member *member,
                                              const tp_runtime_recorder_options *options)
{
    tp_runtime_recorder *self = tp_alloc(1, sizeof *self);
    self->member = member;
    /* Events go first where they can, so that a refusal comes before anything has started. */
    if (!options->capabilities.is_page)
        add_feed(self, options, TP_FEED_EVENTS);
    for (tp_feed_role role = TP_FEED_EVENTS + 1; role < TP_FEED_ROLES; role++)
        add_feed(self, options, role);
    if (options->capabilities.is_page)
        add_feed(self, options, TP_FEED_EVENTS);
    tp_pid pid = member->runtime->os_pid;
    if (pid && tp_plan_needs_runtime_sampler(options->plan, options->capabilities))
        self->thread_times =
            tp_thread_times_open((uint32_t)pid, options->add_source(options->self));
    return self;
}

void tp_runtime_recorder_tick(tp_runtime_recorder *recorder)
{
    if (recorder->thread_times)
        tp_thread_times_tick(recorder->thread_times);
}

bool tp_runtime_recorder_close(tp_runtime_recorder *recorder)
{
    bool is_whole = true;
    TP_EACH (session, recorder->member->sessions)
        is_whole &= !(*session)->started || (*session)->complete;
    if (recorder->thread_times)
        tp_thread_times_close(recorder->thread_times);
    free(recorder);
    return is_whole;
}
