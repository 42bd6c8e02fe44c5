/* A thread buffer carries one writer's records to one session, through a chain of chunks. The
 * writer owns its tail and the drainer its head. */
#pragma once

#include <tracepipe/events.h>

#include "library/tracer/pool.h"

enum {
    TP_RECORD_ALIGNMENT = 8,
    TP_RECORD_CONTEXT = 0,       /* the schema index of a tp_context_record */
    TP_RECORD_FRAMES_SHIFT = 24, /* of `sizes` */
    TP_RECORD_PAYLOAD_MASK = (1 << TP_RECORD_FRAMES_SHIFT) - 1
};

/* An event: this header, its frames, its packed payload, and padding. */
typedef struct tp_record {
    uint64_t ticks;
    uint32_t schema;
    uint32_t sizes; /* the count of frames above the payload's bytes */
} tp_record;

/* What rarely changes from one event to the next. */
typedef struct tp_context {
    uint64_t thread;
    tp_activity activity;
    tp_activity related;
} tp_context;

/* Precedes the first event after a change of context or a drop, and is committed with it. */
typedef struct tp_context_record {
    tp_record header;
    uint64_t dropped; /* the thread buffer's total so far */
    tp_context context;
} tp_context_record;

_Static_assert(sizeof(tp_record) == 16 && sizeof(tp_context_record) % TP_RECORD_ALIGNMENT == 0,
               "records are small and aligned");

/* The drainer may take back the chunk of an idle writer, so that threads can outnumber chunks. */
typedef enum tp_thread_buffer_state {
    TP_THREAD_BUFFER_EMPTY,    /* the writer has no chunk */
    TP_THREAD_BUFFER_OPEN,     /* it has one */
    TP_THREAD_BUFFER_RECALLED, /* it has one, which goes to whichever side next changes the state */
} tp_thread_buffer_state;

typedef struct tp_thread_buffer_tail {
    uint8_t *cursor;
    uint8_t *limit;
    tp_chunk *chunk;
    uint32_t context_version; /* of the last context record; 0 calls for a new one */
    _Atomic tp_thread_buffer_state state;
    _Atomic uint64_t dropped; /* stored with release, after the records that came before */
    tp_chunk *_Atomic
        first; /* the chunk that an empty thread buffer began with, until the drainer sees it */
    uint32_t next_pages;
    uint32_t starved_at; /* the pool's `releases` when a search for `starved_pages` failed */
    uint32_t starved_pages;
} tp_thread_buffer_tail;

typedef struct tp_thread_buffer_head {
    tp_chunk *chunk;
    const uint8_t *cursor;
    const uint8_t *end;  /* of what is known to be committed */
    uint64_t capture_id; /* in the trace; 0 until the thread buffer's first record */
    uint64_t dropped;    /* how many drops the trace has been told of */
    uint64_t ticks;      /* of the last event */
    tp_context context;
    unsigned entries_at_stop;
    bool in_batch;
    bool has_events;
} tp_thread_buffer_head;

/* All zeros is a thread buffer that has not been used. */
typedef struct tp_thread_buffer {
    _Alignas(TP_OS_CACHE_LINE_BYTES) tp_thread_buffer_tail tail;
    _Alignas(TP_OS_CACHE_LINE_BYTES) tp_thread_buffer_head head;
} tp_thread_buffer;

static inline size_t tp_record_bytes(size_t frame_count, size_t payload_bytes)
{
    size_t padded = (payload_bytes + TP_RECORD_ALIGNMENT - 1) & ~(size_t)(TP_RECORD_ALIGNMENT - 1);
    return sizeof(tp_record) + frame_count * sizeof(uint64_t) + padded;
}

/* For the writer, between entering and leaving. */

/* Sequentially consistent, as the partner of tp_thread_buffer_recall(). */
static inline bool tp_thread_buffer_is_open(const tp_thread_buffer_tail *tail)
{
    return tail->state == TP_THREAD_BUFFER_OPEN;
}

static inline void tp_thread_buffer_commit(tp_thread_buffer_tail *tail, uint8_t *end)
{
    tail->cursor = end;
    atomic_store_explicit(&tail->chunk->committed, end, memory_order_release);
}

/* The bytes that are free at the cursor. */
size_t tp_thread_buffer_room(tp_thread_buffer_tail *tail);
/* Moves to a chunk with at least `bytes` free. */
bool tp_thread_buffer_extend(tp_thread_buffer_tail *tail, tp_pool *pool, size_t bytes);
void tp_thread_buffer_count_drop(tp_thread_buffer_tail *tail);

/* For the drainer. */

const tp_record *tp_thread_buffer_refill(tp_thread_buffer *thread_buffer, tp_pool *pool);

/* The oldest record, or NULL. Add its size to `head.cursor` to pass it. */
static inline const tp_record *tp_thread_buffer_peek(tp_thread_buffer *thread_buffer, tp_pool *pool)
{
    if (thread_buffer->head.cursor != thread_buffer->head.end)
        return (const tp_record *)(const void *)thread_buffer->head.cursor;
    return tp_thread_buffer_refill(thread_buffer, pool);
}

/* The first record of the chunk after next, which bounds a batch; or NULL. */
const tp_record *tp_thread_buffer_look_ahead(const tp_thread_buffer *thread_buffer);
/* Asks for the chunk back. After a fence, tp_thread_buffer_reclaim() may follow if the writer is
 * outside. */
bool tp_thread_buffer_recall(tp_thread_buffer *thread_buffer);
void tp_thread_buffer_reclaim(tp_thread_buffer *thread_buffer, tp_pool *pool);
