#include "tool/target/browser/listener.h"

#include "tool/base/memory.h"
#include "tool/host/socket.h"

#include <errno.h>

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
    bool parses = tp_authority_parse(address, bound) && bound->port >= 0;
    int fd = parses ? tp_socket_listen_tcp(bound->host, &bound->port) : -ENXIO;
    if (fd == -ENXIO)
        tp_error_set(error, TP_EXIT_USAGE,
                     "--listen takes HOST:PORT, such as 127.0.0.1:8088, and '%s' is not one.",
                     address);
    else if (fd < 0)
        explain(error, address, bound->port, -fd);
    return TP_MAX(fd, -1);
}

char *tp_listener_authority(const tp_authority *bound)
{
    if (strcmp(bound->host, "0.0.0.0") == 0 || strcmp(bound->host, "::") == 0)
        return tp_format("localhost:%d", bound->port);
    if (strchr(bound->host, ':'))
        return tp_format("[%s]:%d", bound->host, bound->port);
    return tp_format("%s:%d", bound->host, bound->port);
}
