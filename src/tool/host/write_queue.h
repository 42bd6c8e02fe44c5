/* Bytes on their way to a reader that may stall. A thread of the queue's own does the writing,
 * since a descriptor that other programs share must not be made non-blocking. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    /* Beyond this, those who can should leave things out, and count them. */
    TP_WRITE_QUEUE_BACKLOG_BYTES = 32 << 20,
    TP_WRITE_QUEUE_LIMIT_BYTES = 2 * TP_WRITE_QUEUE_BACKLOG_BYTES,
};

typedef struct tp_write_queue tp_write_queue;

/* Writes to `fd`. If that is -1 the thread opens `path`, which waits for a FIFO's reader. The queue
 * lasts as long as the process. */
tp_write_queue *tp_write_queue_new(int fd, const char *path);

/* Returns 0, or the errno value of an earlier write: ENOBUFS once we have given up on the reader.
 * At the queue's limit it waits for room, as a write to a full pipe does, until Ctrl+C. */
int tp_write_queue_put(tp_write_queue *queue, const void *bytes, size_t size);
/* From here on no queue waits for room. At twice its limit, one gives up on its reader. */
void tp_write_queues_never_wait(void);

size_t tp_write_queue_size(tp_write_queue *queue);

/* Waits until all is written. With `is_patient` it waits until Ctrl+C, and otherwise only while the
 * reader keeps reading. Returns as tp_write_queue_put does. */
int tp_write_queue_drain(tp_write_queue *queue, bool is_patient);
