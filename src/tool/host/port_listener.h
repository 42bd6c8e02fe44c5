/* Takes the connections that are made to a port. */
#pragma once

#include "tool/host/connection.h"
#include "tool/host/port.h"

typedef struct tp_port_listener tp_port_listener;

/* The connection is the callee's to close. */
typedef void tp_on_connection(void *self, tp_connection *connection);

/* While descriptors are short it takes connections slowly, so that none is refused. NULL if the
 * system has no room for a listener. */
tp_port_listener *tp_port_listener_open(const tp_port *port, tp_on_connection *on_connection,
                                        void *self);
/* Sets `*listener` to NULL, unless it is NULL. The port stays open. */
void tp_port_listener_close(tp_port_listener **listener);
