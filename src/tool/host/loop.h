/* Calls a function when a descriptor can be read. One thread; a zeroed loop is empty. */
#pragma once

#include "tool/base/memory.h"

#include <poll.h>

typedef struct tp_watch {
    int fd; /* -1 once it is dropped */
    void (*ready)(void *self);
    void *self;
} tp_watch;

typedef struct tp_loop {
    TP_VEC(tp_watch) watches;
    TP_VEC(struct pollfd) polled;
} tp_loop;

void tp_loop_free(tp_loop *loop);

/* These three may be called from inside a `ready`. */
void tp_loop_watch(tp_loop *loop, int fd, void (*ready)(void *self), void *self);
void tp_loop_unwatch(tp_loop *loop, int fd);
/* Unwatches and closes `*fd` and sets it to -1, unless it is -1 already. */
void tp_loop_close(tp_loop *loop, int *fd);

/* Waits until something is ready or the time is up, and makes the calls. */
void tp_loop_wait(tp_loop *loop, int64_t timeout_ns);
