#include "library/tracer/pool.h"

#include <errno.h>
#include <tracepipe/session.h>

#include "library/os/os.h"

enum {
    LARGEST_CHUNK_PAGES = 32,
    FEWEST_CHUNKS = 64,
    WAKE_PAGES = 256,
    WAKE_SHARE = 4
};

tp_pool tp_pools[TP_MAX_SESSIONS];

static size_t mapped_bytes(const tp_pool *pool)
{
    return pool->word_count * (TP_POOL_MIN_BYTES + sizeof *pool->taken);
}

int tp_pool_open(tp_pool *pool, uint64_t bytes, bool blocks)
{
    const uint64_t largest_bytes = TP_OS_MAX_POOL_BYTES;
    pool->word_count = (size_t)(TP_MIN(bytes, largest_bytes) / TP_POOL_MIN_BYTES);
    pool->memory = tp_os_pages_new(mapped_bytes(pool));
    if (!pool->memory)
        return -ENOMEM;
    pool->taken = (_Atomic uint64_t *)(void *)(pool->memory + pool->word_count * TP_POOL_MIN_BYTES);
    size_t pages = pool->word_count * TP_POOL_PAGES_PER_WORD;
    pool->largest_chunk_pages =
        (uint32_t)TP_MIN(pages / FEWEST_CHUNKS, (size_t)LARGEST_CHUNK_PAGES);
    pool->wake_pages = (uint32_t)TP_MIN(pages / WAKE_SHARE, (size_t)WAKE_PAGES);
    pool->pages_in_use = 0;
    pool->releases = 1;
    pool->starved = false;
    pool->blocks = blocks;
    return 0;
}

void tp_pool_close(tp_pool *pool)
{
    tp_os_pages_free(pool->memory, mapped_bytes(pool));
    pool->memory = NULL;
}

static uint64_t run_of(uint32_t pages)
{
    return UINT64_MAX >> (TP_POOL_PAGES_PER_WORD - pages);
}

/* The bits at which `pages` free ones begin. */
static uint64_t free_runs(uint64_t taken, uint32_t pages)
{
    uint64_t starts = ~taken;
    for (uint32_t length = 1; length < pages && starts != 0;) {
        uint32_t step = TP_MIN(length, pages - length);
        starts &= starts >> step;
        length += step;
    }
    return starts;
}

static tp_chunk *start_chunk(tp_pool *pool, size_t page, uint32_t pages)
{
    tp_chunk *chunk = (tp_chunk *)(void *)(pool->memory + page * TP_POOL_PAGE_BYTES);
    atomic_init(&chunk->committed, tp_chunk_start(chunk));
    atomic_init(&chunk->next, NULL);
    chunk->pages = pages;
    if (atomic_fetch_add_explicit(&pool->pages_in_use, pages, memory_order_relaxed) + pages >=
        pool->wake_pages)
        tp_os_wake();
    return chunk;
}

tp_chunk *tp_pool_take(tp_pool *pool, uint32_t pages)
{
    for (size_t word = 0; word < pool->word_count; word++) {
        uint64_t taken = atomic_load_explicit(&pool->taken[word], memory_order_relaxed);
        for (uint64_t starts; (starts = free_runs(taken, pages)) != 0;) {
            unsigned bit = (unsigned)__builtin_ctzll(starts);
            /* Acquires the drainer's last reads of these pages, from tp_pool_release(). */
            if (atomic_compare_exchange_weak(&pool->taken[word], &taken,
                                             taken | run_of(pages) << bit))
                return start_chunk(pool, word * TP_POOL_PAGES_PER_WORD + bit, pages);
        }
    }
    return NULL;
}

void tp_pool_release(tp_pool *pool, tp_chunk *chunk)
{
    size_t page = (size_t)((uint8_t *)chunk - pool->memory) / TP_POOL_PAGE_BYTES;
    uint32_t pages = chunk->pages;
    atomic_fetch_and(&pool->taken[page / TP_POOL_PAGES_PER_WORD],
                     ~(run_of(pages) << page % TP_POOL_PAGES_PER_WORD));
    atomic_fetch_sub_explicit(&pool->pages_in_use, pages, memory_order_relaxed);
    atomic_fetch_add(&pool->releases, 1);
}
