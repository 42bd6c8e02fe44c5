/* Copies of a launch's diagnostic port, for descendants that cannot see the real one.
 *
 * A runtime waits at start-up until it reaches the port, and only the port can resume it. Where a
 * sandbox hides the socket, or somebody has removed it, we listen at the same path as that process
 * sees it. */
#pragma once

#include "collect/roster.h"

#define TP_PORTS_VARIABLE "DOTNET_DiagnosticPorts"

typedef struct tp_outposts {
    tp_roster *roster; /* gets the runtimes; its `family` is the root of those to look after */
    char *port_path;
    TP_VEC(struct tp_outpost *) all;
    int64_t next_look_ns;
    tp_error failure; /* why a runtime cannot be helped; its code is 0 while there is none */
} tp_outposts;

void tp_outposts_init(tp_outposts *outposts, tp_roster *roster, const char *port_path);
/* Removes the copies too. A zeroed one is fine. */
void tp_outposts_free(tp_outposts *outposts);

/* Now and then, makes the copies that are needed and removes those that nobody sees. */
void tp_outposts_advance(tp_outposts *outposts);
