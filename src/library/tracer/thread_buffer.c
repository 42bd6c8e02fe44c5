#include "library/tracer/thread_buffer.h"

#include "library/os/os.h"
#include "library/tracer/payload.h"

size_t tp_thread_buffer_room(tp_thread_buffer_tail *tail)
{
    tp_thread_buffer_state state = tail->state;
    if (state == TP_THREAD_BUFFER_RECALLED &&
        atomic_compare_exchange_strong(&tail->state, &state, TP_THREAD_BUFFER_OPEN))
        state = TP_THREAD_BUFFER_OPEN;
    if (state == TP_THREAD_BUFFER_OPEN)
        return (size_t)(tail->limit - tail->cursor);
    tail->chunk = NULL;
    tail->next_pages = 0;
    return 0;
}

static tp_chunk *take_chunk(tp_thread_buffer_tail *tail, tp_pool *pool, uint32_t needed_pages)
{
    unsigned releases = pool->releases;
    if (releases == tail->starved_at && needed_pages >= tail->starved_pages)
        return NULL;
    /* Chunks double, so that a quiet thread holds one page and a busy one seldom comes here. */
    uint32_t pages = TP_MAX(tail->next_pages, needed_pages);
    tp_chunk *chunk = tp_pool_take(pool, pages);
    if (!chunk && pages > needed_pages)
        chunk = tp_pool_take(pool, needed_pages);
    if (chunk) {
        tail->next_pages = TP_MIN(2 * chunk->pages, pool->largest_chunk_pages);
    } else {
        tail->starved_at = releases;
        tail->starved_pages = needed_pages;
    }
    return chunk;
}

bool tp_thread_buffer_extend(tp_thread_buffer_tail *tail, tp_pool *pool, size_t bytes)
{
    size_t chunk_bytes = sizeof(tp_chunk) + bytes + TP_PAYLOAD_SLACK_BYTES;
    tp_chunk *chunk = take_chunk(
        tail, pool, (uint32_t)((chunk_bytes + TP_POOL_PAGE_BYTES - 1) / TP_POOL_PAGE_BYTES));
    if (!chunk) {
        if (!atomic_load_explicit(&pool->starved, memory_order_relaxed)) {
            pool->starved = true;
            tp_os_wake();
        }
        return false;
    }
    if (tail->chunk) {
        atomic_store_explicit(&tail->chunk->next, chunk, memory_order_release);
    } else {
        tail->state = TP_THREAD_BUFFER_OPEN;
        atomic_store_explicit(&tail->first, chunk, memory_order_release);
    }
    tail->chunk = chunk;
    tail->cursor = tp_chunk_start(chunk);
    tail->limit =
        (uint8_t *)chunk + (size_t)chunk->pages * TP_POOL_PAGE_BYTES - TP_PAYLOAD_SLACK_BYTES;
    return true;
}

void tp_thread_buffer_count_drop(tp_thread_buffer_tail *tail)
{
    uint64_t dropped = atomic_load_explicit(&tail->dropped, memory_order_relaxed);
    atomic_store_explicit(&tail->dropped, dropped + 1, memory_order_release);
    tail->context_version = 0;
}

static void move_head(tp_thread_buffer_head *head, tp_chunk *chunk)
{
    head->chunk = chunk;
    head->cursor = head->end = chunk ? tp_chunk_start(chunk) : NULL;
}

const tp_record *tp_thread_buffer_refill(tp_thread_buffer *thread_buffer, tp_pool *pool)
{
    tp_thread_buffer_head *head = &thread_buffer->head;
    if (!head->chunk && atomic_load_explicit(&thread_buffer->tail.first, memory_order_relaxed))
        move_head(head, atomic_exchange(&thread_buffer->tail.first, NULL));
    while (head->chunk) {
        tp_chunk *next = atomic_load_explicit(&head->chunk->next, memory_order_acquire);
        head->end = atomic_load_explicit(&head->chunk->committed, memory_order_acquire);
        if (head->cursor != head->end)
            return (const tp_record *)(const void *)head->cursor;
        if (!next)
            break;
        tp_pool_release(pool, head->chunk);
        move_head(head, next);
    }
    return NULL;
}

const tp_record *tp_thread_buffer_look_ahead(const tp_thread_buffer *thread_buffer)
{
    tp_chunk *chunk = thread_buffer->head.chunk;
    for (int step = 0; step < 2 && chunk; step++)
        chunk = atomic_load_explicit(&chunk->next, memory_order_acquire);
    if (!chunk ||
        atomic_load_explicit(&chunk->committed, memory_order_acquire) == tp_chunk_start(chunk))
        return NULL;
    return (const tp_record *)(const void *)tp_chunk_start(chunk);
}

bool tp_thread_buffer_recall(tp_thread_buffer *thread_buffer)
{
    if (!thread_buffer->head.chunk || thread_buffer->head.cursor != thread_buffer->head.end)
        return false;
    thread_buffer->tail.state = TP_THREAD_BUFFER_RECALLED;
    return true;
}

void tp_thread_buffer_reclaim(tp_thread_buffer *thread_buffer, tp_pool *pool)
{
    /* A writer that has entered since the fence has seen the recall, and races for the state. */
    tp_thread_buffer_state recalled = TP_THREAD_BUFFER_RECALLED;
    if (tp_thread_buffer_peek(thread_buffer, pool) ||
        !atomic_compare_exchange_strong(&thread_buffer->tail.state, &recalled,
                                        TP_THREAD_BUFFER_EMPTY))
        return;
    tp_pool_release(pool, thread_buffer->head.chunk);
    move_head(&thread_buffer->head, NULL);
}
