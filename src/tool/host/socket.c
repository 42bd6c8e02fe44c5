#include "tool/host/socket.h"

#include "tool/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include <sys/un.h>
#include <unistd.h>

static int open_socket(const char *path, bool listening)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address.sun_path)
        return -ENAMETOOLONG;
    memcpy(address.sun_path, path, strlen(path));

    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -errno;
    const struct sockaddr *generic = (const struct sockaddr *)&address;
    if (listening ? bind(fd, generic, sizeof address) == 0 && listen(fd, SOMAXCONN) == 0
                  : connect(fd, generic, sizeof address) == 0)
        return fd;
    int cause = errno;
    close(fd);
    return -cause;
}

int tp_socket_connect(const char *path)
{
    int fd = open_socket(path, false);
    if (fd != -ENAMETOOLONG)
        return fd;

    /* Going through /proc/PID/root makes paths long; a descriptor gives the file a short one. */
    int file = open(path, O_PATH | O_CLOEXEC);
    if (file < 0)
        return -errno;
    char *alias = tp_format("/proc/self/fd/%d", file);
    fd = open_socket(alias, false);
    free(alias);
    close(file);
    return fd;
}

int tp_socket_listen(const char *path)
{
    return open_socket(path, true);
}

struct ucred tp_socket_peer(int fd)
{
    struct ucred peer = {.uid = (uid_t)-1};
    socklen_t size = sizeof peer;
    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size);
    return peer;
}

int tp_socket_fill(int fd, tp_buffer *into, size_t size)
{
    while (into->size < size) {
        if (!tp_buffer_reserve(into, size - into->size))
            tp_out_of_memory();
        ssize_t count = read(fd, into->bytes + into->size, size - into->size);
        if (count <= 0)
            return count == 0 ? -ECONNRESET : -errno;
        into->size += (size_t)count;
    }
    return 0;
}
