/* Non-blocking sockets as plain descriptors, for libwebsockets, which polls them on a thread of its
 * own. The loop's connections are in tool/host/connection.h. Failure is a negative errno. */
#pragma once

#include <stddef.h>

/* Unix sockets. Connecting gives -EAGAIN while the backlog is full. */
int tp_socket_connect(const char *path);
int tp_socket_listen(const char *path);

/* Listens for TCP on an address or a name, and fills in `*port` if that is 0. -ENXIO if there is no
 * such host. */
int tp_socket_listen_tcp(const char *host, int *port);
int tp_socket_accept_tcp(int listening);

/* Each returns a count of bytes, or -EAGAIN if it would have to wait. */
ptrdiff_t tp_socket_send(int fd, const void *bytes, size_t size);
ptrdiff_t tp_socket_receive(int fd, void *bytes, size_t size);

void tp_socket_close(int fd);
