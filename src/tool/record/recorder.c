#include "tool/record/recorder.h"

#include "common/clr_events.h"
#include "tool/base/log.h"
#include "tool/base/units.h"
#include "tool/host/file.h"
#include "tool/host/procfs.h"
#include "tool/record/event_filter.h"
#include "tool/record/provider_set.h"
#include "tool/record/sampler/thread_times.h"
#include "tool/target/browser/instrumentation.h"
#include "tool/target/discover.h"

#include <glob.h>
#include <unistd.h>

static const int64_t flush_period_ns = 200LL * TP_NS_PER_MS;

enum {
    MAX_FEED_SINKS = 4
};

/* One runtime's way into its file. */
typedef struct writer {
    tp_trace_output *output;
    tp_event_filter sieves[TP_FEED_ROLES];
    tp_thread_times *thread_times;
} writer;

/* An OS sampler follows a process and its descendants. */
typedef struct sampled_tree {
    struct recorder *recorder;
    tp_sampler *sampler;
    uint32_t root_pid;
    tp_map diagnostics_threads;
    tp_event_filter event_filter;
} sampled_tree;

typedef struct recorder {
    tp_target *target;
    tp_recording *recording;
    tp_outputs *outputs;
    TP_VEC(sampled_tree *) trees;
    TP_VEC(writer *) writers;
    uint64_t bytes;
    int64_t next_flush_ns;
    bool announced;
    bool stopped_samplers;
} recorder;

static bool wants_os_sampler(const tp_plan *plan)
{
    return plan->sampling == TP_SAMPLING_AUTO || plan->sampling == TP_SAMPLING_OS;
}

void tp_recording_prepare_target(const tp_plan *plan, tp_target_options *options)
{
    bool sees_kernel;
    tp_error refusal;
    options->settings = tp_plan_settings(plan);
    options->accepts_native = plan->sampling == TP_SAMPLING_OS ||
                              (wants_os_sampler(plan) && tp_sampler_probe(&sees_kernel, &refusal));
}

static bool on_sampled_process(void *context, uint32_t pid, tp_sink *sink)
{
    sampled_tree *tree = context;
    tp_outputs *outputs = tree->recorder->outputs;
    const tp_trace_output *known = tp_outputs_find(outputs, pid);
    bool is_straggler = known && !known->rewriter && !tp_process_is_alive((pid_t)pid);
    tp_trace_output *output = is_straggler ? NULL : tp_outputs_open(outputs, pid, true);
    if (!output || output->awaits_exit)
        return false;
    output->sampler = tree->sampler;
    output->awaits_exit = true;
    *sink = tp_rewriter_add_source(output->rewriter);
    if (pid == tree->root_pid && !tree->event_filter.to.event) {
        tree->event_filter =
            (tp_event_filter){.to = *sink, .unsampled_threads = &tree->diagnostics_threads};
        *sink = tp_event_filter_sink(&tree->event_filter);
    }
    return true;
}

static void on_sampled_exit(void *context, uint32_t pid)
{
    const sampled_tree *tree = context;
    tp_trace_output *output = tp_outputs_find(tree->recorder->outputs, pid);
    if (output)
        output->awaits_exit = false;
}

/* The thread that serves our commands makes the snapshot of names, which in a large and quiet
 * process would otherwise head its profile. */
static void find_diagnostics_threads(sampled_tree *tree)
{
    tp_thread_ids threads = {0};
    tp_discover_diagnostics_threads((pid_t)tree->root_pid, &threads);
    TP_EACH (thread, threads)
        *tp_map_at(&tree->diagnostics_threads, tp_procfs_inner_id(tree->root_pid, *thread)) = 1;
    TP_VEC_FREE(threads);
}

static tp_sampler *open_sampler(recorder *self, pid_t pid, tp_error *error)
{
    sampled_tree *tree = tp_alloc(1, sizeof *tree);
    tp_sampler_options options = {
        .pid = (uint32_t)pid,
        .before_exec = self->target->kind == TP_TARGET_COMMAND,
        .hz = self->recording->sample_hz,
        .self = tree,
        .open_process = on_sampled_process,
        .process_exited = on_sampled_exit,
    };
    tree->recorder = self;
    tree->root_pid = options.pid;
    tree->sampler = tp_sampler_open(&options, error);
    if (!tree->sampler) {
        free(tree);
        return NULL;
    }
    if (!self->trees.count && !tp_sampler_sees_kernel(tree->sampler))
        tp_log_note("Time in the kernel is not sampled: this user may see only user code.");
    find_diagnostics_threads(tree);
    TP_PUSH(self->trees, tree);
    return tree->sampler;
}

/* Sets `*sampler` to NULL where the runtime's sampler is to serve. False if that may not be. */
static bool start_sampling(recorder *self, pid_t pid, tp_sampler **sampler, tp_error *error)
{
    const tp_plan *plan = self->recording->plan;
    *sampler = NULL;
    if (!wants_os_sampler(plan))
        return true;
    if (!pid)
        return plan->sampling == TP_SAMPLING_AUTO ||
               tp_fail(error, TP_EXIT_UNSUPPORTED,
                       "the OS cannot sample a runtime in a browser or behind a router. Use "
                       "--sampler runtime.");
    *sampler = open_sampler(self, pid, error);
    if (*sampler)
        return true;
    if (plan->sampling == TP_SAMPLING_OS || self->target->seeks_socket)
        return false;
    tp_log_note("Using the runtime's sampler, with thread CPU times: %s", error->message);
    return true;
}

static bool is_not_repeated(const void *plan, const tp_schema *schema)
{
    return !tp_plan_asks_for(plan, schema);
}

/* A runtime describes a kind of event only when it writes the first. */
static bool note_provider(void *heard, const tp_schema *schema)
{
    if (!tp_provider_list_find(heard, schema->provider))
        tp_provider_set_enable(heard, schema->provider, 0, 0);
    return false;
}

static void add_feed(recorder *self, tp_member *member, tp_capabilities capabilities,
                     tp_feed_role role)
{
    const tp_plan *plan = self->recording->plan;
    writer *to = member->user;
    tp_feed feed = tp_plan_feed(plan, capabilities, role);
    if (!feed.request.providers.count)
        return;
    to->sieves[role] = (tp_event_filter){.to = tp_rewriter_add_source(to->output->rewriter),
                                         .keeps = role == TP_FEED_EVENTS ? NULL : is_not_repeated,
                                         .rule = plan};
    tp_sink sinks[MAX_FEED_SINKS] = {tp_event_filter_sink(&to->sieves[role])};
    feed.sinks = sinks;
    feed.sink_count = 1;
    if (to->output->sampler)
        sinks[feed.sink_count++] =
            tp_sampler_watch_runtime(to->output->sampler, (uint32_t)to->output->pid);
    if (role == TP_FEED_EVENTS)
        sinks[feed.sink_count++] =
            (tp_sink){.self = &self->recording->heard, .wants = note_provider};
    if (self->recording->stop_event && role == TP_FEED_EVENTS)
        sinks[feed.sink_count++] = tp_stop_event_sink(self->recording->stop_event);
    tp_member_add(member, &feed);
    tp_provider_list_free(&feed.request.providers);
}

/* Sets `*sampler` to the OS sampler that covers a runtime's process, if any. False if it is to be
 * sampled and cannot be. */
static bool arrange_sampling(recorder *self, tp_runtime *runtime, tp_sampler **sampler,
                             tp_error *error)
{
    const tp_plan *plan = self->recording->plan;
    /* A target that is one process has had its sampler from the start. */
    *sampler = runtime->os_pid && self->trees.count ? self->trees.items[0]->sampler : NULL;
    if (!self->target->pid && !start_sampling(self, runtime->os_pid, sampler, error))
        return false;
    bool runtime_samples =
        tp_plan_needs_runtime_sampler(plan, (tp_capabilities){.os_samples = *sampler != NULL}) ||
        tp_provider_list_find(&plan->providers, TP_SAMPLE_PROVIDER);
    return !runtime_samples || tp_page_check_sampling(self->target, runtime, error);
}

/* A single-file app has no runtime library, and a composite image lies beside it. */
static bool has_plain_images(pid_t pid)
{
    char *library = tp_process_runtime_library(pid);
    if (!library)
        return false;
    char *pattern = tp_format("%.*s*.r2r.dll", (int)(tp_path_base(library) - library), library);
    glob_t composites = {0};
    bool plain = access(library, R_OK) == 0 && glob(pattern, 0, NULL, &composites) == GLOB_NOMATCH;
    globfree(&composites);
    free(pattern);
    free(library);
    return plain;
}

static bool on_join(void *context, tp_target *target, tp_member *member)
{
    recorder *self = context;
    const tp_runtime *runtime = member->runtime;
    tp_sampler *sampler;
    tp_error error;
    if (!arrange_sampling(self, member->runtime, &sampler, &error)) {
        if (self->outputs->all.count)
            tp_log_warning("%s", error.message);
        else
            self->outputs->failure = error;
        return false;
    }
    tp_trace_output *output = tp_outputs_open(self->outputs, runtime->pid, runtime->os_pid != 0);
    if (!output)
        return false;
    if (!target->pid && self->outputs->all.count > 1)
        tp_log_note("Recording another %s to %s.", target->bridge ? "page" : "process",
                    output->path);
    output->writers++;

    output->sampler = output->sampler ? output->sampler : sampler;
    writer *to = member->user = tp_alloc(1, sizeof *to);
    to->output = output;
    TP_PUSH(self->writers, to);

    tp_capabilities capabilities = {.from_start = target->kind == TP_TARGET_COMMAND,
                                    .is_page = target->kind == TP_TARGET_BROWSER,
                                    .has_plain_images = has_plain_images(runtime->os_pid),
                                    .os_samples = sampler != NULL};
    /* Events go first where they can, so that a refusal comes before anything has started. */
    if (!capabilities.is_page)
        add_feed(self, member, capabilities, TP_FEED_EVENTS);
    add_feed(self, member, capabilities, TP_FEED_NAMES);
    add_feed(self, member, capabilities, TP_FEED_SNAPSHOT);
    if (capabilities.is_page)
        add_feed(self, member, capabilities, TP_FEED_EVENTS);
    if (runtime->os_pid && tp_plan_needs_runtime_sampler(self->recording->plan, capabilities))
        to->thread_times = tp_thread_times_open((uint32_t)runtime->os_pid,
                                                tp_rewriter_add_source(output->rewriter));
    return true;
}

static void on_leave(void *context, tp_member *member)
{
    recorder *self = context;
    writer *to = member->user;
    TP_EACH (session, member->sessions)
        to->output->is_cut |= (*session)->started && !(*session)->complete;
    to->output->writers--;
    if (to->thread_times)
        tp_thread_times_close(to->thread_times);
    TP_EACH (listed, self->writers)
        if (*listed == to)
            *listed = self->writers.items[--self->writers.count];
    free(to);
}

static void stop_samplers(recorder *self)
{
    if (!self->stopped_samplers)
        TP_EACH (tree, self->trees)
            tp_sampler_stop((*tree)->sampler);
    self->stopped_samplers = true;
}

/* The first file stays open, since its process may exec another program. */
static void close_finished_outputs(recorder *self)
{
    TP_EACH (output, self->outputs->all)
        if (!(*output)->writers && !(*output)->awaits_exit &&
            (*output)->pid != self->outputs->first_pid)
            tp_outputs_close(self->outputs, *output);
}

static void show_progress(recorder *self, const tp_live_status *status)
{
    if (!status->recording || status->stop)
        return;
    const tp_target *target = self->target;
    if (!self->announced)
        tp_log_note("Recording %s to %s. Press %sCtrl+C to stop.", target->title,
                    self->recording->path, target->options.show_child_io ? "" : "Enter or ");
    self->announced = true;
    if (!target->options.show_child_io)
        tp_log_progress("%s, %s", tp_show_duration((double)status->elapsed_ns).text,
                        tp_show_bytes((double)self->bytes).text);
}

static bool on_tick(void *context, const tp_live_status *status)
{
    recorder *self = context;
    if (status->stop)
        stop_samplers(self);
    TP_EACH (tree, self->trees)
        if (!status->stop)
            tp_sampler_drain((*tree)->sampler);
    TP_EACH (to, self->writers)
        if ((*to)->thread_times && !status->stop)
            tp_thread_times_tick((*to)->thread_times);
    close_finished_outputs(self);
    if (tp_now_ns() >= self->next_flush_ns) {
        self->next_flush_ns = tp_now_ns() + flush_period_ns;
        self->bytes = tp_outputs_flush(self->outputs);
    }
    show_progress(self, status);
    const tp_stop_event *stop_event = self->recording->stop_event;
    return !self->outputs->failure.code && !(stop_event && stop_event->seen);
}

static void warn_if_runtime_is_out_of_reach(const tp_target *target)
{
    tp_process process;
    if (!target->seeks_socket || !tp_process_read(target->pid, &process))
        return;
    char *library = tp_process_runtime_library(target->pid);
    char *reason = tp_discover_explain(&process);
    if (tp_discover_disabling_variable(target->pid) || (library && process.age_ns > TP_NS_PER_S))
        tp_log_warning("managed code will have no names, since process %d has no diagnostic "
                       "socket: %s.",
                       target->pid, reason);
    free(reason);
    free(library);
}

static void finish(recorder *self)
{
    stop_samplers(self);
    /* A wrapper script leaves nothing of its own, but an older file must not pass for this run's.
     */
    tp_outputs *outputs = self->outputs;
    if (outputs->all.count && !tp_outputs_find(outputs, outputs->first_pid))
        tp_outputs_open(outputs, outputs->first_pid, true);
    TP_EACH (output, outputs->all)
        tp_outputs_close(outputs, *output);
    TP_EACH (tree, self->trees) {
        tp_sampler_free((*tree)->sampler);
        tp_map_free(&(*tree)->diagnostics_threads);
        free(*tree);
    }
    TP_VEC_FREE(self->trees);
    TP_VEC_FREE(self->writers);
}

bool tp_record(tp_target *target, tp_recording *recording, tp_error *error)
{
    recording->outputs = (tp_outputs){
        .path = recording->path, .first_pid = (uint64_t)target->pid, .start_ns = tp_now_ns()};
    recorder self = {.target = target, .recording = recording, .outputs = &recording->outputs};
    tp_sampler *sampler = NULL;
    bool samples_now = target->pid || target->kind == TP_TARGET_BROWSER;
    if (!tp_outputs_check_path(recording->path, error) ||
        (samples_now && !start_sampling(&self, target->pid, &sampler, error)))
        return false;
    warn_if_runtime_is_out_of_reach(target);

    tp_live live = {
        .duration_ns = recording->duration_ns,
        .records_without_runtime = sampler && !target->runtime_list.runtimes.count,
        .self = &self,
        .join = on_join,
        .leave = on_leave,
        .tick = on_tick,
    };
    /* Stopping a sampler opens its file, which a command that never ran must not cost. */
    self.stopped_samplers = !tp_target_release(target, error);
    bool ok = !self.stopped_samplers && tp_live_run(target, &live, error);
    recording->status = live.status;
    finish(&self);
    if (!ok && !live.status.started && !live.records_without_runtime)
        tp_outputs_discard(&recording->outputs);
    if (recording->outputs.failure.code)
        *error = recording->outputs.failure;
    return ok && !recording->outputs.failure.code;
}
