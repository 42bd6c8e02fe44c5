#include "tool/record/recorder.h"

#include "common/clr_events.h"
#include "tool/base/log.h"
#include "tool/base/units.h"
#include "tool/record/provider_set.h"
#include "tool/record/runtime_recorder.h"
#include "tool/record/sampler_set.h"
#include "tool/target/browser/instrumentation.h"
#include "tool/target/discover.h"

static const int64_t flush_period_ns = 200LL * TP_NS_PER_MS;

typedef struct recorded_runtime {
    tp_runtime_recorder *recorder;
    tp_trace_output *output;
} recorded_runtime;

typedef struct recorder {
    tp_target *target;
    tp_recording *recording;
    tp_outputs *outputs;
    tp_sampler_set samplers;
    TP_VEC(recorded_runtime *) runtimes;
    uint64_t bytes;
    int64_t next_flush_ns;
    bool announced;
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

/* Sets `*sampler` to NULL where the runtime's sampler is to serve. False if that may not be. */
static bool start_sampling(recorder *self, tp_pid pid, tp_sampler **sampler, tp_error *error)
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
    *sampler = tp_sampler_set_add(&self->samplers, pid, error);
    if (*sampler)
        return true;
    if (plan->sampling == TP_SAMPLING_OS || self->target->seeks_socket)
        return false;
    tp_log_note("Using the runtime's sampler, with thread CPU times: %s", error->message);
    return true;
}

/* A runtime describes a kind of event only when it writes the first. */
static bool note_provider(void *heard, const tp_schema *schema)
{
    if (!tp_provider_list_find(heard, schema->provider))
        tp_provider_set_enable(heard, schema->provider, 0, 0);
    return false;
}

/* Sets `*sampler` to the OS sampler that covers a runtime's process, if any. False if it is to be
 * sampled and cannot be. */
static bool arrange_sampling(recorder *self, tp_runtime *runtime, tp_sampler **sampler,
                             tp_error *error)
{
    const tp_plan *plan = self->recording->plan;
    /* A target that is one process has had its sampler from the start. */
    *sampler = runtime->os_pid ? tp_sampler_set_first(&self->samplers) : NULL;
    if (!self->target->pid && !start_sampling(self, runtime->os_pid, sampler, error))
        return false;
    bool runtime_samples =
        tp_plan_needs_runtime_sampler(plan, (tp_capabilities){.os_samples = *sampler != NULL}) ||
        tp_provider_list_find(&plan->providers, TP_SAMPLE_PROVIDER);
    return !runtime_samples || tp_page_check_sampling(self->target, runtime, error);
}

static tp_sink add_source(void *output)
{
    return tp_outputs_add_source(output);
}

static void record_runtime(recorder *self, tp_session_group *group, tp_trace_output *output,
                           tp_sampler *sampler)
{
    tp_recording *recording = self->recording;
    output->writers++;
    output->sampler = output->sampler ? output->sampler : sampler;
    tp_sink observers[] = {
        {.self = &recording->heard, .wants = note_provider},
        recording->stop_event ? tp_stop_event_sink(recording->stop_event) : (tp_sink){0},
    };
    tp_runtime_recorder_options options = {
        .plan = recording->plan,
        .capabilities = tp_runtime_capabilities(self->target, group->runtime, sampler != NULL),
        .sampler = output->sampler,
        .self = output,
        .add_source = add_source,
        .observers = observers,
        .observer_count = TP_COUNT_OF(observers),
    };
    recorded_runtime *recorded = group->user = tp_alloc(1, sizeof *recorded);
    *recorded = (recorded_runtime){tp_runtime_recorder_open(group, &options), output};
    TP_PUSH(self->runtimes, recorded);
}

static bool on_join(void *context, tp_target *target, tp_session_group *group)
{
    recorder *self = context;
    const tp_runtime *runtime = group->runtime;
    tp_sampler *sampler;
    tp_error error;
    if (!arrange_sampling(self, group->runtime, &sampler, &error)) {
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
    record_runtime(self, group, output, sampler);
    return true;
}

static void on_leave(void *context, tp_session_group *group)
{
    recorder *self = context;
    recorded_runtime *recorded = group->user;
    recorded->output->is_cut |= !tp_runtime_recorder_close(recorded->recorder);
    recorded->output->writers--;
    TP_EACH (listed, self->runtimes)
        if (*listed == recorded)
            *listed = self->runtimes.items[--self->runtimes.count];
    free(recorded);
}

static void on_continued(void *context, const char *gap)
{
    tp_outputs_add_note(((recorder *)context)->outputs, "suspended", gap);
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
        tp_sampler_set_stop(&self->samplers);
    tp_sampler_set_drain(&self->samplers);
    TP_EACH (recorded, self->runtimes)
        if (!status->stop)
            tp_runtime_recorder_tick((*recorded)->recorder);
    if (tp_now_ns() >= self->next_flush_ns) {
        self->next_flush_ns = tp_now_ns() + flush_period_ns;
        tp_outputs_close_finished(self->outputs);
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

bool tp_record(tp_target *target, tp_recording *recording, tp_error *error)
{
    recording->outputs = (tp_outputs){
        .path = recording->path, .first_pid = (uint64_t)target->pid, .start_ns = tp_now_ns()};
    recorder self = {.target = target, .recording = recording, .outputs = &recording->outputs};
    self.samplers = (tp_sampler_set){
        .outputs = self.outputs,
        .options = {.before_exec = target->kind == TP_TARGET_COMMAND,
                    .hz = recording->sample_hz,
                    .context_switches = recording->plan->requests},
    };
    tp_sampler *sampler = NULL;
    bool samples_now = target->pid || target->kind == TP_TARGET_BROWSER;
    if (!tp_outputs_check_path(recording->path, error) ||
        (samples_now && !start_sampling(&self, target->pid, &sampler, error)))
        return false;
    warn_if_runtime_is_out_of_reach(target);

    tp_live live = {
        .duration_ns = recording->duration_ns,
        .records_without_runtime = sampler && !target->runtime_list.runtimes.count,
        .is_continuous = true,
        .self = &self,
        .join = on_join,
        .leave = on_leave,
        .continued = on_continued,
        .tick = on_tick,
    };
    /* Stopping a sampler opens its file, which a command that never ran must not cost. */
    self.samplers.is_stopped = !tp_target_release(target, error);
    bool ok = !self.samplers.is_stopped && tp_live_run(target, &live, error);
    recording->status = live.status;
    tp_sampler_set_stop(&self.samplers);
    tp_outputs_close_all(self.outputs);
    tp_sampler_set_free(&self.samplers);
    TP_VEC_FREE(self.runtimes);
    if (!ok && !live.status.started && !live.records_without_runtime)
        tp_outputs_discard(&recording->outputs);
    if (recording->outputs.failure.code)
        *error = recording->outputs.failure;
    return ok && !recording->outputs.failure.code;
}
