/* One process under watch: its sessions and samplers, which feed its triggers and its chunks. */
#include "common/clr_events.h"
#include "common/utf.h"
#include "tool/base/log.h"
#include "tool/model/payload.h"
#include "tool/record/event_filter.h"
#include "tool/record/runtime_recorder.h"
#include "tool/watch/duty_cycle.h"
#include "tool/watch/process_options.h"
#include "tool/watch/triggers.h"
#include "tool/watch/watcher_private.h"

#include <inttypes.h>

enum {
    /* Several chunks have to fit in the folder, and each is read whole for a report. */
    LEAST_CHUNKS_KEPT = 8,
    MAX_CHUNK_BYTES = 64 << 20,
};

struct tp_watched_process {
    tp_watcher *watcher;
    uint64_t number;
    uint32_t pid;
    char *title;
    char *command_line; /* the kernel's, or "" */
    tp_buffer process_info;
    char *symbols; /* see process_options.h */
    tp_session_group *group;
    tp_plan plan;

    tp_chunk_writer *writer;
    tp_triggers triggers;
    TP_VEC(struct watched_stream *) streams;
    tp_runtime_recorder *recorder;
    tp_sampler *sampler; /* or NULL */
    tp_map diagnostics_threads;
    tp_event_filter sample_filter;
    tp_duty_cycle duty_cycle; /* its `runtime` is NULL unless it is in use */
};

/* Shows the triggers each event, and scrubs it on its way to a chunk. */
typedef struct watched_stream {
    tp_watched_process *process;
    tp_sink to;
} watched_stream;

static void on_header(void *self, const tp_trace_header *header)
{
    const watched_stream *stream = self;
    stream->to.header(stream->to.self, header);
}

static void find_symbols(tp_watched_process *process, const tp_event *process_info)
{
    tp_pid pid = process->group->runtime->os_pid;
    if (!pid || process->symbols)
        return;
    tp_buffer text = {0};
    process->symbols =
        tp_process_symbols_option(pid, tp_payload_text(process_info, "CommandLine", &text));
    tp_buffer_free(&text);
    TP_EACH (pushed, process->watcher->pushed)
        if (pushed->process == process->number && process->symbols)
            pushed->symbols = tp_strdup(process->symbols);
}

/* A runtime that waits at start-up knows only its host, so every app would be called "dotnet". */
static void complete_command_line(tp_watched_process *process, tp_event *process_info)
{
    tp_buffer *payload = &process->process_info;
    tp_cursor rest = tp_event_payload(process_info);
    const char *known = tp_utf16_cstring(payload, tp_cursor_utf16z(&rest));
    if (rest.failed || strchr(known, ' ') || !*process->command_line)
        return;
    tp_buffer_clear(payload);
    tp_buffer_utf16z(payload, process->command_line);
    tp_buffer_put(payload, rest.at, tp_cursor_left(&rest));
    if (payload->failed)
        tp_out_of_memory();
    process_info->payload = payload->bytes;
    process_info->payload_bytes = (uint32_t)payload->size;
}

static void on_event(void *self, const tp_event *event)
{
    const watched_stream *stream = self;
    tp_event kept = *event;
    if (tp_schema_is(event->schema, TP_SOURCE_EVENTPIPE, TP_PROCESS_INFO_EVENT)) {
        find_symbols(stream->process, event);
        complete_command_line(stream->process, &kept);
    }
    tp_triggers_event(&stream->process->triggers, event);
    if (stream->process->watcher->scrubber)
        tp_scrub_event(stream->process->watcher->scrubber, &kept);
    stream->to.event(stream->to.self, &kept);
}

static void on_loss(void *self, uint64_t capture_thread, uint64_t count, int64_t time_ns)
{
    const watched_stream *stream = self;
    tp_triggers_loss(&stream->process->triggers);
    stream->to.loss(stream->to.self, capture_thread, count, time_ns);
}

static void on_watermark(void *self, int64_t time_ns)
{
    const watched_stream *stream = self;
    stream->to.watermark(stream->to.self, time_ns);
}

static void on_end(void *self, const tp_trace *trace)
{
    watched_stream *stream = self;
    tp_watched_process *process = stream->process;
    stream->to.end(stream->to.self, trace);
    TP_EACH (listed, process->streams)
        if (*listed == stream)
            *listed = process->streams.items[--process->streams.count];
    free(stream);
}

static tp_sink add_stream(tp_watched_process *process, bool is_sampler)
{
    watched_stream *stream = tp_alloc(1, sizeof *stream);
    *stream = (watched_stream){process, tp_chunk_writer_add_source(process->writer, is_sampler)};
    TP_PUSH(process->streams, stream);
    return (tp_sink){.self = stream,
                     .header = on_header,
                     .event = on_event,
                     .loss = on_loss,
                     .watermark = on_watermark,
                     .end = on_end};
}

static tp_sink add_runtime_stream(void *self)
{
    return add_stream(self, false);
}

/* A child that has a runtime is a target of its own. */
static bool on_sampled_process(void *self, uint32_t pid, tp_sink *sink)
{
    tp_watched_process *process = self;
    if (pid != process->pid || process->sample_filter.to.event)
        return false;
    process->sample_filter = (tp_event_filter){.to = add_stream(process, true),
                                               .unsampled_threads = &process->diagnostics_threads};
    *sink = tp_event_filter_sink(&process->sample_filter);
    return true;
}

static void request_names(void *self)
{
    const tp_watched_process *process = self;
    if (process->sampler)
        tp_sampler_write_names(process->sampler, process->pid);
}

static const tp_sampler *newest_sampler(const tp_watcher *watcher)
{
    const tp_sampler *newest = NULL;
    TP_EACH (process, watcher->processes)
        newest = (*process)->sampler ? (*process)->sampler : newest;
    return newest;
}

static bool open_os_sampler(tp_watched_process *process, tp_pid pid, tp_error *error)
{
    if (!pid)
        return tp_fail(error, TP_EXIT_UNSUPPORTED,
                       "the kernel cannot sample %s, whose process we cannot see. In a pod, set "
                       "shareProcessNamespace.",
                       process->title);
    process->sampler =
        tp_sampler_open(&(tp_sampler_options){.pid = (uint32_t)pid,
                                              .hz = process->watcher->settings->sample_hz,
                                              .context_switches = process->plan.requests,
                                              .sink_keeps_rundown = true,
                                              .sibling = newest_sampler(process->watcher),
                                              .self = process,
                                              .open_process = on_sampled_process},
                        error);
    tp_event_filter_find_diagnostics_threads(pid, &process->diagnostics_threads);
    return process->sampler != NULL;
}

/* The plan's sessions never include the runtime's sampler, unless the user named its provider. */
static bool arrange_sampling(tp_watched_process *process, tp_runtime *runtime, tp_error *error)
{
    tp_sampling sampling = process->plan.sampling;
    if (sampling == TP_SAMPLING_NONE ||
        tp_provider_list_find(&process->plan.providers, TP_SAMPLE_PROVIDER))
        return true;
    process->plan.sampling = TP_SAMPLING_NONE;
    if (sampling != TP_SAMPLING_RUNTIME && open_os_sampler(process, runtime->os_pid, error))
        return true;
    if (sampling == TP_SAMPLING_OS)
        return false;
    if (sampling == TP_SAMPLING_AUTO && !process->watcher->uses_runtime_sampler)
        tp_log_note("Using the runtime's sampler, in short bursts: %s", error->message);
    process->watcher->uses_runtime_sampler = true;
    process->duty_cycle =
        (tp_duty_cycle){.runtime = runtime, .self = process, .add_source = add_runtime_stream};
    return true;
}

static void fire(tp_watched_process *process, const tp_rule *rule, const char *detail,
                 bool is_crash)
{
    tp_incidents_fire(&process->watcher->incidents, &(tp_firing){.rule = rule,
                                                                 .process = process->number,
                                                                 .pid = process->pid,
                                                                 .title = process->title,
                                                                 .symbols = process->symbols,
                                                                 .detail = detail,
                                                                 .is_crash = is_crash});
}

void tp_watched_process_fire(tp_watched_process *process, const tp_rule *rule, const char *detail)
{
    fire(process, rule, detail, false);
}

static void on_trigger(void *self, const tp_rule *rule, const char *detail)
{
    fire(self, rule, detail, false);
}

static void open_writer(tp_watched_process *process)
{
    tp_watcher *watcher = process->watcher;
    char *label = tp_format("%s-%" PRIu32, process->title, process->pid);
    process->writer = tp_chunk_writer_new(
        &(tp_chunk_writer_options){.store = &watcher->chunks,
                                   .process = process->number,
                                   .pid = process->pid,
                                   .label = label,
                                   .length_ns = watcher->settings->chunk_ns,
                                   .max_bytes =
                                       TP_MIN(watcher->settings->keep_bytes / LEAST_CHUNKS_KEPT,
                                              (uint64_t)MAX_CHUNK_BYTES),
                                   .self = process,
                                   .request_names = request_names},
        &watcher->losses);
    free(label);
}

/* Even a process that has only just started gets the first rundown, which says what it is. */
static void open_recorder(tp_watched_process *process)
{
    const tp_watch_settings *settings = process->watcher->settings;
    process->triggers = (tp_triggers){.rules = settings->rules,
                                      .pid = process->group->runtime->os_pid,
                                      .hang_ns = settings->before_ns / 2,
                                      .self = process,
                                      .fire = on_trigger};
    bool reads_counters = tp_rules_have(settings->rules, TP_RULE_COUNTER);
    tp_sink counters = reads_counters ? tp_triggers_counter_sink(&process->triggers) : (tp_sink){0};
    process->recorder = tp_runtime_recorder_open(
        process->group,
        &(tp_runtime_recorder_options){.plan = &process->plan,
                                       .capabilities = {.os_samples = process->sampler != NULL},
                                       .sampler = process->sampler,
                                       .self = process,
                                       .add_source = add_runtime_stream,
                                       .observers = &counters,
                                       .observer_count = reads_counters});
}

static void free_process(tp_watched_process *process)
{
    TP_EACH (stream, process->streams)
        free(*stream);
    TP_VEC_FREE(process->streams);
    tp_triggers_free(&process->triggers);
    tp_map_free(&process->diagnostics_threads);
    free(process->title);
    free(process->command_line);
    tp_buffer_free(&process->process_info);
    free(process->symbols);
    free(process);
}

tp_watched_process *tp_watched_process_open(tp_watcher *watcher, tp_target *target,
                                            tp_session_group *group, tp_error *error)
{
    tp_runtime *runtime = group->runtime;
    tp_watched_process *process = tp_alloc(1, sizeof *process);
    *process = (tp_watched_process){.watcher = watcher,
                                    .number = ++watcher->process_count,
                                    .pid = (uint32_t)runtime->pid,
                                    .title = runtime->os_pid ? tp_process_title(runtime->os_pid)
                                                             : tp_strdup(target->title),
                                    .group = group,
                                    .plan = *watcher->settings->plan};
    process->command_line =
        runtime->os_pid ? tp_process_command_line(runtime->os_pid) : tp_strdup("");
    process->plan.rundown = TP_RUNDOWN_AT_START;
    process->plan.is_always_on = true;
    if (!arrange_sampling(process, runtime, error)) {
        free_process(process);
        return NULL;
    }
    open_writer(process);
    open_recorder(process);
    TP_PUSH(watcher->processes, process);
    if (watcher->settings->push_options)
        TP_PUSH(watcher->pushed, (tp_pushed_process){.process = process->number,
                                                     .labels = tp_process_label_options(
                                                         runtime->os_pid, process->title)});
    tp_log_note("Watching %s (process %" PRIu32 ").", process->title, process->pid);
    return process;
}

static bool awaits_rundown(const tp_session_group *group)
{
    TP_EACH (session, group->sessions)
        if ((*session)->feed.is_snapshot && (*session)->state != TP_SESSION_ENDED)
            return true;
    return false;
}

void tp_watched_process_advance(tp_watched_process *process)
{
    bool awaits_names = awaits_rundown(process->group);
    if (process->sampler)
        tp_sampler_drain(process->sampler);
    if (process->duty_cycle.runtime && !awaits_names)
        tp_duty_cycle_advance(&process->duty_cycle);
    tp_runtime_recorder_tick(process->recorder);
    tp_triggers_advance(&process->triggers);
    tp_chunk_writer_advance(process->writer, awaits_names);
}

/* Of a process that is not our child, we cannot learn the exit code. A runtime that shuts down
 * ends its streams properly, and one that crashes or is killed does not. */
static void fire_exit_rules(tp_watched_process *process, bool is_orderly)
{
    TP_EACH (rule, *process->watcher->settings->rules)
        if (rule->kind == TP_RULE_EXIT)
            fire(process, rule, is_orderly ? "it exited" : "it crashed or was killed", !is_orderly);
}

static bool has_recorded(const tp_session_group *group)
{
    TP_EACH (session, group->sessions)
        if ((*session)->bytes > 0)
            return true;
    return false;
}

void tp_watched_process_close(tp_watched_process *process)
{
    tp_watcher *watcher = process->watcher;
    bool has_exited = !watcher->is_letting_go && has_recorded(process->group);
    tp_duty_cycle_close(&process->duty_cycle);
    bool is_whole = tp_runtime_recorder_close(process->recorder);
    if (process->sampler) {
        tp_sampler_stop(process->sampler);
        tp_sampler_finish_process(process->sampler, process->pid);
        tp_sampler_free(process->sampler);
    }
    tp_chunk_writer_close(process->writer, is_whole);
    if (has_exited) {
        tp_log_note("%s (process %" PRIu32 ") has %s.", process->title, process->pid,
                    is_whole ? "exited" : "crashed or been killed");
        fire_exit_rules(process, is_whole);
    }
    tp_incidents_end_process(&watcher->incidents, process->number);
    TP_EACH (pushed, watcher->pushed)
        pushed->has_ended |= pushed->process == process->number;
    TP_EACH (listed, watcher->processes)
        if (*listed == process)
            *listed = watcher->processes.items[--watcher->processes.count];
    free_process(process);
}
