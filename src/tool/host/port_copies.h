/* Copies of a launch's diagnostic port, for descendants that cannot see the real one.
 *
 * A runtime waits at start-up until it reaches the port, and only the port can resume it. Where a
 * sandbox hides the socket, or somebody has removed it, we listen at the same path as that process
 * sees it. */
#pragma once

#include "tool/base/memory.h"
#include "tool/host/port_listener.h"

/* The caller sets the first four members. A zeroed one does nothing. */
typedef struct tp_port_copies {
    const char *port_path;
    tp_pid ancestor; /* of the processes to look at */
    tp_on_connection *on_connection;
    void *self;

    TP_VEC(struct tp_port_copy *) all;
    int64_t next_look_ns;
    tp_error failure; /* why a runtime cannot be helped; its code is 0 while there is none */
} tp_port_copies;

/* Now and then, makes the copies that are needed and removes those that nobody sees. */
void tp_port_copies_advance(tp_port_copies *port_copies);

/* Removes every copy. Advancing makes them anew. */
void tp_port_copies_free(tp_port_copies *port_copies);
