/* Copies of a launch's diagnostic port, for descendants that cannot see the real one.
 *
 * A runtime waits at start-up until it reaches the port, and only the port can resume it. Where a
 * sandbox hides the socket, or somebody has removed it, we listen at the same path as that process
 * sees it. */
#pragma once

#include "tool/target/runtime_list.h"

#define TP_PORTS_VARIABLE "DOTNET_DiagnosticPorts"

typedef struct tp_port_copies {
    tp_runtime_list
        *runtime_list; /* gets the runtimes; its `family` is the root of those to look after */
    char *port_path;
    TP_VEC(struct tp_port_copy *) all;
    int64_t next_look_ns;
    tp_error failure; /* why a runtime cannot be helped; its code is 0 while there is none */
} tp_port_copies;

void tp_port_copies_init(tp_port_copies *port_copies, tp_runtime_list *runtime_list,
                         const char *port_path);
/* Removes the copies too. A zeroed one is fine. */
void tp_port_copies_free(tp_port_copies *port_copies);

/* Now and then, makes the copies that are needed and removes those that nobody sees. */
void tp_port_copies_advance(tp_port_copies *port_copies);
