/* The diagnostic server: its ports and their connections. These functions need the lock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

void tp_server_listen_default(bool beside_dotnet, bool suspends);
/* Adds ports in the syntax of DOTNET_DiagnosticPorts: "address[,tag]...;address...". */
int tp_server_add_ports(const char *text);
/* Whether a port that suspends the start has yet to be resumed. */
bool tp_server_is_suspended(void);

/* For the service. */
uint64_t tp_server_poll(void);
/* The child of a fork must not remove its parent's sockets. */
void tp_server_close(bool remove_addresses);
