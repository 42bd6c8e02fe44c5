#include "tool/record/sampler/sampler.h"

#include "tool/base/log.h"
#include "tool/base/units.h"
#include "tool/model/own_note.h"
#include "tool/record/sampler/perf_events.h"
#include "tool/record/sampler/runtime_watch.h"

enum {
    /* A record may reach its ring a little after one with a later time has reached another. */
    SETTLE_NS = 10 * TP_NS_PER_MS,
    MAX_ATTACH_PASSES = 8,
    /* The kernel throttles an event until its next tick. */
    MAX_THROTTLED_NS = 10 * TP_NS_PER_MS,
};

/* The moment at which a thread was last taken to be running. */
typedef struct {
    uint32_t pid;
    uint32_t inner_id;
    int64_t time_ns;
} idle_marker;

struct tp_sampler {
    tp_sampler_options options;
    int64_t start_ns;
    int64_t now_ns; /* of the record being delivered */
    int64_t period_ns;
    bool started;
    tp_perf_events *events;
    tp_perf_records records;     /* read but not yet delivered, by time */
    TP_VEC(idle_marker) markers; /* likewise */
    tp_map processes;            /* by pid */
    tp_perf_records exits;       /* of threads, in place of records that may have been lost */
    tp_runtime_watches watches;
    bool has_lost;
    tp_sampled_files *files;
};

static void *pointer_in(const tp_map *map, uint64_t key)
{
    return (void *)(uintptr_t)tp_map_get(map, key);
}

static void *next_pointer(const tp_map *map, size_t *position)
{
    const tp_map_entry *entry = tp_map_next(map, position);
    return entry ? (void *)(uintptr_t)entry->value : NULL;
}

static tp_sampled_process *need_process(tp_sampler *sampler, uint32_t pid)
{
    uint64_t *slot = tp_map_at(&sampler->processes, pid);
    if (*slot == 0) {
        tp_sampled_process *process = tp_sampled_process_new(
            sampler->files, pid, pid != sampler->options.pid || sampler->options.before_exec);
        if (sampler->options.sink_keeps_rundown)
            tp_managed_names_skip_rundown(process->space.managed);
        *slot = (uintptr_t)process;
    }
    return pointer_in(&sampler->processes, pid);
}

static void forget_process(tp_sampler *sampler, tp_sampled_process *ended)
{
    tp_map_remove(&sampler->processes, ended->pid);
    tp_sampled_process_free(ended);
}

/* Whether the process has a sink, asking for one the first time. */
static bool is_recording(tp_sampler *sampler, tp_sampled_process *sampled)
{
    if (sampled->state != TP_PROCESS_UNSAMPLED)
        return sampled->state == TP_PROCESS_RECORDING;
    tp_sink sink;
    sampled->state = TP_PROCESS_IGNORED;
    if (!sampler->options.open_process(sampler->options.self, sampled->pid, &sink))
        return false;
    sampled->state = TP_PROCESS_RECORDING;
    tp_own_open(&sampled->stream, sink, sampled->pid, sampler->start_ns);
    tp_own_advance(&sampled->stream, sampler->now_ns);
    tp_own_sampler_info(&sampled->stream, sampler->period_ns);
    return true;
}

static void write_markers(tp_sampler *sampler, int64_t until_ns)
{
    size_t written = 0;
    for (; written < sampler->markers.count; written++) {
        const idle_marker *marker = &sampler->markers.items[written];
        if (marker->time_ns > until_ns)
            break;
        tp_sampled_process *owner = pointer_in(&sampler->processes, marker->pid);
        if (!owner || owner->state != TP_PROCESS_RECORDING)
            continue;
        tp_own_advance(&owner->stream, marker->time_ns);
        tp_own_sample(&owner->stream, marker->inner_id, NULL, 0);
    }
    TP_DROP_FRONT(sampler->markers, written);
}

/* Whether the thread's next sample comes on time, give or take the timer's jitter. */
static bool keeps_running(const tp_sampler *sampler, const tp_perf_record *sample)
{
    const tp_perf_record *end = sampler->records.items + sampler->records.count;
    int64_t deadline_ns = sample->time_ns + sampler->period_ns + sampler->period_ns / 2;
    for (const tp_perf_record *next = sample + 1; next < end && next->time_ns <= deadline_ns;
         next++)
        if (next->kind == TP_PERF_SAMPLE && next->thread == sample->thread &&
            next->origin == sample->origin)
            return true;
    return false;
}

/* A switch alone opens no file, and may follow the record of its thread's exit. */
static void on_switch(tp_sampled_process *owner, const tp_perf_record *record)
{
    if (owner->state != TP_PROCESS_RECORDING || !tp_map_find(&owner->threads, record->thread))
        return;
    const tp_sampled_thread *switched = tp_sampled_thread_of(owner, record);
    if (switched)
        tp_own_context_switch(&owner->stream, switched->inner_id, record->state);
}

static void on_sample(tp_sampler *sampler, tp_sampled_process *owner, const tp_perf_record *record)
{
    if (!is_recording(sampler, owner))
        return;
    /* A thread's last samples can follow the record of its exit, and must not revive it. */
    bool is_known = tp_map_find(&owner->threads, record->thread);
    tp_sampled_thread *sampled = tp_sampled_thread_of(owner, record);
    if (sampled && tp_sampled_process_write_sample(owner, sampled, record->sample) &&
        !keeps_running(sampler, record))
        TP_PUSH(sampler->markers,
                (idle_marker){owner->pid, sampled->inner_id, record->time_ns + sampler->period_ns});
    if (!is_known)
        tp_sampled_thread_remove(owner, record->thread);
}

static void on_throttle(const tp_sampler *sampler, tp_sampled_process *owner,
                        const tp_perf_record *record)
{
    tp_sampled_thread *throttled = pointer_in(&owner->threads, record->thread);
    if (!throttled || owner->state != TP_PROCESS_RECORDING)
        return;
    int64_t since_ns = throttled->throttled_at_ns;
    throttled->throttled_at_ns = record->kind == TP_PERF_THROTTLE ? record->time_ns : 0;
    if (since_ns == 0)
        return;
    owner->throttled_ns += TP_MIN(record->time_ns - since_ns, (int64_t)MAX_THROTTLED_NS);
    if (owner->throttled_ns >= sampler->period_ns)
        tp_own_samples_lost(&owner->stream, (uint64_t)(owner->throttled_ns / sampler->period_ns));
    owner->throttled_ns %= sampler->period_ns;
}

/* Makes up for lost records of mappings, and of threads that began or ended. An exit takes its turn
 * after the samples that are still on their way. */
static void catch_up(tp_sampler *sampler, tp_sampled_process *each)
{
    tp_sampled_process_read_mappings(each);
    tp_thread_ids alive = {0};
    tp_map is_alive = {0};
    tp_procfs_threads(each->pid, &alive);
    TP_EACH (id, alive) {
        if (tp_sampled_thread_is_exiting(each->pid, *id))
            continue;
        *tp_map_at(&is_alive, *id) = 1;
        if (!tp_map_find(&each->threads, *id))
            tp_procfs_thread_name(each->pid, *id, tp_sampled_thread_need(each, *id)->name);
    }
    size_t position = 0;
    for (const tp_map_entry *known; (known = tp_map_next(&each->threads, &position));)
        if (!tp_map_find(&is_alive, known->key))
            TP_PUSH(sampler->exits, (tp_perf_record){.kind = TP_PERF_EXIT,
                                                     .time_ns = tp_monotonic_ns(),
                                                     .pid = each->pid,
                                                     .thread = (uint32_t)known->key});
    tp_map_free(&is_alive);
    TP_VEC_FREE(alive);
}

static void on_fork(tp_sampler *sampler, const tp_perf_record *record)
{
    bool was_missed =
        record->thread != record->pid && !tp_map_find(&sampler->processes, record->pid);
    tp_sampled_process *child = need_process(sampler, record->pid);
    if (was_missed) {
        tp_sampled_thread_need(child, record->pid);
        catch_up(sampler, child);
    }
    const tp_sampled_process *parent = pointer_in(&sampler->processes, record->parent.pid);
    const tp_sampled_thread *creator =
        parent ? pointer_in(&parent->threads, record->parent.thread) : NULL;
    child->exited = false;
    if (child != parent)
        tp_address_space_reset(&child->space, parent ? &parent->space : NULL);
    tp_sampled_thread_name(child, record->thread, creator ? creator->name : "");
}

/* The kernel takes its events off a process that gains privileges, and reports that as an exit. */
static void warn_if_still_running(const tp_sampled_process *owner)
{
    if (tp_sampled_thread_is_exiting(owner->pid, owner->pid))
        return;
    char *text = tp_format("Process %u could not be sampled: its program is setuid or has file "
                           "capabilities. Record as root, or use --sampler runtime.",
                           owner->pid);
    tp_log_warning("%s", text);
    const tp_own_stream *stream = &owner->stream;
    tp_trace_header header = tp_own_header(owner->pid, stream->origin_ns);
    if (owner->state == TP_PROCESS_RECORDING)
        tp_own_note_write(&stream->sink, &header, stream->time_ns - stream->origin_ns,
                          "not_sampled", text);
    free(text);
}

static void on_thread_exit(tp_sampler *sampler, tp_sampled_process *owner, uint32_t id)
{
    if (!tp_sampled_thread_remove(owner, id) || owner->threads.count > 0)
        return;
    owner->exited = true;
    warn_if_still_running(owner);
    if (owner->state == TP_PROCESS_RECORDING) {
        write_markers(sampler, sampler->now_ns);
        tp_own_sampling_ends(&owner->stream);
        if (sampler->options.process_exited)
            sampler->options.process_exited(sampler->options.self, owner->pid);
    } else if (!owner->is_watched) {
        forget_process(sampler, owner);
    }
}

/* The kernel says how many records it dropped but not whose, so each open trace shows them all. */
static void on_loss(tp_sampler *sampler, uint64_t count)
{
    sampler->has_lost = true;
    size_t position = 0;
    for (tp_sampled_process *each; (each = next_pointer(&sampler->processes, &position));) {
        if (each->state == TP_PROCESS_RECORDING) {
            tp_own_advance(&each->stream, sampler->now_ns);
            tp_own_samples_lost(&each->stream, count);
        }
        if (!each->exited)
            catch_up(sampler, each);
    }
}

/* The process of a record. After a loss, that may be one whose fork we have not heard of. */
static tp_sampled_process *owner_of(tp_sampler *sampler, const tp_perf_record *record)
{
    tp_sampled_process *owner = pointer_in(&sampler->processes, record->pid);
    if (owner || !sampler->has_lost || record->kind != TP_PERF_SAMPLE ||
        tp_sampled_thread_is_exiting(record->pid, record->thread))
        return owner;
    owner = need_process(sampler, record->pid);
    tp_sampled_thread_need(owner, record->thread);
    catch_up(sampler, owner);
    return owner;
}

static void deliver(tp_sampler *sampler, const tp_perf_record *record)
{
    write_markers(sampler, record->time_ns);
    sampler->now_ns = record->time_ns;
    if (record->kind == TP_PERF_FORK) {
        on_fork(sampler, record);
        return;
    }
    if (record->kind == TP_PERF_LOST) {
        on_loss(sampler, record->lost);
        return;
    }
    /* A process's last samples, taken as it exits, can follow the record of its exit. */
    tp_sampled_process *owner = owner_of(sampler, record);
    if (!owner || owner->exited)
        return;
    tp_own_advance(&owner->stream, record->time_ns);
    switch (record->kind) {
    case TP_PERF_SAMPLE:
        on_sample(sampler, owner, record);
        break;
    case TP_PERF_SWITCH:
        on_switch(owner, record);
        break;
    case TP_PERF_MAPPING:
    case TP_PERF_DATA_MAPPING:
        tp_sampled_process_map(owner, &record->mapping, record->kind == TP_PERF_MAPPING);
        break;
    case TP_PERF_THROTTLE:
    case TP_PERF_UNTHROTTLE:
        on_throttle(sampler, owner, record);
        break;
    case TP_PERF_EXEC:
        tp_sampled_process_exec(owner);
        tp_sampled_thread_name(owner, record->thread, record->name);
        break;
    case TP_PERF_NAME:
        tp_sampled_thread_name(owner, record->thread, record->name);
        break;
    case TP_PERF_EXIT:
        on_thread_exit(sampler, owner, record->thread);
        break;
    default:
        break;
    }
}

static void deliver_until(tp_sampler *sampler, int64_t until_ns)
{
    if (!sampler->started)
        (void)is_recording(sampler, need_process(sampler, sampler->options.pid));
    sampler->started = true;

    tp_perf_records *records = &sampler->records;
    TP_EACH (exit, sampler->exits)
        TP_PUSH(*records, *exit);
    sampler->exits.count = 0;
    tp_perf_events_read(sampler->events, records);
    size_t done = 0;
    for (; done < records->count && records->items[done].time_ns <= until_ns; done++) {
        deliver(sampler, &records->items[done]);
        free(records->items[done].storage);
    }
    TP_DROP_FRONT(*records, done);
    write_markers(sampler, until_ns);

    size_t position = 0;
    for (tp_sampled_process *each; (each = next_pointer(&sampler->processes, &position));) {
        if (each->state != TP_PROCESS_RECORDING)
            continue;
        tp_own_watermark(&each->stream, TP_MIN(until_ns, tp_monotonic_ns()));
        if (!each->exited && each->stream.stacks != each->stacks_at_drain)
            tp_cpu_waits_tick(&each->cpu_waits, &each->stream);
        each->stacks_at_drain = each->stream.stacks;
    }
}

void tp_sampler_drain(tp_sampler *sampler)
{
    /* Two periods more let a sample be delivered knowing whether its thread went on running. */
    deliver_until(sampler, tp_monotonic_ns() - SETTLE_NS - 2 * sampler->period_ns);
}

void tp_sampler_stop(tp_sampler *sampler)
{
    tp_perf_events_disable(sampler->events);
    deliver_until(sampler, tp_monotonic_ns());
    sampler->markers.count = 0;
    size_t position = 0;
    for (tp_sampled_process *each; (each = next_pointer(&sampler->processes, &position));)
        if (each->state == TP_PROCESS_RECORDING && !each->exited)
            tp_own_sampling_ends(&each->stream);
}

void tp_sampler_write_names(tp_sampler *sampler, uint32_t pid)
{
    tp_sampled_process *sampled = pointer_in(&sampler->processes, pid);
    if (sampled && sampled->state == TP_PROCESS_RECORDING)
        tp_sampled_process_write_names(sampled, tp_monotonic_ns() - TP_RUNTIME_UNSENT_NS);
}

void tp_sampler_finish_process(tp_sampler *sampler, uint32_t pid)
{
    tp_runtime_watches_free_ended(&sampler->watches);
    tp_sampled_process *finished = pointer_in(&sampler->processes, pid);
    if (finished && finished->state == TP_PROCESS_RECORDING && !finished->exited)
        deliver_until(sampler, tp_monotonic_ns());
    if (!finished)
        return;
    if (finished->state == TP_PROCESS_RECORDING) {
        tp_own_advance(&finished->stream, tp_monotonic_ns());
        tp_sampled_process_write_names(finished, INT64_MAX);
        tp_own_end(&finished->stream);
    }
    /* One that lives on stays known, so that its samples are not taken for a new process's. */
    if (finished->exited || finished->threads.count == 0) {
        forget_process(sampler, finished);
        return;
    }
    finished->state = TP_PROCESS_IGNORED;
    finished->is_watched = false;
}

tp_sink tp_sampler_watch_runtime(tp_sampler *sampler, uint32_t pid)
{
    need_process(sampler, pid)->is_watched = true;
    return tp_runtime_watch_sink(&sampler->watches, pid);
}

/* A thread may start another before it is sampled itself, so this goes on until none is new. */
static bool attach(tp_sampler *sampler, tp_sampled_process *target, tp_error *error)
{
    tp_thread_ids ids = {0};
    bool attached = true;
    size_t known = SIZE_MAX;
    for (int pass = 0; attached && pass < MAX_ATTACH_PASSES && known != target->threads.count;
         pass++) {
        known = target->threads.count;
        tp_procfs_threads(target->pid, &ids);
        /* A launch needs no /proc: it has one thread, and the kernel tells of all that follows. */
        if (ids.count == 0 && sampler->options.before_exec)
            TP_PUSH(ids, target->pid);
        TP_EACH (id, ids) {
            if (!attached || tp_map_find(&target->threads, *id))
                continue;
            attached = tp_perf_events_add(sampler->events, *id, error);
            tp_procfs_thread_name(target->pid, *id, tp_sampled_thread_need(target, *id)->name);
        }
    }
    TP_VEC_FREE(ids);
    if (attached && target->threads.count == 0)
        return tp_fail(error, TP_EXIT_UNREACHED,
                       "there is no process %u in /proc. Check the id, and that /proc is mounted.",
                       target->pid);
    tp_sampled_process_read_mappings(target);
    return attached;
}

tp_sampler *tp_sampler_open(const tp_sampler_options *options, tp_error *error)
{
    uint32_t hz = options->hz ? options->hz : TP_SAMPLER_DEFAULT_HZ;
    tp_perf_events *events =
        tp_perf_events_new(hz, options->before_exec, options->context_switches, error);
    if (!events)
        return NULL;
    tp_sampler *sampler = tp_alloc(1, sizeof *sampler);
    sampler->options = *options;
    sampler->start_ns = sampler->now_ns = tp_monotonic_ns();
    sampler->period_ns = TP_NS_PER_S / hz;
    sampler->events = events;
    sampler->files = tp_sampled_files_acquire(options->sibling ? options->sibling->files : NULL);
    sampler->watches.processes = &sampler->processes;
    if (attach(sampler, need_process(sampler, options->pid), error))
        return sampler;
    tp_sampler_free(sampler);
    return NULL;
}

bool tp_sampler_probe(bool *sees_kernel, tp_error *error)
{
    tp_perf_events *events = tp_perf_events_new(TP_SAMPLER_DEFAULT_HZ, false, false, error);
    *sees_kernel = events && tp_perf_events_see_kernel(events);
    if (!events)
        return false;
    tp_perf_events_free(events);
    return true;
}

bool tp_sampler_sees_kernel(const tp_sampler *sampler)
{
    return tp_perf_events_see_kernel(sampler->events);
}

void tp_sampler_free(tp_sampler *sampler)
{
    if (!sampler)
        return;
    tp_perf_events_free(sampler->events);
    TP_EACH (record, sampler->records)
        free(record->storage);
    size_t position = 0;
    for (tp_sampled_process *each; (each = next_pointer(&sampler->processes, &position));)
        tp_sampled_process_free(each);
    tp_map_free(&sampler->processes);
    tp_runtime_watches_free(&sampler->watches);
    tp_sampled_files_release(sampler->files);
    TP_VEC_FREE(sampler->records);
    TP_VEC_FREE(sampler->markers);
    TP_VEC_FREE(sampler->exits);
    free(sampler);
}
