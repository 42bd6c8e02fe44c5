/* A session's buffer budget, handed out as chunks: runs of pages found in a bitmap. Taking a chunk
 * needs no lock and is safe in a signal handler. The lowest free pages go first, so a pool touches
 * only as much memory as its largest backlog. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "library/os/os.h"

enum {
    TP_POOL_PAGE_BYTES = 4096,
    TP_POOL_PAGES_PER_WORD = 64,
    TP_POOL_MIN_BYTES = TP_POOL_PAGES_PER_WORD * TP_POOL_PAGE_BYTES
};

/* Records follow this header. Both members are stored with release by the chunk's writer, and
 * loaded with acquire by the drainer. */
typedef struct tp_chunk {
    _Alignas(TP_OS_CACHE_LINE_BYTES) uint8_t *_Atomic committed; /* the end of the whole records */
    struct tp_chunk *_Atomic next; /* once set, `committed` is final */
    uint32_t pages;
} tp_chunk;

typedef struct tp_pool {
    uint8_t *memory;
    _Atomic uint64_t *taken; /* a bit for each page */
    size_t word_count;
    uint32_t largest_chunk_pages; /* unless one event needs more */
    uint32_t wake_pages;          /* a backlog that is worth waking the drainer for */
    atomic_uint pages_in_use;
    atomic_uint releases; /* while this stands still, a search that failed would fail again */
    atomic_bool starved;  /* a writer found no chunk; the drainer clears it */
    atomic_bool blocks;   /* writers wait for room */
} tp_pool;

/* By slot. A pool is set up before its session's bit enters any mask. */
extern __attribute__((visibility("hidden"))) tp_pool tp_pools[];

int tp_pool_open(tp_pool *pool, uint64_t bytes, bool blocks);
void tp_pool_close(tp_pool *pool);
/* An empty chunk of `pages`, at most TP_POOL_PAGES_PER_WORD, or NULL. */
tp_chunk *tp_pool_take(tp_pool *pool, uint32_t pages);
void tp_pool_release(tp_pool *pool, tp_chunk *chunk);

static inline uint8_t *tp_chunk_start(tp_chunk *chunk)
{
    return (uint8_t *)(chunk + 1);
}
