/* Serves one page of text at /metrics. */
#pragma once

#include "common/buffer.h"
#include "tool/base/error.h"

typedef struct tp_metrics_server tp_metrics_server;

/* NULL on failure. */
tp_metrics_server *tp_metrics_server_open(const char *address, tp_error *error);
void tp_metrics_server_close(tp_metrics_server *server);

/* HOST:PORT. */
const char *tp_metrics_server_authority(const tp_metrics_server *server);
/* Replaces the page, taking its memory. */
void tp_metrics_server_publish(tp_metrics_server *server, tp_buffer page);
