#include "tool/host/socket.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static const int socket_flags = SOCK_NONBLOCK | SOCK_CLOEXEC;
static const int on = 1;

typedef union socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} socket_address;

/* `fd` if `succeeded`. Otherwise closes it, and returns the cause. */
static int keep_if(bool succeeded, int fd)
{
    if (succeeded)
        return fd;
    int cause = errno;
    close(fd);
    return -cause;
}

static int open_unix(const char *path, bool listening)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address.sun_path)
        return -ENAMETOOLONG;
    memcpy(address.sun_path, path, strlen(path));

    int fd = socket(AF_UNIX, SOCK_STREAM | socket_flags, 0);
    if (fd < 0)
        return -errno;
    const struct sockaddr *generic = (const struct sockaddr *)&address;
    return keep_if(listening ? bind(fd, generic, sizeof address) == 0 && listen(fd, SOMAXCONN) == 0
                             : connect(fd, generic, sizeof address) == 0,
                   fd);
}

int tp_socket_connect(const char *path)
{
    return open_unix(path, false);
}

int tp_socket_listen(const char *path)
{
    return open_unix(path, true);
}

static bool look_up_name(const char *host, socket_address *address)
{
    struct addrinfo *found;
    if (getaddrinfo(host, NULL, &(struct addrinfo){.ai_family = AF_INET}, &found) != 0)
        return false;
    memcpy(&address->v4, found->ai_addr, sizeof address->v4);
    freeaddrinfo(found);
    return true;
}

static bool resolve(const char *host, int port, socket_address *address)
{
    *address =
        (socket_address){.v6 = {.sin6_family = AF_INET6, .sin6_port = htons((uint16_t)port)}};
    if (inet_pton(AF_INET6, host, &address->v6.sin6_addr) == 1)
        return true;
    address->v4 = (struct sockaddr_in){.sin_family = AF_INET};
    bool found =
        inet_pton(AF_INET, host, &address->v4.sin_addr) == 1 || look_up_name(host, address);
    address->v4.sin_port = htons((uint16_t)port);
    return found;
}

int tp_socket_listen_tcp(const char *host, int *port)
{
    socket_address address;
    if (!resolve(host, *port, &address))
        return -ENXIO;
    int fd = socket(address.any.sa_family, SOCK_STREAM | socket_flags, 0);
    if (fd < 0)
        return -errno;
    bool is_v4 = address.any.sa_family == AF_INET;
    socklen_t size = is_v4 ? sizeof address.v4 : sizeof address.v6;
    bool listens = setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
                   bind(fd, &address.any, size) == 0 && listen(fd, SOMAXCONN) == 0 &&
                   getsockname(fd, &address.any, &size) == 0;
    *port = ntohs(is_v4 ? address.v4.sin_port : address.v6.sin6_port);
    return keep_if(listens, fd);
}

int tp_socket_accept_tcp(int listening)
{
    int fd = accept4(listening, NULL, NULL, socket_flags);
    if (fd < 0)
        return -errno;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    return fd;
}

ptrdiff_t tp_socket_send(int fd, const void *bytes, size_t size)
{
    ssize_t count = send(fd, bytes, size, MSG_NOSIGNAL);
    return count < 0 ? -errno : count;
}

ptrdiff_t tp_socket_receive(int fd, void *bytes, size_t size)
{
    ssize_t count = recv(fd, bytes, size, 0);
    return count < 0 ? -errno : count;
}

void tp_socket_close(int fd)
{
    close(fd);
}
