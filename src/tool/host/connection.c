#include "tool/host/connection.h"

#include "tool/base/memory.h"

enum {
    READ_BYTES = 256 * 1024
};

struct tp_connection {
    uv_pipe_t pipe;
    uv_connect_t dial_request;
    void *self;
    tp_on_done *on_done;   /* of the dial, or of the fill */
    tp_on_bytes *on_bytes; /* NULL while it fills */
    tp_buffer *into;
    size_t fill_size;
};

typedef struct pending_write {
    uv_write_t request;
    char bytes[];
} pending_write;

static tp_connection *new_connection(void)
{
    tp_connection *connection = tp_alloc(1, sizeof *connection);
    uv_pipe_init(uv_default_loop(), &connection->pipe, false);
    return connection;
}

static void on_connect(uv_connect_t *request, int status)
{
    const tp_connection *connection = (tp_connection *)request->handle;
    if (!uv_is_closing((const uv_handle_t *)&connection->pipe))
        connection->on_done(connection->self, status);
}

tp_connection *tp_connection_dial(const char *path, tp_on_done *on_dialled, void *self)
{
    tp_connection *connection = new_connection();
    connection->on_done = on_dialled;
    connection->self = self;
    tp_pipe_connect(&connection->dial_request, &connection->pipe, path, on_connect);
    return connection;
}

tp_connection *tp_connection_accept(uv_pipe_t *listener)
{
    tp_connection *connection = new_connection();
    if (uv_accept((uv_stream_t *)listener, (uv_stream_t *)&connection->pipe) != 0)
        tp_connection_close(&connection);
    return connection;
}

void tp_connection_close(tp_connection **connection)
{
    if (*connection)
        tp_loop_free_handle(*connection);
    *connection = NULL;
}

static void lend_buffer(uv_handle_t *handle, size_t suggested_size, uv_buf_t *buffer)
{
    (void)suggested_size;
    static char shared[READ_BYTES];
    const tp_connection *connection = (tp_connection *)handle;
    size_t size =
        connection->on_bytes ? sizeof shared : connection->fill_size - connection->into->size;
    *buffer = uv_buf_init(shared, (unsigned)TP_MIN(size, sizeof shared));
}

static void on_read(uv_stream_t *stream, ssize_t count, const uv_buf_t *buffer)
{
    tp_connection *connection = (tp_connection *)stream;
    if (count == 0)
        return;
    if (count < 0)
        tp_connection_pause(connection);
    size_t size = (size_t)TP_MAX(count, 0);
    if (connection->on_bytes) {
        connection->on_bytes(connection->self, (const uint8_t *)buffer->base, size);
        return;
    }
    if (size > 0)
        tp_buffer_put(connection->into, buffer->base, size);
    if (connection->into->failed)
        tp_out_of_memory();
    if (count > 0 && connection->into->size < connection->fill_size)
        return;
    tp_connection_pause(connection);
    connection->on_done(connection->self, count < 0 ? UV_ECONNRESET : 0);
}

void tp_connection_read(tp_connection *connection, tp_on_bytes *on_bytes, void *self)
{
    connection->on_bytes = on_bytes;
    connection->self = self;
    uv_read_start((uv_stream_t *)&connection->pipe, lend_buffer, on_read);
}

void tp_connection_fill(tp_connection *connection, tp_buffer *into, size_t size,
                        tp_on_done *on_filled, void *self)
{
    if (into->size >= size) {
        on_filled(self, 0);
        return;
    }
    connection->into = into;
    connection->fill_size = size;
    connection->on_done = on_filled;
    tp_connection_read(connection, NULL, self);
}

void tp_connection_pause(tp_connection *connection)
{
    uv_read_stop((uv_stream_t *)&connection->pipe);
}

static void on_written(uv_write_t *request, int status)
{
    (void)status;
    free(request);
}

void tp_connection_write(tp_connection *connection, const void *bytes, size_t size)
{
    pending_write *pending = tp_alloc(1, sizeof *pending + size);
    memcpy(pending->bytes, bytes, size);
    uv_buf_t buffer = uv_buf_init(pending->bytes, (unsigned)size);
    if (uv_write(&pending->request, (uv_stream_t *)&connection->pipe, &buffer, 1, on_written) != 0)
        free(pending);
}

size_t tp_connection_unsent_bytes(const tp_connection *connection)
{
    return uv_stream_get_write_queue_size((const uv_stream_t *)&connection->pipe);
}

tp_peer tp_connection_peer(const tp_connection *connection)
{
    return tp_pipe_peer(&connection->pipe);
}
