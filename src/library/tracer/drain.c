/*
 * A batch holds the committed events from the session's watermark up to a new one, thread buffer by
 * thread buffer. Its earliest event goes first and is marked as sorted, which lets a reader pass on
 * all before it.
 *
 * A writer that was stalled between its clock and its commit can deliver an event from before the
 * watermark. That event is timed at the watermark. Its write call was still running then, so the
 * time is still true, and the drainer never has to wait for a writer.
 */
#include "library/tracer/drain.h"

#include "library/tracer/write.h"
#include "library/tracer/writer.h"

#define NOTABLY_LATE_NS (10 * TP_NS_PER_US)
#define CLOCK_RESET_TICKS (INT64_C(1) << 28)

enum {
    SEQUENCE_POINT_BYTES = 2 << 20,
    MOST_SORTED_EVENTS = 16,
    RECENT_SCHEMAS = 16
};

typedef struct batch {
    tp_session *session;
    tp_pool *pool;
    tp_instant start;
    uint64_t end_ticks; /* exclusive */
    double ns_per_tick;
    bool has_backlog;
    tp_thread_buffer *first_thread_buffer;
    size_t thread_buffer_count;
    size_t event_count;
    uint64_t last_ns;
    struct recent_schema {
        const tp_event_schema *schema;
        uint32_t metadata_id;
    } recent[RECENT_SCHEMAS];
} batch;

/* Ticks become nanoseconds along the line from the watermark to the clocks as they stand now. */
static uint64_t time_of(const batch *work, uint64_t ticks)
{
    if (!TP_OS_HAS_TICKS)
        return ticks;
    return work->start.ns +
           (uint64_t)(int64_t)((double)(int64_t)(ticks - work->start.ticks) * work->ns_per_tick);
}

/* TraceEvent overlooks the losses of a thread that has no event, so those go under the stream's own
 * number, as do those without a thread buffer. */
static void report_loss(tp_session *session, const tp_thread_buffer_head *head, uint64_t count)
{
    tp_stream *stream = &session->stream;
    uint64_t capture_id = head && head->has_events ? head->capture_id : stream->own_capture_id;
    session->lost += count;
    stream->needs_point = true;
    if (!stream->error)
        tp_stream_check(stream,
                        tp_nettrace_write_loss(stream->encoder, 0, capture_id,
                                               (uint32_t)TP_MIN(count, (uint64_t)UINT32_MAX)));
}

static void report_drops(tp_session *session, tp_thread_buffer_head *head, uint64_t total)
{
    if (total <= head->dropped)
        return;
    report_loss(session, head, total - head->dropped);
    head->dropped = total;
}

static const uint8_t *bytes_unless_zero(const tp_activity *activity)
{
    static const tp_activity none;
    return memcmp(activity, &none, sizeof none) == 0 ? NULL : activity->bytes;
}

static void use_context(tp_stream *stream, const tp_thread_buffer_head *head,
                        tp_nettrace_event *event)
{
    if (head->context.thread != event->thread && head->context.thread != head->capture_id)
        tp_stream_note_thread(stream, head->context.thread);
    event->thread = head->context.thread;
    event->capture_thread = head->capture_id;
    event->activity_id = bytes_unless_zero(&head->context.activity);
    event->related_activity_id = bytes_unless_zero(&head->context.related);
}

static void take_context(tp_session *session, tp_thread_buffer_head *head,
                         const tp_context_record *record)
{
    head->context = record->context;
    head->cursor += sizeof *record;
    if (head->capture_id == 0)
        head->capture_id = tp_stream_new_capture_id(&session->stream, record->context.thread);
    report_drops(session, head, record->dropped);
}

static const struct recent_schema *look_up(batch *work, uint32_t index)
{
    struct recent_schema *recent = &work->recent[index % RECENT_SCHEMAS];
    if (!recent->schema || recent->schema->index != index) {
        recent->schema = tp_schema_at(index);
        recent->metadata_id = tp_stream_metadata_id(&work->session->stream, recent->schema);
    }
    return recent;
}

static bool take_event(batch *work, tp_thread_buffer_head *head, const tp_record *record,
                       tp_nettrace_event *event)
{
    tp_session *session = work->session;
    uint64_t earliest_ticks = TP_MAX(head->ticks, work->start.ticks);
    head->ticks = TP_MAX(record->ticks, earliest_ticks);
    if (record->ticks < earliest_ticks)
        session->retimed +=
            time_of(work, earliest_ticks) - time_of(work, record->ticks) > NOTABLY_LATE_NS;

    const struct recent_schema *type = look_up(work, record->schema);
    event->time = time_of(work, head->ticks);
    event->metadata_id = type->metadata_id;
    event->frames = (const uint64_t *)(record + 1);
    event->frame_count = record->sizes >> TP_RECORD_FRAMES_SHIFT;
    event->payload = event->frames + event->frame_count;
    event->payload_bytes = record->sizes & TP_RECORD_PAYLOAD_MASK;
    head->cursor += tp_record_bytes(event->frame_count, event->payload_bytes);

    if (TP_OS_HAS_STACKS && event->frame_count > 0 && session->names_code)
        tp_names_cover(&session->names, &session->stream, event->frames, event->frame_count);
    bool is_kept = tp_stream_write_packed(&session->stream, type->schema, event);
    if (!is_kept)
        report_loss(session, head, 1);
    session->kept += is_kept && !(type->schema->flags & TP_EVENT_NAMES_CODE);
    head->has_events |= is_kept;
    if (event->sorted)
        session->stream.floor_ns = event->time;
    return is_kept;
}

/* A flood repeats one kind of event. This takes the repeats of the one just written, for as long as
 * they need nothing but a time and their bytes. */
static void take_repeats(const batch *work, tp_thread_buffer_head *head, tp_record model,
                         tp_nettrace_event *event)
{
    const batch plan = {
        .start = work->start, .end_ticks = work->end_ticks, .ns_per_tick = work->ns_per_tick};
    tp_stream *stream = &work->session->stream;
    const size_t record_bytes = tp_record_bytes(0, model.sizes);
    const uint8_t *at = head->cursor;
    uint64_t ticks = head->ticks;
    int error = 0;
    for (const uint8_t *end = head->end; at != end && !error; at += record_bytes) {
        const tp_record *record = (const tp_record *)(const void *)at;
        if (record->schema != model.schema || record->sizes != model.sizes ||
            record->ticks < ticks || record->ticks >= plan.end_ticks)
            break;
        ticks = record->ticks;
        event->time = time_of(&plan, ticks);
        event->payload = record + 1;
        error = tp_nettrace_write_event(stream->encoder, event);
    }
    tp_stream_check(stream, error);
    stream->needs_point |= at != head->cursor;
    work->session->kept += (size_t)(at - head->cursor) / record_bytes;
    head->cursor = at;
    head->ticks = ticks;
}

static void take_events(batch *work, tp_thread_buffer_head *head, const tp_record *record,
                        tp_nettrace_event *event)
{
    const tp_event_schema *schema = look_up(work, record->schema)->schema;
    bool is_kept = take_event(work, head, record, event);
    work->session->stream.needs_point |= !event->sorted;
    /* A lone thread buffer's events are all in order, and a live reader shows sorted ones at once.
     */
    event->sorted = work->thread_buffer_count == 1 && ++work->event_count < MOST_SORTED_EVENTS;
    if (!TP_PREFERS_SIZE && is_kept && !event->sorted && event->frame_count == 0 &&
        !schema->has_strings)
        take_repeats(work, head, *record, event);
}

static void drain_thread_buffer(batch *work, tp_thread_buffer *thread_buffer)
{
    tp_session *session = work->session;
    tp_thread_buffer_head *head = &thread_buffer->head;
    tp_nettrace_event event = {.sorted = thread_buffer == work->first_thread_buffer};
    if (head->capture_id != 0)
        use_context(&session->stream, head, &event);
    for (const tp_record *record; (record = tp_thread_buffer_peek(thread_buffer, work->pool)) &&
                                  record->ticks < work->end_ticks;) {
        if (record->schema == TP_RECORD_CONTEXT) {
            take_context(session, head, (const tp_context_record *)record);
            use_context(&session->stream, head, &event);
        } else {
            take_events(work, head, record, &event);
        }
    }
    work->last_ns = TP_MAX(work->last_ns, event.time);
}

/* Drops that no event follows. Loading the count first keeps them behind every earlier record. */
static void report_trailing_drops(tp_session *session, tp_writer *writer)
{
    tp_thread_buffer *thread_buffer = &writer->thread_buffers[session->slot];
    uint64_t dropped = atomic_load_explicit(&thread_buffer->tail.dropped, memory_order_acquire);
    if (dropped > thread_buffer->head.dropped &&
        !tp_thread_buffer_peek(thread_buffer, &tp_pools[session->slot]))
        report_drops(session, &thread_buffer->head, dropped);
}

static void report_other_drops(tp_session *session)
{
    for (tp_writer *writer = tp_writers(); writer; writer = writer->next)
        report_trailing_drops(session, writer);
    uint64_t unregistered_drops = tp_write_take_unregistered_drops(session->slot);
    if (unregistered_drops != 0)
        report_loss(session, NULL, unregistered_drops);
}

static void set_clock(batch *work, tp_instant now)
{
    /* Every batch moves on, so that even a coarse clock gives no two batches the same time. */
    work->end_ticks = TP_MAX(now.ticks, work->start.ticks) + 1;
    if (!TP_OS_HAS_TICKS)
        return;
    tp_session *session = work->session;
    int64_t elapsed_ticks = (int64_t)(now.ticks - work->start.ticks);
    if (elapsed_ticks > 0 && now.ns > work->start.ns)
        session->ns_per_tick = (double)(now.ns - work->start.ns) / (double)elapsed_ticks;
    work->ns_per_tick = session->ns_per_tick;
    if (elapsed_ticks < -CLOCK_RESET_TICKS) {
        /* A suspended machine may restart its counter: take all that waits, at one time. */
        work->end_ticks = UINT64_MAX;
        work->ns_per_tick = 0;
    }
}

static bool is_clock_reset(const batch *work)
{
    return TP_OS_HAS_TICKS && work->end_ticks == UINT64_MAX;
}

/* Chooses the batch's end, then its thread buffers and the one with the earliest event. */
static void plan(batch *work, tp_writer *writers)
{
    unsigned slot = work->session->slot;
    for (tp_writer *writer = writers; writer && !is_clock_reset(work); writer = writer->next) {
        tp_thread_buffer *thread_buffer = &writer->thread_buffers[slot];
        const tp_record *ahead = tp_thread_buffer_peek(thread_buffer, work->pool)
                                     ? tp_thread_buffer_look_ahead(thread_buffer)
                                     : NULL;
        if (ahead && ahead->ticks < work->end_ticks) {
            work->end_ticks = TP_MAX(ahead->ticks, work->start.ticks) + 1;
            work->has_backlog = true;
        }
    }
    uint64_t earliest_ticks = UINT64_MAX;
    for (tp_writer *writer = writers; writer; writer = writer->next) {
        tp_thread_buffer *thread_buffer = &writer->thread_buffers[slot];
        const tp_record *record = tp_thread_buffer_peek(thread_buffer, work->pool);
        thread_buffer->head.in_batch = record && record->ticks < work->end_ticks;
        work->thread_buffer_count += thread_buffer->head.in_batch;
        if (thread_buffer->head.in_batch && record->ticks < earliest_ticks) {
            earliest_ticks = record->ticks;
            work->first_thread_buffer = thread_buffer;
        }
    }
}

static void move_watermark(batch *work, tp_instant now, tp_writer *writers)
{
    tp_session *session = work->session;
    session->watermark =
        (tp_instant){work->end_ticks, TP_MAX(time_of(work, work->end_ticks), work->last_ns + 1)};
    if (!is_clock_reset(work))
        return;
    session->watermark = (tp_instant){now.ticks, TP_MAX(now.ns, session->watermark.ns)};
    for (tp_writer *writer = writers; writer; writer = writer->next)
        writer->thread_buffers[session->slot].head.ticks = 0;
}

static void reclaim_idle_chunks(const batch *work, tp_writer *writers)
{
    unsigned slot = work->session->slot;
    bool any_recalled = false;
    for (tp_writer *writer = writers; writer; writer = writer->next)
        any_recalled |= tp_thread_buffer_recall(&writer->thread_buffers[slot]);
    if (!any_recalled)
        return;
    tp_os_fence_all();
    for (tp_writer *writer = writers; writer; writer = writer->next) {
        if (!tp_writer_is_inside(writer->entries))
            tp_thread_buffer_reclaim(&writer->thread_buffers[slot], work->pool);
    }
}

bool tp_drain_batch(tp_session *session)
{
    tp_stream *stream = &session->stream;
    const tp_buffer *out = &session->spec.output.pending;
    size_t size_before = out->size;
    batch work = {.session = session,
                  .pool = &tp_pools[session->slot],
                  .start = session->watermark,
                  .last_ns = session->watermark.ns};
    /* The clock comes first: whatever was committed before it is then found below. */
    tp_instant now = tp_os_instant();
    tp_writer *writers = tp_writers();
    set_clock(&work, now);
    plan(&work, writers);

    if (work.first_thread_buffer) {
        session->names.may_be_stale = true;
        drain_thread_buffer(&work, work.first_thread_buffer);
    }
    for (tp_writer *writer = writers; writer; writer = writer->next) {
        tp_thread_buffer *thread_buffer = &writer->thread_buffers[session->slot];
        if (thread_buffer->head.in_batch && thread_buffer != work.first_thread_buffer)
            drain_thread_buffer(&work, thread_buffer);
    }
    move_watermark(&work, now, writers);
    report_other_drops(session);
    if (atomic_exchange(&work.pool->starved, false))
        reclaim_idle_chunks(&work, writers);
    if (stream->error)
        return false;

    tp_stream_check(stream, tp_nettrace_writer_flush(stream->encoder));
    stream->bytes_since_point += out->size - size_before;
    bool is_quiet = work.thread_buffer_count == 0;
    if (stream->bytes_since_point >= SEQUENCE_POINT_BYTES || (is_quiet && stream->needs_point))
        tp_stream_sequence_point(stream, session->watermark.ns);
    return work.has_backlog;
}

bool tp_drain_is_complete(tp_session *session)
{
    for (tp_writer *writer = tp_writers(); writer; writer = writer->next) {
        if (tp_thread_buffer_peek(&writer->thread_buffers[session->slot], &tp_pools[session->slot]))
            return false;
    }
    report_other_drops(session);
    tp_stream_sequence_point(&session->stream, session->watermark.ns);
    return true;
}
