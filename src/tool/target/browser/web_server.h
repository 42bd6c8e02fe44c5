/* A libwebsockets server on a thread of its own. Debian builds the library's support for libuv's
 * loop as a plug-in, which a static program cannot load. */
#pragma once

#include "tool/base/error.h"
#include "tool/target/browser/access.h"

#include <libwebsockets.h>
#include <stdatomic.h>
#include <uv.h>

enum {
    TP_WEB_RECEIVE_BYTES = 64 << 10
};

/* The last of a server's protocols, before {0}. The first takes HTTP. */
#define TP_WEB_LISTENER_PROTOCOL                                            \
    {                                                                       \
        .name = "tracepipe-listener", .callback = tp_web_server_on_listener \
    }
int tp_web_server_on_listener(struct lws *listener, enum lws_callback_reasons reason, void *user,
                              void *bytes, size_t size);

/* Starts zeroed. */
typedef struct tp_web_server {
    tp_authority bound;
    char *authority; /* HOST:PORT, as a client on this machine reaches it */
    struct lws_context *context;
    struct lws_vhost *vhost;
    uv_thread_t thread;
    bool thread_started;
    atomic_bool closing;
} tp_web_server;

/* Binds HOST:PORT. `owner` becomes the context's user pointer. Close the server even on failure. */
bool tp_web_server_open(tp_web_server *server, const char *address,
                        const struct lws_protocols *protocols, void *owner, tp_error *error);
/* From here on only the server's thread may call libwebsockets. */
bool tp_web_server_start(tp_web_server *server, tp_error *error);
void tp_web_server_close(tp_web_server *server);
