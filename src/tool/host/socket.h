/* Unix stream sockets: non-blocking, close-on-exec. Failure is a negative errno. */
#pragma once

#include "common/buffer.h"

#include <sys/socket.h>

/* `path` may be longer than a socket address holds. -EAGAIN while the backlog is full. */
int tp_socket_connect(const char *path);
int tp_socket_listen(const char *path);

/* Who is at the other end. The pid is in our namespace, and 0 if it has no number there. */
struct ucred tp_socket_peer(int fd);

/* Reads until `into` holds `size` bytes, and never beyond. Returns 0 once it does, -EAGAIN while
 * more is to come, and -ECONNRESET at the end of the stream. */
int tp_socket_fill(int fd, tp_buffer *into, size_t size);
