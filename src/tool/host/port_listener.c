#include "tool/host/port_listener.h"

#include "tool/base/memory.h"
#include "tool/host/descriptors.h"

enum {
    BACKLOG = 4096,
    SHORTAGE_DELAY_MS = 100,
};

struct tp_port_listener {
    uv_pipe_t pipe;
    uv_timer_t *delay; /* libuv announces no other connection until this one is accepted */
    tp_on_connection *on_connection;
    void *self;
};

static void accept_connection(tp_port_listener *listener)
{
    tp_connection *connection = tp_connection_accept(&listener->pipe);
    if (connection)
        listener->on_connection(listener->self, connection);
}

static void on_delay(uv_timer_t *timer)
{
    accept_connection(timer->data);
}

static void on_announced(uv_stream_t *stream, int status)
{
    tp_port_listener *listener = (tp_port_listener *)stream;
    if (status != 0)
        return;
    if (tp_descriptors_are_short())
        uv_timer_start(listener->delay, on_delay, SHORTAGE_DELAY_MS, 0);
    else
        accept_connection(listener);
}

tp_port_listener *tp_port_listener_open(const tp_port *port, tp_on_connection *on_connection,
                                        void *self)
{
    tp_port_listener *listener = tp_alloc(1, sizeof *listener);
    listener->on_connection = on_connection;
    listener->self = self;
    listener->delay = tp_alloc(1, sizeof *listener->delay);
    uv_timer_init(uv_default_loop(), listener->delay);
    listener->delay->data = listener;
    uv_pipe_init(uv_default_loop(), &listener->pipe, false);
    if (tp_port_bind(port, &listener->pipe) != 0 ||
        uv_listen((uv_stream_t *)&listener->pipe, BACKLOG, on_announced) != 0)
        tp_port_listener_close(&listener);
    return listener;
}

void tp_port_listener_close(tp_port_listener **listener)
{
    if (!*listener)
        return;
    tp_loop_free_handle((*listener)->delay);
    tp_loop_free_handle(*listener);
    *listener = NULL;
}
