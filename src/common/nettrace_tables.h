/* What the encoder remembers of stacks, label lists and threads. For common/nettrace_writer.c
 * alone, which consults them for each event. */
#pragma once

#include "common/buffer.h"
#include "common/map.h"
#include "common/nettrace.h"

/* Stacks or label lists: interned, numbered from 1, and forgotten at each sequence point. */
typedef struct {
    enum tp_nettrace_block kind;
    tp_buffer rows;
    tp_map by_hash; /* to a row's offset above its id */
    uint32_t last_id;
    uint32_t written_id;
    size_t written_bytes;
} row_table;

typedef struct {
    uint64_t id;
    uint64_t index;        /* what event headers call it: in version 4, its id */
    uint64_t key;          /* in its table's by_key */
    uint64_t queued_until; /* one past the time of its last event that was not sorted */
    uint32_t process_id;
    uint32_t sequence;
    uint32_t lost; /* not yet shown by a gap or a sequence point */
} thread_state;

typedef struct {
    tp_buffer states; /* of thread_state */
    tp_map by_key;    /* to a position + 1 */
} thread_table;

/* Drops rows that have all been written. Their ids stay taken. */
static inline void forget_rows(row_table *table)
{
    tp_map_clear(&table->by_hash);
    table->rows.size = table->written_bytes = 0;
}

static inline void restart_rows(row_table *table)
{
    forget_rows(table);
    table->last_id = table->written_id = 0;
}

static inline uint64_t hash_row(const uint8_t *bytes, size_t size)
{
    /* A short multiply-and-rotate chain: the map mixes the result, and matches are compared. */
    const uint64_t odd = 0x9E3779B97F4A7C15U;
    uint64_t hash = size;
    uint64_t word = 0;
    for (; size >= sizeof word; bytes += sizeof word, size -= sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = (hash << 5 | hash >> 59) + (word ^ word >> 29) * odd;
    }
    for (; size > 0; size--)
        hash = hash * odd + *bytes++;
    return hash;
}

/* The id of the row just appended at `start`, which is taken back if the table has it already.
 * 0 without memory. */
static inline uint32_t row_id(row_table *table, size_t start)
{
    tp_buffer *rows = &table->rows;
    size_t size = rows->size - start;
    uint64_t *known =
        rows->failed ? NULL : tp_map_insert(&table->by_hash, hash_row(rows->bytes + start, size));
    if (!known)
        return 0;
    /* A row says where it ends, so one that begins with these bytes is this row. */
    if (*known && memcmp(rows->bytes + (*known >> 32), rows->bytes + start, size) == 0)
        rows->size = start;
    else
        *known = (uint64_t)start << 32 | ++table->last_id;
    return (uint32_t)*known;
}

static inline thread_state *first_thread(const thread_table *table)
{
    return (thread_state *)(void *)table->states.bytes;
}

static inline size_t thread_count(const thread_table *table)
{
    return table->states.size / sizeof(thread_state);
}

/* A page has few threads, so with TP_PREFERS_SIZE this takes the place of `by_key`. */
static inline thread_state *scan_threads(const thread_table *table, uint32_t process_id,
                                         uint64_t id)
{
    for (size_t at = 0; at < thread_count(table); at++) {
        thread_state *thread = first_thread(table) + at;
        if (thread->id == id && thread->process_id == process_id)
            return thread;
    }
    return NULL;
}

/* The thread's state, or NULL with `*key` set to a free key for it. */
static inline thread_state *look_up_thread(const thread_table *table, uint32_t process_id,
                                           uint64_t id, uint64_t *key)
{
    if (TP_PREFERS_SIZE)
        return scan_threads(table, process_id, id);
    for (*key = tp_hash_mix(tp_hash_mix(0, process_id), id);; ++*key) {
        uint64_t position = tp_map_get(&table->by_key, *key);
        if (position == 0)
            return NULL;
        thread_state *thread = first_thread(table) + position - 1;
        if (thread->id == id && thread->process_id == process_id)
            return thread;
    }
}

/* This and the next may move any thread's state. NULL without memory. */
static inline thread_state *add_thread(thread_table *table, const thread_state *thread)
{
    size_t at = thread_count(table);
    if (!tp_buffer_reserve(&table->states, sizeof *thread))
        return NULL;
    if (!TP_PREFERS_SIZE) {
        uint64_t *position = tp_map_insert(&table->by_key, thread->key);
        if (!position)
            return NULL;
        *position = at + 1;
    }
    tp_buffer_put(&table->states, thread, sizeof *thread);
    return first_thread(table) + at;
}

static inline void remove_thread(thread_table *table, thread_state *thread)
{
    thread_state *last = first_thread(table) + thread_count(table) - 1;
    if (!TP_PREFERS_SIZE) {
        *tp_map_find(&table->by_key, last->key) = (size_t)(thread - first_thread(table)) + 1;
        tp_map_remove(&table->by_key, thread->key);
    }
    *thread = *last;
    table->states.size -= sizeof *thread;
}
