/* The pool is starved when work waits because no thread is free. There are three signs of it: the
 * runtime says so and adds a thread; it adds one thread after another for those that block in
 * Task.Wait; or an item waits in the queue for a second. */
#include "tool/query/requests/thread_pool.h"

#include "tool/base/units.h"

enum {
    /* The first few threads for blocking come at once, and delay nothing. */
    FEWEST_THREADS_FOR_BLOCKING = 4,
    MOST_ITEMS_QUEUED = 1 << 20,
};

static const int64_t shortest_blocking_ns = 200LL * TP_NS_PER_MS;
/* The runtime adds a thread for blocking every 250 ms at the slowest. */
static const int64_t blocking_gap_ns = 600LL * TP_NS_PER_MS;
static const int64_t starved_delay_ns = TP_NS_PER_S;
/* The recorder takes the threads' stacks within so long of a sign. */
static const int64_t stacks_delay_ns = 2LL * TP_NS_PER_S;

tp_thread_pool tp_thread_pool_of(uint32_t pid)
{
    return (tp_thread_pool){.pid = pid, .last_starved_ns = INT64_MIN};
}

void tp_thread_pool_free(tp_thread_pool *pool)
{
    TP_VEC_FREE(pool->sizes);
    TP_VEC_FREE(pool->ticks);
    TP_VEC_FREE(pool->gaps);
    TP_VEC_FREE(pool->starvations);
    TP_VEC_FREE(pool->waits);
    tp_map_free(&pool->enqueued_ns);
    tp_map_free(&pool->tick_numbers);
    tp_map_free(&pool->wait_numbers);
}

static void add_starvation(tp_thread_pool *pool, tp_starvation sign)
{
    pool->last_starved_ns = sign.end_ns;
    while (pool->starvations.count > 0) {
        const tp_starvation *last = &pool->starvations.items[pool->starvations.count - 1];
        if (sign.start_ns - last->end_ns > blocking_gap_ns)
            break;
        sign.start_ns = TP_MIN(sign.start_ns, last->start_ns);
        sign.threads_added += last->threads_added;
        sign.is_certain |= last->is_certain;
        pool->starvations.count--;
    }
    TP_PUSH(pool->starvations, sign);
}

static void resize(tp_thread_pool *pool, int64_t time_ns, uint32_t threads, bool has_grown)
{
    if (pool->sizes.count == 0)
        pool->most_threads = pool->threads_at_first =
            has_grown ? TP_MAX(threads, 1) - 1 : threads + 1;
    TP_PUSH(pool->sizes, (tp_pool_size){time_ns, threads});
    pool->most_threads = TP_MAX(pool->most_threads, threads);
    if (has_grown && pool->adjustment_reason == TP_POOL_REASON_BLOCKING)
        add_starvation(pool, (tp_starvation){time_ns, time_ns, 1, false});
}

static tp_pool_tick *tick_at(tp_thread_pool *pool, int64_t time_ns)
{
    int64_t start_ns = time_ns - time_ns % TP_POOL_TICK_NS;
    uint64_t *number = tp_map_at(&pool->tick_numbers, (uint64_t)start_ns);
    if (!*number) {
        TP_PUSH(pool->ticks, (tp_pool_tick){.time_ns = start_ns});
        *number = pool->ticks.count;
    }
    return &pool->ticks.items[*number - 1];
}

/* An item counts once it leaves the queue, since some are run without leaving it. */
static void dequeue(tp_thread_pool *pool, int64_t time_ns, uint64_t item)
{
    const uint64_t *found = tp_map_find(&pool->enqueued_ns, item);
    if (!found)
        return;
    int64_t enqueued_ns = (int64_t)*found;
    int64_t delay_ns = time_ns - enqueued_ns;
    tp_map_remove(&pool->enqueued_ns, item);
    tick_at(pool, enqueued_ns)->queued_change++;
    tp_pool_tick *tick = tick_at(pool, time_ns);
    tick->queued_change--;
    tick->longest_delay_ns = TP_MAX(tick->longest_delay_ns, delay_ns);
    pool->longest_delay_ns = TP_MAX(pool->longest_delay_ns, delay_ns);
    if (delay_ns >= starved_delay_ns)
        add_starvation(pool, (tp_starvation){enqueued_ns, time_ns, 0, true});
}

void tp_thread_pool_add(tp_thread_pool *pool, tp_request_event kind, int64_t time_ns,
                        uint64_t value)
{
    if (kind == TP_EVENT_WORKER_START || kind == TP_EVENT_WORKER_STOP) {
        resize(pool, time_ns, (uint32_t)value, kind == TP_EVENT_WORKER_START);
    } else if (kind == TP_EVENT_POOL_ADJUSTMENT) {
        pool->adjustment_reason = value;
        if (value == TP_POOL_REASON_STARVATION)
            add_starvation(pool, (tp_starvation){time_ns - TP_POOL_PATIENCE_NS, time_ns, 1, true});
    } else if (kind == TP_EVENT_ENQUEUE) {
        if (pool->enqueued_ns.count >= MOST_ITEMS_QUEUED)
            tp_map_clear(&pool->enqueued_ns);
        *tp_map_at(&pool->enqueued_ns, value) = (uint64_t)time_ns;
    } else if (kind == TP_EVENT_DEQUEUE) {
        dequeue(pool, time_ns, value);
    }
}

static tp_pool_wait *add_wait(tp_thread_pool *pool, const tp_step *wait, int64_t end_ns)
{
    uint64_t *number = tp_map_at(&pool->wait_numbers, (uint64_t)wait->site << 8 | wait->kind);
    if (!*number) {
        TP_PUSH(pool->waits, (tp_pool_wait){.site = wait->site, .kind = wait->kind});
        *number = pool->waits.count;
    }
    tp_pool_wait *total = &pool->waits.items[*number - 1];
    total->count++;
    total->wait_ns = tp_add_times(total->wait_ns, end_ns - wait->start_ns);
    total->max_ns = TP_MAX(total->max_ns, end_ns - wait->start_ns);
    return total;
}

void tp_thread_pool_add_wait(tp_thread_pool *pool, const tp_step *wait, int64_t end_ns)
{
    add_wait(pool, wait, end_ns)->met_starvation |= pool->last_starved_ns >= wait->start_ns;
}

void tp_thread_pool_add_estimate(tp_thread_pool *pool, const tp_step *wait, int64_t end_ns)
{
    tp_pool_wait *total = add_wait(pool, wait, end_ns);
    total->is_estimate = true;
    total->met_starvation |= pool->last_starved_ns >= wait->start_ns - stacks_delay_ns;
}

void tp_thread_pool_add_gap(tp_thread_pool *pool, tp_time_range gap)
{
    TP_PUSH(pool->gaps, gap);
    tp_map_clear(&pool->enqueued_ns);
}

static int by_time(const void *left, const void *right)
{
    return TP_COMPARE(((const tp_pool_tick *)left)->time_ns,
                      ((const tp_pool_tick *)right)->time_ns);
}

void tp_thread_pool_finish(tp_thread_pool *pool)
{
    TP_SORT(pool->ticks, by_time);
    size_t kept = 0;
    TP_EACH (period, pool->starvations) {
        int64_t length_ns = period->end_ns - period->start_ns;
        if (!period->is_certain && (period->threads_added < FEWEST_THREADS_FOR_BLOCKING ||
                                    length_ns < shortest_blocking_ns))
            continue;
        pool->starved_ns += length_ns;
        pool->starvations.items[kept++] = *period;
    }
    pool->starvations.count = kept;
}
