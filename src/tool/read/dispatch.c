#include "tool/read/dispatch.h"

#include "tool/read/limits.h"

typedef struct tp_event_copy {
    tp_event event;
    tp_sink_set sinks;
    uint8_t activity_id[TP_GUID_BYTES];
    uint8_t related_activity_id[TP_GUID_BYTES];
    uint8_t payload[];
} tp_event_copy;

/* Calls a function of every sink that has it. */
#define BROADCAST(dispatch, function, ...)                          \
    for (const tp_sink *sink = (dispatch)->sinks;                   \
         sink < (dispatch)->sinks + (dispatch)->sink_count; sink++) \
        if (sink->function)                                         \
    sink->function(sink->self, __VA_ARGS__)

void tp_dispatch_init(tp_dispatch *dispatch, const tp_reader_options *options)
{
    if (options->sink_count > TP_MAX_SINKS)
        abort();
    *dispatch = (tp_dispatch){.sink_count = options->sink_count,
                              .editor = options->editor,
                              .time_order = options->time_order,
                              .needs_watermarks = options->time_order};
    for (size_t i = 0; i < options->sink_count; i++) {
        dispatch->sinks[i] = options->sinks[i];
        dispatch->needs_watermarks |= options->sinks[i].watermark != NULL;
    }
}

void tp_dispatch_free(tp_dispatch *dispatch)
{
    TP_EACH (held, dispatch->held)
        free(held->copy);
    TP_VEC_FREE(dispatch->held);
}

void tp_dispatch_header(const tp_dispatch *dispatch, const tp_trace_header *header)
{
    BROADCAST(dispatch, header, header);
}

tp_sink_set tp_dispatch_who_wants(const tp_dispatch *dispatch, const tp_schema *schema)
{
    tp_sink_set set = 0;
    for (size_t i = 0; i < dispatch->sink_count; i++) {
        const tp_sink *sink = &dispatch->sinks[i];
        if ((!sink->wants || sink->wants(sink->self, schema)) && sink->event)
            set |= (tp_sink_set)1 << i;
    }
    return set;
}

void tp_dispatch_loss(const tp_dispatch *dispatch, uint64_t thread, uint64_t count, int64_t time_ns)
{
    BROADCAST(dispatch, loss, thread, count, time_ns);
}

void tp_dispatch_thread_name(const tp_dispatch *dispatch, uint64_t thread, const char *name)
{
    if (dispatch->editor.thread_name)
        name = dispatch->editor.thread_name(dispatch->editor.self, name);
    BROADCAST(dispatch, thread_name, thread, name);
}

static bool precedes(const tp_held_event *a, const tp_held_event *b)
{
    return a->time_ns != b->time_ns ? a->time_ns < b->time_ns : a->arrival < b->arrival;
}

/* Puts `entry` into the hole at `index`, or as far above it as it belongs. */
static void sift_up(tp_held_event *heap, size_t index, tp_held_event entry)
{
    for (; index > 0 && precedes(&entry, &heap[(index - 1) / 2]); index = (index - 1) / 2)
        heap[index] = heap[(index - 1) / 2];
    heap[index] = entry;
}

static tp_event_copy *take_oldest(tp_dispatch *dispatch)
{
    tp_held_event *heap = dispatch->held.items;
    tp_event_copy *oldest = heap[0].copy;
    size_t count = --dispatch->held.count;
    size_t hole = 0;
    for (size_t child = 1; child < count; hole = child, child = 2 * child + 1) {
        if (child + 1 < count && precedes(&heap[child + 1], &heap[child]))
            child++;
        heap[hole] = heap[child];
    }
    sift_up(heap, hole, heap[count]);
    return oldest; // NOLINT(clang-analyzer-unix.Malloc): a freed copy has left the heap
}

static size_t bytes_to_hold(const tp_event *event)
{
    return sizeof(tp_held_event) + sizeof(tp_event_copy) + event->payload_bytes;
}

static void release_oldest(tp_dispatch *dispatch)
{
    tp_event_copy *copy = take_oldest(dispatch);
    dispatch->held_bytes -= bytes_to_hold(&copy->event);
    tp_dispatch_now(dispatch, copy->sinks, &copy->event);
    free(copy);
}

static void release_until(tp_dispatch *dispatch, int64_t time_ns)
{
    while (dispatch->held.count > 0 && dispatch->held.items[0].time_ns <= time_ns)
        release_oldest(dispatch);
}

static tp_event_copy *copy_event(tp_sink_set sinks, const tp_event *event)
{
    tp_event_copy *copy = tp_realloc(NULL, 1, sizeof *copy + event->payload_bytes);
    copy->sinks = sinks;
    copy->event = *event;
    copy->event.payload = memcpy(copy->payload, event->payload, event->payload_bytes);
    if (event->activity_id)
        copy->event.activity_id = memcpy(copy->activity_id, event->activity_id, TP_GUID_BYTES);
    if (event->related_activity_id)
        copy->event.related_activity_id =
            memcpy(copy->related_activity_id, event->related_activity_id, TP_GUID_BYTES);
    return copy;
}

void tp_dispatch_hold(tp_dispatch *dispatch, tp_sink_set sinks, const tp_event *event)
{
    tp_held_event entry = {event->time_ns, dispatch->arrivals++, copy_event(sinks, event)};
    TP_PUSH(dispatch->held, entry);
    sift_up(dispatch->held.items, dispatch->held.count - 1, entry);
    dispatch->held_bytes += bytes_to_hold(event);
    while (dispatch->held_bytes > TP_MAX_HELD_BYTES)
        release_oldest(dispatch);
}

void tp_dispatch_release_all(tp_dispatch *dispatch)
{
    release_until(dispatch, INT64_MAX);
}

void tp_dispatch_watermark(tp_dispatch *dispatch, int64_t time_ns)
{
    release_until(dispatch, time_ns);
    BROADCAST(dispatch, watermark, time_ns);
}

void tp_dispatch_end(tp_dispatch *dispatch, const tp_trace *trace)
{
    tp_dispatch_release_all(dispatch);
    BROADCAST(dispatch, end, trace);
}
