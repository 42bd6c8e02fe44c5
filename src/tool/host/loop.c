#include "tool/host/loop.h"

#include "tool/base/units.h"

#include <unistd.h>

void tp_loop_free(tp_loop *loop)
{
    TP_VEC_FREE(loop->watches);
    TP_VEC_FREE(loop->polled);
}

void tp_loop_watch(tp_loop *loop, int fd, void (*ready)(void *self), void *self)
{
    TP_PUSH(loop->watches, (tp_watch){fd, ready, self});
}

void tp_loop_unwatch(tp_loop *loop, int fd)
{
    TP_EACH (watch, loop->watches)
        if (watch->fd == fd)
            watch->fd = -1;
}

void tp_loop_close(tp_loop *loop, int *fd)
{
    if (*fd < 0)
        return;
    tp_loop_unwatch(loop, *fd);
    close(*fd);
    *fd = -1;
}

void tp_loop_wait(tp_loop *loop, int64_t timeout_ns)
{
    loop->polled.count = 0;
    TP_EACH (watch, loop->watches) {
        if (watch->fd < 0)
            continue;
        loop->watches.items[loop->polled.count] = *watch;
        TP_PUSH(loop->polled, (struct pollfd){.fd = watch->fd, .events = POLLIN});
    }
    loop->watches.count = loop->polled.count;

    int timeout_ms = (int)((TP_MAX(timeout_ns, 0) + TP_NS_PER_MS - 1) / TP_NS_PER_MS);
    if (poll(loop->polled.items, loop->polled.count, timeout_ms) <= 0)
        return;
    for (size_t i = 0; i < loop->polled.count; i++) {
        tp_watch watch = loop->watches.items[i];
        if (loop->polled.items[i].revents && watch.fd >= 0)
            watch.ready(watch.self);
    }
}
