#include "tracer/lane.h"

#include "os/os.h"
#include "tracer/payload.h"

size_t tp_lane_room(tp_lane_tail *tail)
{
    tp_lane_state state = tail->state;
    if (state == TP_LANE_RECALLED &&
        atomic_compare_exchange_strong(&tail->state, &state, TP_LANE_OPEN))
        state = TP_LANE_OPEN;
    if (state == TP_LANE_OPEN)
        return (size_t)(tail->limit - tail->cursor);
    tail->chunk = NULL;
    tail->next_pages = 0;
    return 0;
}

static tp_chunk *take_chunk(tp_lane_tail *tail, tp_pool *pool, uint32_t needed_pages)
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

bool tp_lane_extend(tp_lane_tail *tail, tp_pool *pool, size_t bytes)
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
        tail->state = TP_LANE_OPEN;
        atomic_store_explicit(&tail->first, chunk, memory_order_release);
    }
    tail->chunk = chunk;
    tail->cursor = tp_chunk_start(chunk);
    tail->limit =
        (uint8_t *)chunk + (size_t)chunk->pages * TP_POOL_PAGE_BYTES - TP_PAYLOAD_SLACK_BYTES;
    return true;
}

void tp_lane_count_drop(tp_lane_tail *tail)
{
    uint64_t dropped = atomic_load_explicit(&tail->dropped, memory_order_relaxed);
    atomic_store_explicit(&tail->dropped, dropped + 1, memory_order_release);
    tail->context_version = 0;
}

static void move_head(tp_lane_head *head, tp_chunk *chunk)
{
    head->chunk = chunk;
    head->cursor = head->end = chunk ? tp_chunk_start(chunk) : NULL;
}

const tp_record *tp_lane_refill(tp_lane *lane, tp_pool *pool)
{
    tp_lane_head *head = &lane->head;
    if (!head->chunk && atomic_load_explicit(&lane->tail.first, memory_order_relaxed))
        move_head(head, atomic_exchange(&lane->tail.first, NULL));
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

const tp_record *tp_lane_look_ahead(const tp_lane *lane)
{
    tp_chunk *chunk = lane->head.chunk;
    for (int step = 0; step < 2 && chunk; step++)
        chunk = atomic_load_explicit(&chunk->next, memory_order_acquire);
    if (!chunk ||
        atomic_load_explicit(&chunk->committed, memory_order_acquire) == tp_chunk_start(chunk))
        return NULL;
    return (const tp_record *)(const void *)tp_chunk_start(chunk);
}

bool tp_lane_recall(tp_lane *lane)
{
    if (!lane->head.chunk || lane->head.cursor != lane->head.end)
        return false;
    lane->tail.state = TP_LANE_RECALLED;
    return true;
}

void tp_lane_reclaim(tp_lane *lane, tp_pool *pool)
{
    /* A writer that has entered since the fence has seen the recall, and races for the state. */
    tp_lane_state recalled = TP_LANE_RECALLED;
    if (tp_lane_peek(lane, pool) ||
        !atomic_compare_exchange_strong(&lane->tail.state, &recalled, TP_LANE_EMPTY))
        return;
    tp_pool_release(pool, lane->head.chunk);
    move_head(&lane->head, NULL);
}
