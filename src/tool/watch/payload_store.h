/* Keeps many small payloads in memory, compressed in blocks. The names of a service's code are
 * tens of megabytes as the runtime sends them, and few of them are ever read again. */
#pragma once

#include "tool/base/memory.h"

typedef uint32_t tp_payload_id; /* never 0 */

typedef struct tp_payload_block {
    uint8_t *compressed; /* NULL while the block is being filled, or once it is free */
    uint32_t compressed_bytes;
    uint32_t bytes;
    uint32_t payloads; /* that have not been removed */
} tp_payload_block;

/* A zeroed store is empty. */
typedef struct tp_payload_store {
    TP_VEC(tp_payload_block) blocks;
    TP_VEC(uint32_t) free_blocks;
    uint32_t filling; /* block numbers count from 1, and 0 is none */
    tp_buffer filled;
    uint32_t unpacking;
    tp_buffer unpacked;
} tp_payload_store;

void tp_payload_store_free(tp_payload_store *store);

/* `tag` is the caller's, and comes back with the payload. Returns 0 once 4 GiB are held. */
tp_payload_id tp_payload_store_add(tp_payload_store *store, uint16_t tag, tp_cursor payload);
/* The bytes last until the next call. Reading in the order of ids is fastest. */
tp_cursor tp_payload_store_get(tp_payload_store *store, tp_payload_id id, uint16_t *tag);
/* 0 is ignored. */
void tp_payload_store_remove(tp_payload_store *store, tp_payload_id id);
