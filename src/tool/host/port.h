/* A diagnostic port: a socket file or a pipe's name, at which others reach us. */
#pragma once

#include "tool/base/error.h"
#include "tool/host/loop.h"

#define TP_PORTS_VARIABLE "DOTNET_DiagnosticPorts"

/* A zeroed one is closed. tool/host/port_listener.h takes its connections. */
typedef struct tp_port {
    char *path;
    char *folder; /* if we made one for it */
    int fd;       /* of the listening socket, where ports are sockets */
} tp_port;

/* Opens the user's `path`. Replaces a socket that nobody listens on, and nothing else. */
bool tp_port_open(tp_port *port, const char *path, tp_error *error);
/* Opens one with a new name, that only our user can reach. */
bool tp_port_open_private(tp_port *port, tp_error *error);

/* Binds a new pipe to the port. Returns 0 or one of libuv's codes. */
int tp_port_bind(const tp_port *port, uv_pipe_t *pipe);

/* What TP_PORTS_VARIABLE must be for a runtime to dial the port. Free it. */
char *tp_port_address(const tp_port *port);

/* Closes the port, and removes its file and our folder. */
void tp_port_remove(tp_port *port);
/* Closes it, and leaves the files to another process that has it open. */
void tp_port_free(tp_port *port);
