#include "tool/record/sampler/sampler.h"

#include "tool/base/units.h"
#include "tool/record/sampler/address_space.h"
#include "tool/record/sampler/perf_events.h"

enum {
    /* A record may reach its ring a little after one with a later time has reached another. */
    SETTLE_NS = 10 * TP_NS_PER_MS,
    /* A runtime sends its events every 100 ms, so at most these last ones die with it. */
    UNSENT_NS = 300 * TP_NS_PER_MS,
    MAX_ATTACH_PASSES = 8,
};

typedef struct {
    uint32_t inner_id; /* 0 until its first sample */
    uint32_t origin;   /* + 1; likewise */
    bool name_written;
    char name[TP_THREAD_NAME_BYTES];
} thread;

typedef enum {
    UNSAMPLED,
    RECORDING,
    IGNORED
} process_state;

typedef struct {
    uint32_t pid;
    process_state state;
    bool watched;
    bool exited;
    tp_map threads;         /* by id */
    tp_map event_addresses; /* in the stacks of the runtime's events, which need names too */
    tp_own_stream stream;
    tp_address_space space;
} process;

/* The moment at which a thread was last taken to be running. */
typedef struct {
    uint32_t pid;
    uint32_t inner_id;
    int64_t time_ns;
} idle_marker;

typedef struct {
    tp_sampler *sampler;
    uint32_t pid;
    int64_t origin_ns;
    bool has_rundown;
} watcher;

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
    tp_native_symbols symbols;
    tp_kernel_symbols kernel;
    TP_VEC(watcher *) watchers;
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

static thread *need_thread(process *owner, uint32_t id)
{
    uint64_t *slot = tp_map_at(&owner->threads, id);
    if (*slot == 0)
        *slot = (uintptr_t)tp_alloc(1, sizeof(thread));
    return pointer_in(&owner->threads, id);
}

static process *need_process(tp_sampler *sampler, uint32_t pid)
{
    process *found = pointer_in(&sampler->processes, pid);
    if (found)
        return found;
    found = tp_alloc(1, sizeof *found);
    found->pid = pid;
    found->space = (tp_address_space){
        .stream = &found->stream,
        .symbols = &sampler->symbols,
        .managed =
            tp_managed_names_new(pid != sampler->options.pid || sampler->options.before_exec),
    };
    *tp_map_at(&sampler->processes, pid) = (uintptr_t)found;
    return found;
}

static void free_process(process *ended)
{
    size_t position = 0;
    for (thread *each; (each = next_pointer(&ended->threads, &position));)
        free(each);
    tp_map_free(&ended->threads);
    tp_map_free(&ended->event_addresses);
    tp_managed_names_free(ended->space.managed);
    tp_address_space_free(&ended->space);
    tp_own_free(&ended->stream);
    free(ended);
}

static void forget_process(tp_sampler *sampler, process *ended)
{
    tp_map_remove(&sampler->processes, ended->pid);
    free_process(ended);
}

static void describe_sampler(const tp_sampler *sampler, process *sampled)
{
    tp_own_sampler_info(&sampled->stream, sampler->period_ns,
                        tp_perf_events_max_frames(sampler->events));
}

/* Whether the process has a sink, asking for one the first time. */
static bool is_recording(tp_sampler *sampler, process *sampled)
{
    if (sampled->state != UNSAMPLED)
        return sampled->state == RECORDING;
    tp_sink sink;
    sampled->state = IGNORED;
    if (!sampler->options.open_process(sampler->options.self, sampled->pid, &sink))
        return false;
    sampled->state = RECORDING;
    tp_own_open(&sampled->stream, sink, sampled->pid, sampler->start_ns);
    tp_own_advance(&sampled->stream, sampler->now_ns);
    describe_sampler(sampler, sampled);
    return true;
}

static void write_markers(tp_sampler *sampler, int64_t until_ns)
{
    size_t written = 0;
    for (; written < sampler->markers.count; written++) {
        const idle_marker *marker = &sampler->markers.items[written];
        if (marker->time_ns > until_ns)
            break;
        process *owner = pointer_in(&sampler->processes, marker->pid);
        if (!owner || owner->state != RECORDING)
            continue;
        tp_own_advance(&owner->stream, marker->time_ns);
        tp_own_sample(&owner->stream, marker->inner_id, NULL, 0);
    }
    if (written == 0)
        return;
    sampler->markers.count -= written;
    memmove(sampler->markers.items, sampler->markers.items + written,
            sampler->markers.count * sizeof(idle_marker));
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

/* The thread of a record, with its name written; NULL if the record is a duplicate. */
static thread *recorded_thread(process *owner, const tp_perf_record *record)
{
    thread *sampled = need_thread(owner, record->thread);
    if (sampled->origin == 0) {
        sampled->origin = record->origin + 1;
        sampled->inner_id = tp_procfs_inner_id(owner->pid, record->thread);
    }
    /* A thread that started while we attached has both inherited events and its own. */
    if (sampled->origin != record->origin + 1)
        return NULL;
    if (!sampled->name_written && *sampled->name)
        tp_own_thread_name(&owner->stream, sampled->inner_id, sampled->name);
    sampled->name_written = true;
    return sampled;
}

/* A switch alone opens no file, and may follow the record of its thread's exit. */
static void on_switch(process *owner, const tp_perf_record *record)
{
    if (owner->state != RECORDING || !tp_map_find(&owner->threads, record->thread))
        return;
    const thread *switched = recorded_thread(owner, record);
    if (switched)
        tp_own_context_switch(&owner->stream, switched->inner_id, record->state);
}

static void on_sample(tp_sampler *sampler, process *owner, const tp_perf_record *record)
{
    uint64_t frames[TP_PERF_MAX_FRAMES];
    uint32_t depth = tp_perf_frames(record->chain, frames);
    if (depth == 0 || !is_recording(sampler, owner))
        return;
    const thread *sampled = recorded_thread(owner, record);
    if (!sampled)
        return;
    depth = tp_address_space_name_stack(&owner->space, frames, depth);
    tp_own_sample(&owner->stream, sampled->inner_id, frames, depth);
    if (!keeps_running(sampler, record))
        TP_PUSH(sampler->markers,
                (idle_marker){owner->pid, sampled->inner_id, record->time_ns + sampler->period_ns});
}

static void name_thread(process *owner, uint32_t id, const char *name)
{
    thread *named = need_thread(owner, id);
    snprintf(named->name, sizeof named->name, "%s", name);
    named->name_written = false;
}

static void on_fork(tp_sampler *sampler, const tp_perf_record *record)
{
    process *child = need_process(sampler, record->pid);
    const process *parent = pointer_in(&sampler->processes, record->parent.pid);
    const thread *creator = parent ? pointer_in(&parent->threads, record->parent.thread) : NULL;
    child->exited = false;
    if (child != parent)
        tp_address_space_reset(&child->space, parent ? &parent->space : NULL);
    name_thread(child, record->thread, creator ? creator->name : "");
}

static void on_thread_exit(tp_sampler *sampler, process *owner, uint32_t id)
{
    thread *ended = pointer_in(&owner->threads, id);
    if (!ended)
        return;
    free(ended);
    tp_map_remove(&owner->threads, id);
    if (owner->threads.count > 0)
        return;
    owner->exited = true;
    if (owner->state == RECORDING) {
        write_markers(sampler, sampler->now_ns);
        if (sampler->options.process_exited)
            sampler->options.process_exited(sampler->options.self, owner->pid);
    } else if (!owner->watched) {
        forget_process(sampler, owner);
    }
}

static void add_mapping(void *owner, const tp_mapping *mapping)
{
    tp_address_space_map(&((process *)owner)->space, mapping);
}

/* The kernel says how many records it dropped but not whose, so each open trace shows them all.
 * Some may have been mappings. */
static void on_loss(tp_sampler *sampler, uint64_t count)
{
    size_t position = 0;
    for (process *each; (each = next_pointer(&sampler->processes, &position));) {
        if (each->state == RECORDING) {
            tp_own_advance(&each->stream, sampler->now_ns);
            tp_own_samples_lost(&each->stream, count);
        }
        if (!each->exited)
            tp_procfs_mappings(each->pid, add_mapping, each);
    }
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
    process *owner = pointer_in(&sampler->processes, record->pid);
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
        add_mapping(owner, &record->mapping);
        break;
    case TP_PERF_EXEC:
        tp_address_space_reset(&owner->space, NULL);
        name_thread(owner, record->thread, record->name);
        break;
    case TP_PERF_NAME:
        name_thread(owner, record->thread, record->name);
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
    tp_perf_events_read(sampler->events, records);
    size_t done = 0;
    for (; done < records->count && records->items[done].time_ns <= until_ns; done++) {
        deliver(sampler, &records->items[done]);
        free(records->items[done].storage);
    }
    records->count -= done;
    if (done > 0)
        memmove(records->items, records->items + done, records->count * sizeof *records->items);
    write_markers(sampler, until_ns);

    size_t position = 0;
    for (process *each; (each = next_pointer(&sampler->processes, &position));)
        if (each->state == RECORDING)
            tp_own_watermark(&each->stream, TP_MIN(until_ns, tp_monotonic_ns()));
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
}

void tp_sampler_finish_process(tp_sampler *sampler, uint32_t pid)
{
    process *finished = pointer_in(&sampler->processes, pid);
    if (finished && finished->state == RECORDING && !finished->exited)
        deliver_until(sampler, tp_monotonic_ns());
    if (!finished || finished->state != RECORDING) {
        if (finished)
            forget_process(sampler, finished);
        return;
    }
    tp_own_advance(&finished->stream, tp_monotonic_ns());
    /* Again, so that the trace of an idle process lasts as long as its recording did. */
    describe_sampler(sampler, finished);
    size_t position = 0;
    for (const tp_map_entry *entry; (entry = tp_map_next(&finished->event_addresses, &position));)
        tp_address_space_name_stack(&finished->space, &entry->key, 1);
    tp_managed_names_write(finished->space.managed, &finished->stream);
    tp_address_space_finish(&finished->space, &sampler->kernel);
    tp_own_end(&finished->stream);
    forget_process(sampler, finished);
}

static tp_managed_names *watched_names(const watcher *watch)
{
    const process *watched = pointer_in(&watch->sampler->processes, watch->pid);
    return watched ? watched->space.managed : NULL;
}

static void watch_header(void *self, const tp_trace_header *header)
{
    ((watcher *)self)->origin_ns = header->start_ticks;
}

static bool watch_wants(void *self, const tp_schema *schema)
{
    (void)self;
    return schema->source == TP_SOURCE_RUNTIME || tp_managed_names_want(schema);
}

static void watch_event(void *self, const tp_event *event)
{
    watcher *watch = self;
    watch->has_rundown |= event->schema->source == TP_SOURCE_RUNDOWN;
    process *watched = pointer_in(&watch->sampler->processes, watch->pid);
    if (!watched)
        return;
    tp_managed_names_event(watched->space.managed, event);
    for (uint32_t i = 0; event->stack && i < event->stack->depth; i++)
        *tp_map_at(&watched->event_addresses, event->stack->addresses[i] - (i > 0)) = 1;
}

static void watch_loss(void *self, uint64_t capture_thread, uint64_t count, int64_t time_ns)
{
    (void)capture_thread, (void)count, (void)time_ns;
    tp_managed_names *names = watched_names(self);
    if (names)
        tp_managed_names_doubt(names, INT64_MIN);
}

static void watch_end(void *self, const tp_trace *trace)
{
    const watcher *watch = self;
    tp_managed_names *names = watched_names(watch);
    if (!names || trace->complete)
        return;
    int64_t sent_ns = TP_MAX(watch->origin_ns + trace->end_ns, tp_monotonic_ns() - UNSENT_NS);
    tp_managed_names_doubt(names, watch->has_rundown ? INT64_MIN : sent_ns);
}

tp_sink tp_sampler_watch_runtime(tp_sampler *sampler, uint32_t pid)
{
    watcher *watch = tp_alloc(1, sizeof *watch);
    *watch = (watcher){.sampler = sampler, .pid = pid};
    TP_PUSH(sampler->watchers, watch);
    need_process(sampler, pid)->watched = true;
    return (tp_sink){.self = watch,
                     .header = watch_header,
                     .wants = watch_wants,
                     .event = watch_event,
                     .loss = watch_loss,
                     .end = watch_end};
}

/* A thread may start another before it is sampled itself, so this goes on until none is new. */
static bool attach(tp_sampler *sampler, process *target, tp_error *error)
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
            tp_procfs_thread_name(target->pid, *id, need_thread(target, *id)->name);
        }
    }
    TP_VEC_FREE(ids);
    if (attached && target->threads.count == 0)
        return tp_fail(error, TP_EXIT_UNREACHED,
                       "there is no process %u in /proc. Check the id, and that /proc is mounted.",
                       target->pid);
    tp_procfs_mappings(target->pid, add_mapping, target);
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
    TP_EACH (watch, sampler->watchers)
        free(*watch);
    size_t position = 0;
    for (process *each; (each = next_pointer(&sampler->processes, &position));)
        free_process(each);
    tp_map_free(&sampler->processes);
    tp_native_symbols_free(&sampler->symbols);
    tp_kernel_symbols_free(&sampler->kernel);
    TP_VEC_FREE(sampler->records);
    TP_VEC_FREE(sampler->markers);
    TP_VEC_FREE(sampler->watchers);
    free(sampler);
}
