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

/* Returns 0, or the errno value of an earlier write: ENOBUFS if the queue was at its limit and its
 * reader took nothing for some seconds. Only at that limit does it wait. */
int tp_write_queue_put(tp_write_queue *queue, const void *bytes, size_t size);

size_t tp_write_queue_size(tp_write_queue *queue);

/* Waits until all is written. With `is_patient` it waits for good, and otherwise while the reader
 * keeps reading. Returns as tp_write_queue_put does. */
int tp_write_queue_drain(tp_write_queue *queue, bool is_patient);
