#include "tool/watch/payload_store.h"

#include <zstd.h>

/* An id is a block's number and an offset in it. A payload may run past the block's nominal end. */
enum {
    OFFSET_BITS = 15,
    BLOCK_BYTES = 1 << OFFSET_BITS,
    MAX_BLOCKS = (1 << (32 - OFFSET_BITS)) - 1,
    COMPRESSION_LEVEL = 1,
};

static tp_payload_block *block_at(tp_payload_store *store, uint32_t number)
{
    return &store->blocks.items[number - 1];
}

void tp_payload_store_free(tp_payload_store *store)
{
    TP_EACH (block, store->blocks)
        free(block->compressed);
    TP_VEC_FREE(store->blocks);
    TP_VEC_FREE(store->free_blocks);
    tp_buffer_free(&store->filled);
    tp_buffer_free(&store->unpacked);
}

static void compress_filled(tp_payload_store *store)
{
    size_t bound = ZSTD_compressBound(store->filled.size);
    uint8_t *bytes = tp_realloc(NULL, bound, 1);
    size_t size =
        ZSTD_compress(bytes, bound, store->filled.bytes, store->filled.size, COMPRESSION_LEVEL);
    if (ZSTD_isError(size))
        tp_out_of_memory();
    tp_payload_block *block = block_at(store, store->filling);
    block->compressed = tp_realloc(bytes, size, 1);
    block->compressed_bytes = (uint32_t)size;
    block->bytes = (uint32_t)store->filled.size;
    store->filling = 0;
}

static bool begin_block(tp_payload_store *store)
{
    tp_buffer_clear(&store->filled);
    if (store->free_blocks.count) {
        store->filling = store->free_blocks.items[--store->free_blocks.count];
    } else if (store->blocks.count < MAX_BLOCKS) {
        TP_PUSH(store->blocks, (tp_payload_block){0});
        store->filling = (uint32_t)store->blocks.count;
    }
    return store->filling != 0;
}

tp_payload_id tp_payload_store_add(tp_payload_store *store, uint16_t tag, tp_cursor payload)
{
    if (!store->filling && !begin_block(store))
        return 0;
    tp_payload_id id = store->filling << OFFSET_BITS | (uint32_t)store->filled.size;
    tp_buffer_u16(&store->filled, tag);
    tp_buffer_varint(&store->filled, tp_cursor_left(&payload));
    tp_buffer_put(&store->filled, payload.at, tp_cursor_left(&payload));
    if (store->filled.failed)
        tp_out_of_memory();
    block_at(store, store->filling)->payloads++;
    if (store->filled.size >= BLOCK_BYTES)
        compress_filled(store);
    return id;
}

/* Making a context takes half as long as unpacking a block. Only the main thread has stores. */
static bool unpack(const tp_payload_block *block, uint8_t *into)
{
    static ZSTD_DCtx *context;
    if (!context)
        context = ZSTD_createDCtx();
    return context && !ZSTD_isError(ZSTD_decompressDCtx(
                          context, into, block->bytes, block->compressed, block->compressed_bytes));
}

static const tp_buffer *block_contents(tp_payload_store *store, uint32_t number)
{
    if (number == store->filling)
        return &store->filled;
    if (number != store->unpacking) {
        const tp_payload_block *block = block_at(store, number);
        tp_buffer_clear(&store->unpacked);
        if (!tp_buffer_reserve(&store->unpacked, block->bytes) ||
            !unpack(block, store->unpacked.bytes))
            tp_out_of_memory();
        store->unpacked.size = block->bytes;
        store->unpacking = number;
    }
    return &store->unpacked;
}

tp_cursor tp_payload_store_get(tp_payload_store *store, tp_payload_id id, uint16_t *tag)
{
    tp_cursor contents = tp_buffer_cursor(block_contents(store, id >> OFFSET_BITS));
    tp_cursor_skip(&contents, id % BLOCK_BYTES);
    *tag = tp_cursor_u16(&contents);
    return tp_cursor_split(&contents, tp_cursor_varint(&contents));
}

void tp_payload_store_remove(tp_payload_store *store, tp_payload_id id)
{
    uint32_t number = id >> OFFSET_BITS;
    if (id == 0 || --block_at(store, number)->payloads > 0)
        return;
    free(block_at(store, number)->compressed);
    *block_at(store, number) = (tp_payload_block){0};
    TP_PUSH(store->free_blocks, number);
    store->filling = store->filling == number ? 0 : store->filling;
    store->unpacking = store->unpacking == number ? 0 : store->unpacking;
}
