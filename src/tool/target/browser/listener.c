#include "tool/target/browser/listener.h"

#include "tool/base/memory.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <unistd.h>

typedef union endpoint {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} endpoint;

static bool look_up_name(const char *host, endpoint *place)
{
    struct addrinfo *found;
    if (getaddrinfo(host, NULL, &(struct addrinfo){.ai_family = AF_INET}, &found) != 0)
        return false;
    memcpy(&place->v4, found->ai_addr, sizeof place->v4);
    freeaddrinfo(found);
    return true;
}

static bool resolve(const tp_authority *authority, endpoint *place)
{
    uint16_t port = htons((uint16_t)authority->port);
    *place = (endpoint){.v6 = {.sin6_family = AF_INET6, .sin6_port = port}};
    if (inet_pton(AF_INET6, authority->host, &place->v6.sin6_addr) == 1)
        return true;
    place->v4 = (struct sockaddr_in){.sin_family = AF_INET};
    bool found = inet_pton(AF_INET, authority->host, &place->v4.sin_addr) == 1 ||
                 look_up_name(authority->host, place);
    place->v4.sin_port = port;
    return found;
}

/* Fills in the port that was chosen. */
static bool bind_and_listen(int fd, endpoint *place)
{
    int on = 1;
    socklen_t size = place->any.sa_family == AF_INET ? sizeof place->v4 : sizeof place->v6;
    return setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
           bind(fd, &place->any, size) == 0 && listen(fd, SOMAXCONN) == 0 &&
           getsockname(fd, &place->any, &size) == 0;
}

static void explain(tp_error *error, const char *address, int port, int cause)
{
    if (cause == EADDRINUSE)
        tp_error_set(error, TP_EXIT_UNREACHED,
                     "cannot listen on %s: port %d is already in use. Stop the program that has "
                     "it, or choose another with --listen HOST:PORT.",
                     address, port);
    else
        tp_error_set(error, TP_EXIT_UNREACHED,
                     "cannot listen on %s: %s. Choose another address with --listen HOST:PORT.",
                     address, strerror(cause));
}

int tp_listener_open(const char *address, tp_authority *bound, tp_error *error)
{
    endpoint place;
    if (!tp_authority_parse(address, bound) || bound->port < 0 || !resolve(bound, &place)) {
        tp_error_set(error, TP_EXIT_USAGE,
                     "--listen takes HOST:PORT, such as 127.0.0.1:8088, and '%s' is not one.",
                     address);
        return -1;
    }
    int fd = socket(place.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0 && bind_and_listen(fd, &place)) {
        bound->port =
            ntohs(place.any.sa_family == AF_INET ? place.v4.sin_port : place.v6.sin6_port);
        return fd;
    }
    explain(error, address, bound->port, errno);
    if (fd >= 0)
        close(fd);
    return -1;
}

char *tp_listener_authority(const tp_authority *bound)
{
    if (strcmp(bound->host, "0.0.0.0") == 0 || strcmp(bound->host, "::") == 0)
        return tp_format("localhost:%d", bound->port);
    if (strchr(bound->host, ':'))
        return tp_format("[%s]:%d", bound->host, bound->port);
    return tp_format("%s:%d", bound->host, bound->port);
}
