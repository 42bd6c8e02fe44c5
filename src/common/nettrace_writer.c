#include "common/nettrace_writer.h"

#include "common/nettrace_records.h"
#include "common/nettrace_tables.h"

#include <errno.h>
#include <stdlib.h>

enum {
    BLOCK_BYTES = 64 << 10,
    /* A row table is started afresh at this size, even without a sequence point. */
    TABLE_BYTES = 16 << 20,
    /* Keeps every block below the 16 MiB that version 6 can express. */
    LARGEST_ITEM_BYTES = 8 << 20,
    MAX_EVENT_HEADER_BYTES = 1 + 8 * TP_VARINT_MAX_BYTES + 2 * TP_NETTRACE_GUID_BYTES,
    MAX_FRAMING_BYTES = 64,
    /* TraceEvent removes a thread by its OS id instead of its index, so the two must never meet. */
    FIRST_THREAD_INDEX = 1 << 22 | 1,
};

/* The previous event of the open block, against which the next header is compressed. */
typedef struct {
    uint64_t time;
    uint64_t thread;
    uint64_t capture_thread;
    uint32_t metadata_id;
    uint32_t sequence;
    uint32_t processor;
    uint32_t stack_id;
    uint32_t labels_id;
    size_t payload_bytes;
    uint8_t activity_id[TP_NETTRACE_GUID_BYTES];
    uint8_t related_activity_id[TP_NETTRACE_GUID_BYTES];
} event_header;

/* The open block ends with a bare event of this thread, and nothing has happened to either since.
 */
typedef struct {
    thread_state *thread;
    uint32_t process_id; /* as that event gave it */
} event_run;

struct tp_nettrace_writer {
    tp_buffer *out;
    uint64_t file_bytes;
    uint32_t version;
    uint32_t pointer_size;
    uint32_t process_id;
    size_t max_payload_bytes;
    bool failed;
    uint32_t last_metadata_id;

    tp_buffer events;
    event_header previous;
    event_run run;
    uint64_t block_first_time;
    uint64_t block_last_time;
    uint64_t last_time;

    row_table stacks;
    row_table labels;
    tp_buffer scratch;

    /* Version 4 keeps ended threads: TraceEvent takes a restarted sequence for a huge loss. */
    thread_table threads;
    thread_state *recent_thread;
    uint64_t next_thread_index;
};

static int status(const tp_nettrace_writer *writer)
{
    return writer->failed ? -ENOMEM : 0;
}

/* Writes the scratch buffer and then `rest` as one block, or nothing at all. */
static void put_block(tp_nettrace_writer *writer, enum tp_nettrace_block kind, const uint8_t *rest,
                      size_t rest_bytes)
{
    tp_buffer *out = writer->out;
    size_t size = writer->scratch.size + rest_bytes;
    if (writer->failed || writer->scratch.failed ||
        !tp_buffer_reserve(out, size + MAX_FRAMING_BYTES)) {
        writer->failed = true;
        writer->run.thread = NULL;
        return;
    }
    size_t start = out->size;
    if (!tp_nettrace_is_v6(writer->version))
        tp_nettrace_encode_object_start(out, kind, writer->file_bytes, size);
    else
        tp_buffer_u32(out, (uint32_t)kind << TP_NETTRACE_BLOCK_KIND_SHIFT | (uint32_t)size);
    tp_buffer_put(out, writer->scratch.bytes, writer->scratch.size);
    tp_buffer_put(out, rest, rest_bytes);
    if (!tp_nettrace_is_v6(writer->version))
        tp_buffer_u8(out, TP_NETTRACE_TAG_END);
    writer->file_bytes += out->size - start;
}

static tp_buffer *empty_scratch(tp_nettrace_writer *writer)
{
    tp_buffer_clear(&writer->scratch);
    return &writer->scratch;
}

static void put_new_rows(tp_nettrace_writer *writer, row_table *table)
{
    if (table->written_id == table->last_id)
        return;
    tp_buffer *head = empty_scratch(writer);
    tp_buffer_u32(head, table->written_id + 1);
    tp_buffer_u32(head, table->last_id - table->written_id);
    put_block(writer, table->kind, table->rows.bytes + table->written_bytes,
              table->rows.size - table->written_bytes);
    table->written_id = table->last_id;
    table->written_bytes = table->rows.size;
}

static uint32_t intern_row(tp_nettrace_writer *writer, row_table *table, size_t start)
{
    uint32_t id = row_id(table, start);
    writer->failed |= id == 0;
    size_t size = table->rows.size;
    if (size - table->written_bytes >= BLOCK_BYTES || size >= TABLE_BYTES)
        put_new_rows(writer, table);
    if (size >= TABLE_BYTES)
        forget_rows(table);
    return id;
}

static uint32_t intern_stack(tp_nettrace_writer *writer, const uint64_t *frames, size_t count)
{
    tp_buffer *rows = &writer->stacks.rows;
    size_t start = rows->size;
    count = TP_MIN(count, (size_t)TP_NETTRACE_MAX_STACK_FRAMES);
    tp_buffer_u32(rows, (uint32_t)(count * writer->pointer_size));
    if (writer->pointer_size == sizeof *frames)
        tp_buffer_put(rows, frames, count * sizeof *frames);
    else
        for (size_t i = 0; i < count; i++)
            tp_buffer_u32(rows, (uint32_t)frames[i]);
    return intern_row(writer, &writer->stacks, start);
}

static int intern_labels(tp_nettrace_writer *writer, const tp_nettrace_event *event, uint32_t *id)
{
    tp_buffer *rows = &writer->labels.rows;
    size_t start = rows->size;
    tp_nettrace_encode_labels(rows, event);
    if (rows->size - start > LARGEST_ITEM_BYTES) {
        rows->size = start;
        return -E2BIG;
    }
    *id = intern_row(writer, &writer->labels, start);
    return 0;
}

static uint32_t process_of(const tp_nettrace_writer *writer, uint32_t process_id)
{
    return !tp_nettrace_is_v6(writer->version) || process_id == 0 ? writer->process_id : process_id;
}

/* Finds or declares a thread. The pointer lasts until the next call; NULL without memory. */
static thread_state *need_thread(tp_nettrace_writer *writer, uint32_t process_id, uint64_t id,
                                 const char *name)
{
    writer->run.thread = NULL;
    thread_state added = {.id = id, .index = id, .process_id = process_of(writer, process_id)};
    thread_state *known = look_up_thread(&writer->threads, added.process_id, id, &added.key);
    if (known)
        return known;
    if (tp_nettrace_is_v6(writer->version)) {
        added.index = writer->next_thread_index++;
        tp_nettrace_encode_thread(empty_scratch(writer), added.index, added.process_id, id, name);
        put_block(writer, TP_NETTRACE_BLOCK_THREADS, NULL, 0);
    }
    writer->recent_thread = NULL;
    thread_state *thread = add_thread(&writer->threads, &added);
    writer->failed |= !thread;
    return thread;
}

static void settle_loss(thread_state *thread)
{
    thread->sequence += thread->lost;
    thread->lost = 0;
}

int tp_nettrace_writer_flush(tp_nettrace_writer *writer)
{
    if (writer->events.size == 0)
        return status(writer);
    writer->run.thread = NULL;
    put_new_rows(writer, &writer->stacks);
    if (tp_nettrace_is_v6(writer->version))
        put_new_rows(writer, &writer->labels);
    tp_nettrace_encode_events_header(empty_scratch(writer), writer->block_first_time,
                                     writer->block_last_time);
    put_block(writer, TP_NETTRACE_BLOCK_EVENTS, writer->events.bytes, writer->events.size);
    writer->last_time = TP_MAX(writer->last_time, writer->block_last_time);
    writer->events.size = 0;
    writer->previous = (event_header){0};
    writer->block_first_time = UINT64_MAX;
    writer->block_last_time = 0;
    return status(writer);
}

static bool update_guid(uint8_t **at, uint8_t *previous, const uint8_t *guid)
{
    static const uint8_t none[TP_NETTRACE_GUID_BYTES];
    if (!guid)
        guid = none;
    if (memcmp(previous, guid, sizeof none) == 0)
        return false;
    memcpy(previous, guid, sizeof none);
    memcpy(*at, guid, sizeof none);
    *at += sizeof none;
    return true;
}

/* What an event refers to, as the file numbers it. */
typedef struct {
    uint64_t thread;
    uint32_t stack_id;
    uint32_t labels_id;
    bool sorted;
} event_references;

static uint8_t *encode_event_header(tp_nettrace_writer *writer, uint8_t *at,
                                    const tp_nettrace_event *event, const thread_state *capture,
                                    event_references refers)
{
    event_header *previous = &writer->previous;
    uint8_t *flags_at = at++;
    unsigned flags = refers.sorted ? TP_NETTRACE_IS_SORTED : 0;
    if (event->metadata_id != previous->metadata_id) {
        flags |= TP_NETTRACE_HAS_METADATA_ID;
        at = tp_varint_encode(at, previous->metadata_id = event->metadata_id);
    }
    uint32_t gap = capture->sequence - previous->sequence - 1;
    previous->sequence = capture->sequence;
    if (gap || capture->index != previous->capture_thread ||
        event->processor != previous->processor) {
        flags |= TP_NETTRACE_HAS_CAPTURE;
        at = tp_varint_encode(at, gap);
        at = tp_varint_encode(at, previous->capture_thread = capture->index);
        at = tp_varint_encode(at, previous->processor = event->processor);
    }
    if (refers.thread != previous->thread) {
        flags |= TP_NETTRACE_HAS_THREAD;
        at = tp_varint_encode(at, previous->thread = refers.thread);
    }
    if (refers.stack_id != previous->stack_id) {
        flags |= TP_NETTRACE_HAS_STACK_ID;
        at = tp_varint_encode(at, previous->stack_id = refers.stack_id);
    }
    at = tp_varint_encode(at, event->time - previous->time);
    previous->time = event->time;
    if (!tp_nettrace_is_v6(writer->version)) {
        if (update_guid(&at, previous->activity_id, event->activity_id))
            flags |= TP_NETTRACE_HAS_ACTIVITY_ID;
        if (update_guid(&at, previous->related_activity_id, event->related_activity_id))
            flags |= TP_NETTRACE_HAS_RELATED_ACTIVITY_ID;
    } else if (refers.labels_id != previous->labels_id) {
        flags |= TP_NETTRACE_HAS_LABELS_ID;
        at = tp_varint_encode(at, previous->labels_id = refers.labels_id);
    }
    if (event->payload_bytes != previous->payload_bytes) {
        flags |= TP_NETTRACE_HAS_PAYLOAD_SIZE;
        at = tp_varint_encode(at, previous->payload_bytes = event->payload_bytes);
    }
    *flags_at = (uint8_t)flags;
    return at;
}

/* Most payloads are a few words, for which a call of memcpy costs more than the rest of an event.
 */
static void copy_payload(uint8_t *to, const uint8_t *from, size_t size)
{
    const size_t word = sizeof(uint64_t);
    if (!TP_PREFERS_SIZE && size >= word && size <= 2 * word) {
        memcpy(to, from, word);
        memcpy(to + size - word, from + size - word, word);
    } else if (size > 0) {
        memcpy(to, from, size);
    }
}

static void append_event(tp_nettrace_writer *writer, const tp_nettrace_event *event,
                         thread_state *capture, event_references refers)
{
    /* TraceEvent lets a sorted event overtake a queued one of the same time, and notices a change
     * of capture thread only at a sorted event or a new block. */
    refers.sorted = event->sorted && event->time >= capture->queued_until;
    if (!refers.sorted) {
        capture->queued_until = event->time + 1;
        if (capture->index != writer->previous.capture_thread)
            (void)tp_nettrace_writer_flush(writer);
    }
    tp_buffer *events = &writer->events;
    if (!tp_buffer_reserve(events, MAX_EVENT_HEADER_BYTES + event->payload_bytes)) {
        writer->failed = true;
        return;
    }
    /* It also overlooks a gap before a thread's first event, so that one is shown after it. */
    if (capture->lost && capture->sequence)
        settle_loss(capture);
    capture->sequence++;
    uint8_t *at = encode_event_header(writer, events->bytes + events->size, event, capture, refers);
    copy_payload(at, event->payload, event->payload_bytes);
    events->size = (size_t)(at - events->bytes) + event->payload_bytes;
    writer->block_first_time = TP_MIN(writer->block_first_time, event->time);
    writer->block_last_time = TP_MAX(writer->block_last_time, event->time);
    if (events->size >= BLOCK_BYTES)
        (void)tp_nettrace_writer_flush(writer);
}

static bool is_bare(const tp_nettrace_event *event)
{
    return event->thread == event->capture_thread && event->frame_count == 0 && !event->sorted &&
           !event->activity_id && !event->related_activity_id && event->label_count == 0;
}

/* Not inlined, so that the short path below saves no registers. */
__attribute__((noinline)) static int write_any_event(tp_nettrace_writer *writer,
                                                     const tp_nettrace_event *event)
{
    writer->run.thread = NULL;
    if (event->payload_bytes > writer->max_payload_bytes)
        return -E2BIG;
    event_references refers = {.thread = event->thread};
    if (tp_nettrace_is_v6(writer->version)) {
        if ((event->activity_id || event->related_activity_id || event->label_count) &&
            intern_labels(writer, event, &refers.labels_id) != 0)
            return -E2BIG;
        if (event->thread != event->capture_thread) {
            const thread_state *thread =
                need_thread(writer, event->process_id, event->thread, NULL);
            refers.thread = thread ? thread->index : 0;
        }
    }
    if (event->frame_count > 0)
        refers.stack_id = intern_stack(writer, event->frames, event->frame_count);

    thread_state *capture = writer->recent_thread;
    if (!capture || capture->id != event->capture_thread ||
        capture->process_id != process_of(writer, event->process_id))
        capture = writer->recent_thread =
            need_thread(writer, event->process_id, event->capture_thread, NULL);
    if (!capture || writer->failed)
        return -ENOMEM;
    if (event->thread == event->capture_thread)
        refers.thread = capture->index;
    append_event(writer, event, capture, refers);
    if (!TP_PREFERS_SIZE && is_bare(event) && writer->events.size > 0 && capture->lost == 0 &&
        !writer->failed)
        writer->run = (event_run){capture, event->process_id};
    return status(writer);
}

/* In a flood, an event differs from the one before only in its time and a payload of a few words.
 */
int tp_nettrace_write_event(tp_nettrace_writer *writer, const tp_nettrace_event *event)
{
    thread_state *capture = writer->run.thread;
    event_header *previous = &writer->previous;
    tp_buffer *events = &writer->events;
    uint64_t time = event->time;
    size_t size = event->payload_bytes;
    size_t end = events->size + MAX_EVENT_HEADER_BYTES + size;
    if (TP_PREFERS_SIZE || !capture || capture->id != event->thread || !is_bare(event) ||
        writer->run.process_id != event->process_id || previous->processor != event->processor ||
        previous->metadata_id != event->metadata_id || previous->payload_bytes != size ||
        time < previous->time || end > TP_MIN(events->capacity, (size_t)BLOCK_BYTES))
        return write_any_event(writer, event);

    uint64_t delay = time - previous->time;
    previous->time = time;
    previous->sequence = ++capture->sequence;
    capture->queued_until = time + 1;
    writer->block_last_time = TP_MAX(writer->block_last_time, time);
    uint8_t *start = events->bytes + events->size;
    *start = 0; /* flags */
    uint8_t *at = tp_varint_encode(start + 1, delay);
    events->size += (size_t)(at - start) + size;
    copy_payload(at, event->payload, size);
    return 0;
}

int tp_nettrace_write_metadata(tp_nettrace_writer *writer, const tp_nettrace_metadata *metadata)
{
    uint32_t id = writer->last_metadata_id + 1;
    int refusal = tp_nettrace_encode_metadata(empty_scratch(writer), writer->version, id, metadata);
    if (refusal)
        return refusal;
    put_block(writer, TP_NETTRACE_BLOCK_METADATA, NULL, 0);
    writer->last_metadata_id = id;
    return writer->failed ? -ENOMEM : (int)id;
}

int tp_nettrace_write_loss(tp_nettrace_writer *writer, uint32_t process_id, uint64_t thread,
                           uint32_t count)
{
    thread_state *state = need_thread(writer, process_id, thread, NULL);
    if (state) /* readers take a gap of 2^31 or more for a step backwards */
        state->lost = (uint32_t)TP_MIN((uint64_t)state->lost + count, (uint64_t)INT32_MAX);
    return status(writer);
}

int tp_nettrace_write_thread(tp_nettrace_writer *writer, uint32_t process_id, uint64_t thread,
                             const char *name)
{
    if (tp_nettrace_is_v6(writer->version))
        (void)need_thread(writer, process_id, thread, name);
    return status(writer);
}

int tp_nettrace_write_thread_end(tp_nettrace_writer *writer, uint32_t process_id, uint64_t thread)
{
    uint64_t key;
    thread_state *state =
        look_up_thread(&writer->threads, process_of(writer, process_id), thread, &key);
    if (!tp_nettrace_is_v6(writer->version) || !state || tp_nettrace_writer_flush(writer) != 0)
        return status(writer);
    settle_loss(state);
    tp_buffer *row = empty_scratch(writer);
    tp_buffer_varint(row, state->index);
    tp_buffer_varint(row, state->sequence);
    put_block(writer, TP_NETTRACE_BLOCK_REMOVE_THREADS, NULL, 0);
    remove_thread(&writer->threads, state);
    writer->recent_thread = NULL;
    return status(writer);
}

static void put_sequence_number(const tp_nettrace_writer *writer, tp_buffer *out,
                                const thread_state *thread)
{
    if (!tp_nettrace_is_v6(writer->version)) {
        tp_buffer_u64(out, thread->index);
        tp_buffer_u32(out, thread->sequence);
    } else {
        tp_buffer_varint(out, thread->index);
        tp_buffer_varint(out, thread->sequence);
    }
}

/* Lists only the threads with a loss to show; for the others readers know the number already. */
static void put_sequence_numbers(tp_nettrace_writer *writer, tp_buffer *out)
{
    size_t count_at = out->size;
    uint32_t listed = 0;
    tp_buffer_u32(out, listed);
    for (size_t i = 0; i < thread_count(&writer->threads) && out->size < LARGEST_ITEM_BYTES; i++) {
        thread_state *thread = first_thread(&writer->threads) + i;
        if (thread->lost == 0)
            continue;
        /* In version 4 TraceEvent counts from a thread's first number above 0. Listing the first
         * loss by itself lets it count all the others. */
        if (thread->sequence == 0 && !tp_nettrace_is_v6(writer->version)) {
            thread->sequence++;
            thread->lost--;
            put_sequence_number(writer, out, thread);
            listed++;
        }
        settle_loss(thread);
        put_sequence_number(writer, out, thread);
        listed++;
    }
    if (!out->failed)
        tp_buffer_patch(out, count_at, &listed, sizeof listed);
}

int tp_nettrace_write_sequence_point(tp_nettrace_writer *writer, uint64_t time)
{
    (void)tp_nettrace_writer_flush(writer);
    tp_buffer *point = empty_scratch(writer);
    tp_buffer_u64(point, time);
    if (tp_nettrace_is_v6(writer->version))
        tp_buffer_u32(point, 0); /* flags: threads and metadata stay */
    put_sequence_numbers(writer, point);
    put_block(writer, TP_NETTRACE_BLOCK_SEQUENCE_POINT, NULL, 0);
    writer->last_time = TP_MAX(writer->last_time, time);

    restart_rows(&writer->stacks);
    if (tp_nettrace_is_v6(writer->version))
        restart_rows(&writer->labels);
    return status(writer);
}

int tp_nettrace_write_end(tp_nettrace_writer *writer)
{
    uint64_t time = TP_MAX(writer->last_time, writer->block_last_time);
    if (tp_nettrace_write_sequence_point(writer, time) != 0)
        return -ENOMEM;
    size_t size;
    const uint8_t *terminator = tp_nettrace_terminator(writer->version, &size);
    tp_buffer_put(writer->out, terminator, size);
    writer->failed = writer->out->failed;
    return status(writer);
}

static void put_file_header(tp_nettrace_writer *writer, const tp_nettrace_header *header)
{
    tp_buffer *out = writer->out;
    size_t start = out->size;
    tp_nettrace_encode_magic(out, header->version);
    writer->file_bytes = out->size - start;
    tp_nettrace_encode_header(empty_scratch(writer), header);
    put_block(writer, TP_NETTRACE_BLOCK_TRACE, NULL, 0);
    if (writer->failed)
        out->size = start;
}

tp_nettrace_writer *tp_nettrace_writer_new(const tp_nettrace_header *header, tp_buffer *out)
{
    tp_nettrace_writer *writer = calloc(1, sizeof *writer);
    if (!writer)
        return NULL;
    writer->out = out;
    writer->version = header->version;
    writer->pointer_size = header->pointer_size;
    writer->process_id = header->process_id;
    writer->max_payload_bytes =
        header->long_payloads ? LARGEST_ITEM_BYTES : (size_t)TP_NETTRACE_MAX_PAYLOAD_BYTES;
    writer->block_first_time = UINT64_MAX;
    writer->last_time = header->start_ticks;
    writer->stacks.kind = TP_NETTRACE_BLOCK_STACKS;
    writer->labels.kind = TP_NETTRACE_BLOCK_LABELS;
    writer->next_thread_index = FIRST_THREAD_INDEX;
    put_file_header(writer, header);
    if (writer->failed) {
        tp_nettrace_writer_free(writer);
        return NULL;
    }
    return writer;
}

void tp_nettrace_writer_free(tp_nettrace_writer *writer)
{
    if (!writer)
        return;
    tp_buffer_free(&writer->events);
    tp_buffer_free(&writer->stacks.rows);
    tp_map_free(&writer->stacks.by_hash);
    tp_buffer_free(&writer->labels.rows);
    tp_map_free(&writer->labels.by_hash);
    tp_buffer_free(&writer->scratch);
    tp_buffer_free(&writer->threads.states);
    tp_map_free(&writer->threads.by_key);
    free(writer);
}
