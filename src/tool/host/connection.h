/* A byte stream to another process on this machine: a Unix socket or a named pipe.
 *
 * Nothing here waits. A failure is one of libuv's negative codes, and the end of the stream is
 * UV_ECONNRESET. A callback may close its connection, or read on in another way. */
#pragma once

#include "common/buffer.h"
#include "tool/host/pipe.h"

typedef struct tp_connection tp_connection;

/* `failure` is 0 for success. */
typedef void tp_on_done(void *self, int failure);
/* The bytes are borrowed. A `size` of 0 is the end of the stream. */
typedef void tp_on_bytes(void *self, const uint8_t *bytes, size_t size);

/* Calls back in a later turn, with UV_EAGAIN if the listener is busy. Close it either way. */
tp_connection *tp_connection_dial(const char *path, tp_on_done *on_dialled, void *self);
/* The connection that a listening pipe has announced, or NULL. */
tp_connection *tp_connection_accept(uv_pipe_t *listener);

/* Closes `*connection` and sets it to NULL, unless it is NULL. No callback follows, and what is
 * unsent is dropped. */
void tp_connection_close(tp_connection **connection);

/* Passes on all that comes from now on. */
void tp_connection_read(tp_connection *connection, tp_on_bytes *on_bytes, void *self);
/* Reads until `into` holds `size` bytes, and never beyond. Calls back at once if it does already.
 */
void tp_connection_fill(tp_connection *connection, tp_buffer *into, size_t size,
                        tp_on_done *on_filled, void *self);
/* Stops either kind of reading. */
void tp_connection_pause(tp_connection *connection);

/* Copies the bytes. If they cannot be sent, the reading side sees the stream end. */
void tp_connection_write(tp_connection *connection, const void *bytes, size_t size);
size_t tp_connection_unsent_bytes(const tp_connection *connection);

tp_peer tp_connection_peer(const tp_connection *connection);
