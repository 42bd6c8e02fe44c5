/* The tracker's sink: it sorts each process's records, and hands them to the replay. */
#include "tool/base/units.h"
#include "tool/query/requests/tracker_private.h"

#include <ctype.h>
#include <strings.h>

enum {
    FEWEST_TO_SORT = 16 * 1024,
    MAX_TEXT_BYTES = 32 << 20,
    MAX_ROUTES = 2000,
};

/* A file's promises of order do not cover the next chunk of the same recording. */
static const int64_t held_back_ns = 300LL * TP_NS_PER_MS;

typedef struct tp_cached_stack {
    uint64_t serial;
    uint32_t id;
} tp_cached_stack;

tp_request_tracker *tp_request_tracker_new(tp_request_listener listener)
{
    tp_request_tracker *tracker = tp_alloc(1, sizeof *tracker);
    tracker->listener = listener;
    tp_intern_text(&tracker->texts, "");
    return tracker;
}

void tp_request_tracker_free(tp_request_tracker *tracker)
{
    if (!tracker)
        return;
    TP_EACH (process, tracker->processes) {
        tp_replay_free(*process);
        tp_record_queue_free(&(*process)->queue);
        tp_thread_pool_free(&(*process)->pool);
        free(*process);
    }
    TP_VEC_FREE(tracker->processes);
    TP_VEC_FREE(tracker->kinds);
    TP_VEC_FREE(tracker->cached_stacks);
    tp_map_free(&tracker->process_numbers);
    tp_map_free(&tracker->routes);
    tp_step_sites_free(&tracker->sites);
    tp_intern_free(&tracker->texts);
    tp_buffer_free(&tracker->scratch);
    free(tracker);
}

uint32_t tp_tracker_keep_text(tp_request_tracker *tracker)
{
    const char *text = tp_buffer_cstring(&tracker->scratch);
    uint32_t id;
    if (tracker->texts.arena.total_bytes < MAX_TEXT_BYTES)
        return tp_intern_text(&tracker->texts, text);
    if (tp_intern_find(&tracker->texts, text, strlen(text), &id))
        return id;
    tracker->coverage.merged_names++;
    return tp_intern_text(&tracker->texts, "(others)");
}

uint32_t tp_tracker_keep_route(tp_request_tracker *tracker)
{
    const char *name = tp_buffer_cstring(&tracker->scratch);
    uint64_t hash = 0;
    for (const char *at = name; *at; at++)
        hash = tp_hash_mix(hash, (uint64_t)tolower((unsigned char)*at));
    for (uint32_t id; (id = (uint32_t)tp_map_get(&tracker->routes, hash)); hash++)
        if (strcasecmp(name, tp_request_text(tracker, id)) == 0)
            return id;
    if (tracker->routes.count >= MAX_ROUTES) {
        tracker->coverage.merged_names++;
        return tp_intern_text(&tracker->texts, "(other routes)");
    }
    uint32_t id = tp_intern_text(&tracker->texts, name);
    *tp_map_at(&tracker->routes, hash) = id;
    return id;
}

static tp_tracked_process *find_process(tp_request_tracker *tracker, uint32_t pid)
{
    if (tracker->last_process && tracker->last_process->pid == pid)
        return tracker->last_process;
    uint64_t *number = tp_map_at(&tracker->process_numbers, pid);
    if (!*number) {
        tp_tracked_process *process = tp_alloc(1, sizeof *process);
        *process = (tp_tracked_process){.tracker = tracker,
                                        .pid = pid,
                                        .sort_at_count = FEWEST_TO_SORT,
                                        .now_ns = INT64_MIN,
                                        .pool = tp_thread_pool_of(pid)};
        TP_PUSH(tracker->processes, process);
        *number = tracker->processes.count;
    }
    return tracker->last_process = tracker->processes.items[*number - 1];
}

static void play(tp_tracked_process *process, int64_t until_ns)
{
    tp_record_queue *queue = &process->queue;
    tp_record_queue_take(queue, until_ns);
    TP_EACH (record, queue->taken)
        tp_replay_record(process, record);
    process->sort_at_count = queue->records.count / 2 * 3 + FEWEST_TO_SORT;
}

static bool needs_stack(const tp_request_tracker *tracker, tp_request_event kind)
{
    switch (kind) {
    case TP_EVENT_AWAIT_BEGIN:
        return true;
    case TP_EVENT_SAMPLE: /* for a request's lines, and a lock holder's */
    case TP_EVENT_HTTP_START:
    case TP_EVENT_EF_START:
    case TP_EVENT_NPGSQL_START:
    case TP_EVENT_LOCK_START:
    case TP_EVENT_WAIT_START:
    case TP_EVENT_GC_TRIGGERED:
    case TP_EVENT_THREAD_STACK:
        return !tracker->listener.work;
    default:
        return false;
    }
}

static uint32_t stack_id(tp_request_tracker *tracker, const tp_event *event)
{
    TP_EXTEND(tracker->cached_stacks, (size_t)event->stack->slot + 1);
    tp_cached_stack *cached = &tracker->cached_stacks.items[event->stack->slot];
    if (cached->serial != event->stack->serial)
        *cached = (tp_cached_stack){event->stack->serial,
                                    tp_step_sites_add_stack(&tracker->sites, event)};
    return cached->id;
}

static void on_header(void *self, const tp_trace_header *header)
{
    tp_request_tracker *tracker = self;
    tracker->cached_stacks.count = 0;
    find_process(tracker, header->pid);
}

static bool wants(void *self, const tp_schema *schema)
{
    tp_request_tracker *tracker = self;
    tp_request_event kind = tp_request_event_of(schema);
    TP_EXTEND(tracker->kinds, (size_t)schema->index + 1);
    tracker->kinds.items[schema->index] = (uint8_t)kind;
    if (tracker->listener.work)
        return tracker->listener.every_event || kind != TP_EVENT_CONTEXT_SWITCH;
    tracker->keeps_samples |= kind == TP_EVENT_CONTEXT_SWITCH || kind == TP_EVENT_SET_ACTIVITY;
    if (kind == TP_EVENT_SAMPLE)
        return tracker->keeps_samples || !tracker->lacks_requests;
    return kind != TP_EVENT_UNRELATED;
}

static void on_event(void *self, const tp_event *event)
{
    tp_request_tracker *tracker = self;
    tp_request_event kind = tracker->kinds.items[event->schema->index];
    if (kind == TP_EVENT_UNRELATED && !event->stack && !tracker->listener.every_event)
        return;
    if (kind == TP_EVENT_SAMPLE && !tracker->keeps_samples && !tracker->listener.work)
        return;
    tp_tracked_process *process = find_process(tracker, event->pid);
    process->has_request_events |= kind == TP_EVENT_SET_ACTIVITY || kind == TP_EVENT_REQUEST_START;
    tp_record_queue_add(&process->queue, kind, event,
                        event->stack && needs_stack(tracker, kind) ? stack_id(tracker, event) : 0);
    while (tp_record_queue_is_full(&process->queue))
        play(process, tp_record_queue_middle_ns(&process->queue));
}

/* A rewritten file numbers a capture thread's sessions in the upper half of its id. */
static void on_loss(void *self, uint64_t capture_thread, uint64_t count, int64_t time_ns)
{
    (void)count;
    tp_request_tracker *tracker = self;
    if (tracker->last_process)
        tp_record_queue_add(&tracker->last_process->queue, (tp_request_event)TP_RECORD_LOSS,
                            &(tp_event){.time_ns = time_ns, .thread = (uint32_t)capture_thread}, 0);
}

static void on_watermark(void *self, int64_t time_ns)
{
    tp_tracked_process *process = ((tp_request_tracker *)self)->last_process;
    if (process && process->queue.records.count >= process->sort_at_count && time_ns > 0)
        play(process, time_ns - held_back_ns);
}

tp_sink tp_request_tracker_sink(tp_request_tracker *tracker)
{
    return (tp_sink){.self = tracker,
                     .header = on_header,
                     .wants = wants,
                     .event = on_event,
                     .loss = on_loss,
                     .watermark = on_watermark};
}

void tp_request_tracker_end_file(tp_request_tracker *tracker)
{
    tp_tracked_process *process = tracker->last_process;
    if (!process || process->has_request_events)
        return;
    play(process, INT64_MAX);
    tp_record_queue_free(&process->queue);
}

void tp_request_tracker_finish(tp_request_tracker *tracker)
{
    TP_EACH (process, tracker->processes) {
        play(*process, INT64_MAX);
        tp_replay_finish(*process);
        tp_record_queue_free(&(*process)->queue);
    }
}

const tp_thread_pool *tp_request_tracker_pool(const tp_request_tracker *tracker)
{
    static const tp_thread_pool none;
    const tp_thread_pool *worst = NULL;
    TP_EACH (process, tracker->processes) {
        const tp_thread_pool *pool = &(*process)->pool;
        if (!worst || pool->starved_ns > worst->starved_ns ||
            (pool->starved_ns == worst->starved_ns && pool->most_threads > worst->most_threads))
            worst = pool;
    }
    return worst ? worst : &none;
}
