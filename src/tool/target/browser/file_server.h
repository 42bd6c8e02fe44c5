/* Serves a folder on a free loopback port, with its files as they are. */
#pragma once

#include "tool/base/error.h"

typedef struct tp_file_server tp_file_server;

/* NULL on failure. */
tp_file_server *tp_file_server_open(const char *folder, tp_error *error);
/* Accepts NULL. */
void tp_file_server_close(tp_file_server *server);

/* The address of the folder's page. Free it. */
char *tp_file_server_url(const tp_file_server *server);
