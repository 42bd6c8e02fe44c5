/* The chunks that wait to be pushed. Each goes out through `tracepipe push`, one at a time, so the
 * backlog is only a list of files, and no server can hold up the recording. */
#pragma once

#include "tool/watch/chunk_store.h"
#include "tool/watch/subcommand.h"

typedef struct tp_pending_push {
    char *path;
    int64_t start_ns;
    tp_paths labels; /* see process_options.h */
    char *symbols;   /* likewise */
} tp_pending_push;

/* Start from `{.options = ...}`. */
typedef struct tp_push_queue {
    const char *const *options; /* of `push`, ending with NULL */

    TP_VEC(tp_pending_push) backlog; /* the first may be on its way */
    tp_subcommand *running;
    int64_t retry_ns; /* not before this time */
    int64_t delay_ns; /* 0 while all is well */
    bool is_closing;

    uint64_t sent_count;
    uint64_t failed_count;  /* attempts */
    uint64_t dropped_count; /* chunks that were given up */
} tp_push_queue;

/* Copies the options for the chunk's process. */
void tp_push_queue_add(tp_push_queue *queue, const tp_stored_chunk *chunk, const tp_paths *labels,
                       const char *symbols);
void tp_push_queue_advance(tp_push_queue *queue);

/* From now on, the first failure gives up all that waits. */
void tp_push_queue_close(tp_push_queue *queue);
/* Gives it all up now. */
void tp_push_queue_abandon(tp_push_queue *queue);
/* An idle queue holds no memory. */
bool tp_push_queue_is_idle(const tp_push_queue *queue);
