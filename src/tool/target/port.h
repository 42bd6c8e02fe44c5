/* A diagnostic port: a socket file on which we listen for runtimes. */
#pragma once

#include "tool/base/error.h"

typedef struct tp_port {
    int fd;
    char *path;
    char *folder; /* if we made one for it */
} tp_port;

/* Listens at the user's `path`. Replaces a socket that nobody listens on, and nothing else. */
bool tp_port_open(tp_port *port, const char *path, tp_error *error);
/* Listens in a new temporary folder that only our user can enter. */
bool tp_port_open_private(tp_port *port, tp_error *error);

/* Removes the socket file and our folder. The descriptor is the caller's to close. */
void tp_port_remove(tp_port *port);
/* Frees the paths and leaves the files. */
void tp_port_free(tp_port *port);
