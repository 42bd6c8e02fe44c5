#include "tool/record/sampler/ring_reader.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    /* Beyond this the rings are left to overflow, and the kernel counts what is lost. */
    MAX_WAITING_BYTES = 128 << 20,
    MAX_RECORD_BYTES = UINT16_MAX,
    MAX_SWITCH_BYTES = 64,
};

struct tp_ring_reader {
    const tp_ring *rings;
    size_t ring_count;
    size_t stack_bytes;
    int epoll_fd;
    int stop_fd;
    pthread_t thread;

    pthread_mutex_t lock; /* of the rings' tails and all that follows */
    tp_perf_records waiting;
    size_t waiting_bytes;
    uint64_t arrivals;
    bool was_crowded;
};

static void copy_from_ring(const struct perf_event_mmap_page *control, uint64_t position, void *out,
                           size_t size)
{
    const uint8_t *data = (const uint8_t *)control + control->data_offset;
    size_t offset = position % control->data_size;
    size_t before_wrap = TP_MIN(size, (size_t)control->data_size - offset);
    memcpy(out, data + offset, before_wrap);
    memcpy((uint8_t *)out + before_wrap, data, size - before_wrap);
}

/* A sample has room for all the stack that was asked for, and ends in how much of that is used. */
static size_t used_bytes(const tp_ring_reader *reader, const struct perf_event_mmap_page *control,
                         uint64_t at, struct perf_event_header header)
{
    size_t size = header.size - sizeof header;
    uint64_t copied;
    if (header.type != PERF_RECORD_SAMPLE || size < reader->stack_bytes + sizeof copied)
        return size;
    copy_from_ring(control, at + header.size - sizeof copied, &copied, sizeof copied);
    return size - sizeof copied - reader->stack_bytes +
           (size_t)TP_MIN(copied, (uint64_t)reader->stack_bytes);
}

static void read_record(tp_ring_reader *reader, const struct perf_event_mmap_page *control,
                        uint64_t at, struct perf_event_header header)
{
    size_t size = used_bytes(reader, control, at, header);
    /* Switches are by far the most records, and none points into its bytes. */
    uint8_t switch_bytes[MAX_SWITCH_BYTES];
    bool is_switch = header.type == PERF_RECORD_SWITCH && size <= sizeof switch_bytes;
    tp_perf_record record = {.storage = is_switch ? NULL : tp_realloc(NULL, size, 1),
                             .arrival = reader->arrivals++};
    void *bytes = is_switch ? switch_bytes : record.storage;
    copy_from_ring(control, at + sizeof header, bytes, size);
    reader->waiting_bytes += size + sizeof record;
    if (tp_perf_record_parse(header, tp_cursor_over(bytes, size), &record))
        TP_PUSH(reader->waiting, record);
    else
        free(record.storage);
}

static void read_ring(tp_ring_reader *reader, struct perf_event_mmap_page *control)
{
    /* Pairs with the kernel's barrier between writing a record and moving the head. */
    uint64_t head = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE);
    reader->was_crowded |= head - control->data_tail + MAX_RECORD_BYTES > control->data_size;
    struct perf_event_header header;
    for (uint64_t at = control->data_tail; at < head; at += header.size) {
        copy_from_ring(control, at, &header, sizeof header);
        if (header.size < sizeof header || header.size > head - at)
            break;
        read_record(reader, control, at, header);
    }
    /* The kernel may overwrite what has been copied once it sees this. */
    __atomic_store_n(&control->data_tail, head, __ATOMIC_RELEASE);
}

static void read_rings(tp_ring_reader *reader)
{
    for (size_t i = 0; i < reader->ring_count; i++)
        if (reader->rings[i].control)
            read_ring(reader, reader->rings[i].control);
}

static void *read_when_woken(void *self)
{
    tp_ring_reader *reader = self;
    for (;;) {
        struct epoll_event event = {.data.fd = -1};
        if (epoll_wait(reader->epoll_fd, &event, 1, -1) < 0 && errno != EINTR)
            return NULL;
        if (event.data.fd == reader->stop_fd)
            return NULL;
        pthread_mutex_lock(&reader->lock);
        if (reader->waiting_bytes < MAX_WAITING_BYTES)
            read_rings(reader);
        pthread_mutex_unlock(&reader->lock);
    }
}

/* By edge, since an event whose thread has exited is ready for good. */
static bool wake_on(const tp_ring_reader *reader, int fd)
{
    struct epoll_event event = {.events = EPOLLIN | EPOLLET, .data.fd = fd};
    return epoll_ctl(reader->epoll_fd, EPOLL_CTL_ADD, fd, &event) == 0;
}

/* Returns an errno value. */
static int start_thread(tp_ring_reader *reader)
{
    if (reader->epoll_fd < 0 || reader->stop_fd < 0 || !wake_on(reader, reader->stop_fd))
        return errno;
    for (size_t i = 0; i < reader->ring_count; i++)
        if (reader->rings[i].control && !wake_on(reader, reader->rings[i].fd))
            return errno;
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int cause = pthread_create(&reader->thread, NULL, read_when_woken, reader);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return cause;
}

static void release(tp_ring_reader *reader)
{
    if (reader->epoll_fd >= 0)
        close(reader->epoll_fd);
    if (reader->stop_fd >= 0)
        close(reader->stop_fd);
    pthread_mutex_destroy(&reader->lock);
    TP_EACH (record, reader->waiting)
        free(record->storage);
    TP_VEC_FREE(reader->waiting);
    free(reader);
}

tp_ring_reader *tp_ring_reader_new(const tp_ring *rings, size_t count, size_t stack_bytes,
                                   tp_error *error)
{
    tp_ring_reader *reader = tp_alloc(1, sizeof *reader);
    *reader = (tp_ring_reader){.rings = rings,
                               .ring_count = count,
                               .stack_bytes = stack_bytes,
                               .epoll_fd = epoll_create1(EPOLL_CLOEXEC),
                               .stop_fd = eventfd(0, EFD_CLOEXEC),
                               .lock = PTHREAD_MUTEX_INITIALIZER};
    int cause = start_thread(reader);
    if (cause == 0)
        return reader;
    release(reader);
    tp_error_set(error, TP_EXIT_FAILED,
                 "the sampler cannot start its thread (%s). Raise the limits that `ulimit -n` and "
                 "`ulimit -u` show.",
                 strerror(cause));
    return NULL;
}

void tp_ring_reader_free(tp_ring_reader *reader)
{
    if (!reader)
        return;
    (void)eventfd_write(reader->stop_fd, 1);
    pthread_join(reader->thread, NULL);
    release(reader);
}

bool tp_ring_reader_take(tp_ring_reader *reader, tp_perf_records *records)
{
    pthread_mutex_lock(&reader->lock);
    read_rings(reader);
    TP_EACH (record, reader->waiting)
        TP_PUSH(*records, *record);
    bool was_crowded = reader->was_crowded;
    reader->waiting.count = reader->waiting_bytes = 0;
    reader->was_crowded = false;
    pthread_mutex_unlock(&reader->lock);
    return was_crowded;
}
