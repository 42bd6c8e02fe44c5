/* The chunks on disk: it names them, compresses each once it is recorded, and deletes the oldest to
 * keep within the limits. Times are on the monotonic clock, so a step of the date deletes nothing.
 */
#pragma once

#include "tool/watch/folder.h"

typedef struct tp_stored_chunk {
    char *stem;
    char *path;
    uint64_t process; /* the watcher's number for it; 0 for a chunk of an earlier run */
    int64_t start_ns;
    int64_t end_ns;
    uint64_t bytes;
} tp_stored_chunk;

typedef struct tp_chunk_store_options {
    tp_watch_folder *folder;
    int64_t keep_ns;
    uint64_t keep_bytes;
    bool compresses;
    void *self;
    /* A chunk of this run has its final name and contents. */
    void (*finished)(void *self, const tp_stored_chunk *chunk);
} tp_chunk_store_options;

typedef struct tp_chunk_store {
    tp_chunk_store_options options;
    TP_VEC(tp_stored_chunk *) open;
    TP_VEC(tp_stored_chunk *) closed;   /* the first is being compressed */
    TP_VEC(tp_stored_chunk *) finished; /* oldest first */
    struct tp_chunk_compression *compression;
    uint64_t finished_bytes;
    uint64_t largest_bytes; /* of a recent chunk before compression */

    uint64_t written_count;
    uint64_t evicted_count; /* deleted before their time, for a full disk */
} tp_chunk_store;

/* Takes over the chunks of earlier runs, and finishes those that were being recorded. */
void tp_chunk_store_open(tp_chunk_store *store, const tp_chunk_store_options *options);
/* It must be idle. */
void tp_chunk_store_free(tp_chunk_store *store);

/* Creates an empty file that only its owner can read. The caller keeps the chunk's `bytes` and
 * times current until it closes it. NULL on failure. */
tp_stored_chunk *tp_chunk_store_create(tp_chunk_store *store, const char *label,
                                       int64_t start_unix_ns, tp_error *error);
void tp_chunk_store_close(tp_chunk_store *store, tp_stored_chunk *chunk);

/* Deletes what is past the limits, or in the way on a full disk. Call it every second or so. */
void tp_chunk_store_trim(tp_chunk_store *store);

uint64_t tp_chunk_store_bytes(const tp_chunk_store *store);
/* Whether the process has a chunk that starts before `time_ns` and is not finished yet. */
bool tp_chunk_store_has_pending(const tp_chunk_store *store, uint64_t process, int64_t time_ns);
bool tp_chunk_store_is_idle(const tp_chunk_store *store);
