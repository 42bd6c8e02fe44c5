#include "tool/host/write_queue.h"

#include "tool/base/memory.h"
#include "tool/base/units.h"
#include "tool/host/file.h"
#include "tool/host/interrupt.h"

#include <errno.h>
#include <uv.h>

static const int64_t reader_patience_ns = 3LL * TP_NS_PER_S;
static const uint64_t signal_check_ns = 100ULL * TP_NS_PER_MS;

static _Atomic bool waits_for_room = true;

enum {
    /* A write returns only when it is whole, so a small one shows that a slow reader still reads.
     */
    WRITE_BYTES = 4096,
    RETRY_MS = 10,
};

struct tp_write_queue {
    int fd; /* the thread's */
    char *path;
    uv_thread_t thread;

    uv_mutex_t lock; /* for the rest */
    uv_cond_t changed;
    bool has_thread;
    tp_buffer waiting; /* that the thread has not taken yet */
    size_t size;       /* of that, and of what it has taken and not written */
    int failure;
};

tp_write_queue *tp_write_queue_new(int fd, const char *path)
{
    tp_write_queue *queue = tp_alloc(1, sizeof *queue);
    queue->fd = fd;
    queue->path = fd < 0 ? tp_strdup(path) : NULL;
    if (uv_mutex_init(&queue->lock) != 0 || uv_cond_init(&queue->changed) != 0)
        tp_out_of_memory();
    return queue;
}

/* A count of bytes, or one of libuv's codes. */
static int write_some(tp_write_queue *queue, const uint8_t *bytes, size_t size)
{
    uv_fs_t request;
    if (queue->fd < 0) {
        queue->fd = uv_fs_open(NULL, &request, queue->path, UV_FS_O_WRONLY, 0, NULL);
        uv_fs_req_cleanup(&request);
        return TP_MIN(queue->fd, 0);
    }
    uv_buf_t buffer = uv_buf_init((char *)bytes, (unsigned)TP_MIN(size, (size_t)WRITE_BYTES));
    int result = uv_fs_write(NULL, &request, queue->fd, &buffer, 1, -1, NULL);
    uv_fs_req_cleanup(&request);
    if (result != UV_EAGAIN) /* which comes if another program has made it non-blocking */
        return result;
    uv_sleep(RETRY_MS);
    return 0;
}

static void run_writer(void *argument)
{
    tp_write_queue *queue = argument;
    tp_buffer taken = {0};
    size_t done = 0;
    uv_mutex_lock(&queue->lock);
    while (!queue->failure) {
        if (queue->size == 0) {
            uv_cond_wait(&queue->changed, &queue->lock);
            continue;
        }
        if (done == taken.size) {
            tp_buffer_free(&taken);
            taken = queue->waiting;
            queue->waiting = (tp_buffer){0};
            done = 0;
        }
        uv_mutex_unlock(&queue->lock);
        int result = write_some(queue, taken.bytes + done, taken.size - done);
        uv_mutex_lock(&queue->lock);
        if (result < 0)
            queue->failure = tp_errno_of_uv(result);
        done += (size_t)TP_MAX(result, 0);
        queue->size -= (size_t)TP_MAX(result, 0);
        if (result != 0)
            uv_cond_broadcast(&queue->changed);
    }
    uv_mutex_unlock(&queue->lock);
    tp_buffer_free(&taken);
}

/* With the lock held. */
static void wait_for_size(tp_write_queue *queue, size_t size, bool is_patient)
{
    for (int64_t progress_ns = tp_now_ns(); queue->size > size && !queue->failure;) {
        if (uv_cond_timedwait(&queue->changed, &queue->lock, signal_check_ns) == 0)
            progress_ns = tp_now_ns();
        else if (tp_interrupt_is_signalled() ||
                 (!is_patient && tp_now_ns() - progress_ns > reader_patience_ns))
            queue->failure = ENOBUFS;
    }
}

void tp_write_queues_never_wait(void)
{
    waits_for_room = false;
}

int tp_write_queue_put(tp_write_queue *queue, const void *bytes, size_t size)
{
    uv_mutex_lock(&queue->lock);
    if (waits_for_room)
        wait_for_size(queue, TP_WRITE_QUEUE_LIMIT_BYTES, true);
    else if (queue->size > 2 * (size_t)TP_WRITE_QUEUE_LIMIT_BYTES && !queue->failure)
        queue->failure = ENOBUFS;
    /* Not earlier, since a launch must come before any thread. */
    if (!queue->has_thread && uv_thread_create(&queue->thread, run_writer, queue) != 0)
        queue->failure = EAGAIN;
    queue->has_thread = true;
    if (!queue->failure) {
        tp_buffer_put(&queue->waiting, bytes, size);
        queue->size += size;
        queue->failure = queue->waiting.failed ? ENOMEM : 0;
        uv_cond_broadcast(&queue->changed);
    }
    int failure = queue->failure;
    uv_mutex_unlock(&queue->lock);
    return failure;
}

size_t tp_write_queue_size(tp_write_queue *queue)
{
    uv_mutex_lock(&queue->lock);
    size_t size = queue->size;
    uv_mutex_unlock(&queue->lock);
    return size;
}

int tp_write_queue_drain(tp_write_queue *queue, bool is_patient)
{
    uv_mutex_lock(&queue->lock);
    wait_for_size(queue, 0, is_patient);
    int failure = queue->failure;
    uv_mutex_unlock(&queue->lock);
    return failure;
}
