#include "tool/host/socket.h"

#include <errno.h>
#include <stdbool.h>
#include <uv.h>

typedef union socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} socket_address;

static const int on = 1;

static int last_failure(void)
{
    switch (WSAGetLastError()) {
    case WSAEWOULDBLOCK:
        return -EAGAIN;
    case WSAEADDRINUSE:
        return -EADDRINUSE;
    case WSAEADDRNOTAVAIL:
        return -EADDRNOTAVAIL;
    case WSAEACCES:
        return -EACCES;
    default:
        return -EIO;
    }
}

/* Runtimes use named pipes here. Only the verbs for browsers ask, and those need Linux. */
int tp_socket_connect(const char *path)
{
    (void)path;
    return -ENOTSUP;
}

static bool resolve(const char *host, int port, socket_address *address)
{
    if (uv_ip6_addr(host, port, &address->v6) == 0)
        return true;
    struct addrinfo *found;
    if (getaddrinfo(host, NULL, &(struct addrinfo){.ai_family = AF_INET}, &found) != 0)
        return false;
    memcpy(&address->v4, found->ai_addr, sizeof address->v4);
    address->v4.sin_port = htons((uint16_t)port);
    freeaddrinfo(found);
    return true;
}

static bool set_option(SOCKET socket, int level, int option)
{
    return setsockopt(socket, level, option, (const char *)&on, sizeof on) == 0;
}

/* A socket's handle fits in 32 bits, as every handle does. */
int tp_socket_listen_tcp(const char *host, int *port)
{
    (void)uv_default_loop(); /* which starts Winsock */
    socket_address address;
    if (!resolve(host, *port, &address))
        return -ENXIO;
    SOCKET listener = WSASocketW(address.any.sa_family, SOCK_STREAM, 0, NULL, 0,
                                 WSA_FLAG_OVERLAPPED | WSA_FLAG_NO_HANDLE_INHERIT);
    if (listener == INVALID_SOCKET)
        return last_failure();
    bool is_v4 = address.any.sa_family == AF_INET;
    int size = is_v4 ? sizeof address.v4 : sizeof address.v6;
    bool listens = set_option(listener, SOL_SOCKET, SO_EXCLUSIVEADDRUSE) &&
                   ioctlsocket(listener, FIONBIO, &(u_long){1}) == 0 &&
                   bind(listener, &address.any, size) == 0 && listen(listener, SOMAXCONN) == 0 &&
                   getsockname(listener, &address.any, &size) == 0;
    int result = listens ? (int)listener : last_failure();
    if (!listens)
        closesocket(listener);
    *port = ntohs(is_v4 ? address.v4.sin_port : address.v6.sin6_port);
    return result;
}

int tp_socket_accept_tcp(int listening)
{
    SOCKET client = accept((SOCKET)listening, NULL, NULL);
    if (client == INVALID_SOCKET)
        return last_failure();
    set_option(client, IPPROTO_TCP, TCP_NODELAY);
    return (int)client;
}

ptrdiff_t tp_socket_send(int fd, const void *bytes, size_t size)
{
    int count = send((SOCKET)fd, bytes, size < INT_MAX ? (int)size : INT_MAX, 0);
    return count < 0 ? last_failure() : count;
}

ptrdiff_t tp_socket_receive(int fd, void *bytes, size_t size)
{
    int count = recv((SOCKET)fd, bytes, size < INT_MAX ? (int)size : INT_MAX, 0);
    return count < 0 ? last_failure() : count;
}

void tp_socket_close(int fd)
{
    closesocket((SOCKET)fd);
}
