/* The TCP socket behind --listen. It is ours and not libwebsockets', which does not say why it
 * could not bind. */
#pragma once

#include "tool/base/error.h"
#include "tool/target/browser/access.h"

/* Returns a non-blocking listening socket for HOST:PORT, or -1 with the error set. `bound` gets the
 * host as it was given, and the port that was bound. */
int tp_listener_open(const char *address, tp_authority *bound, tp_error *error);

/* HOST:PORT as a client on this machine reaches that socket. Free it. */
char *tp_listener_authority(const tp_authority *bound);
