/* What the parts of the bridge share. Once it is open, only its thread touches any of this, apart
 * from the atomics. */
#pragma once

#include "tool/target/browser/access.h"
#include "tool/target/browser/bridge.h"
#include "tool/target/browser/site.h"
#include "tool/target/browser/web_server.h"

/* Paths that are ours and not the app's. connect.js has them too. */
#define TP_SCRIPT_PATH "/.tracepipe/connect.js"
#define TP_NO_DIAGNOSTICS_PATH "/.tracepipe/no-diagnostics"
#define TP_OTHER_PORT_PATH "/.tracepipe/other-port"

#define TP_RELAY_PROTOCOL "tracepipe-relay"

/* The text of connect.js, which the build embeds. */
extern const char tp_connect_script[];

struct tp_bridge {
    tp_bridge_options options;
    char *port_path;
    tp_web_server web;
    tp_access access;
    tp_site site;
    bool page_seen;
    unsigned refusals;
    lws_sorted_usec_list_t hint_timer;

    const char *_Atomic page_error; /* set by the thread: why no page will connect, or NULL */
    _Atomic int64_t page_due_ns;    /* set by the thread: no page is expected after this */
};

/* libwebsockets' per-connection memory, for a page's request or WebSocket. */
typedef struct tp_page_request {
    tp_buffer body;         /* a reply made in memory, after LWS_PRE spare bytes */
    struct tp_relay *relay; /* once it is a WebSocket */
} tp_page_request;

static inline tp_bridge *tp_bridge_of(struct lws *connection)
{
    return lws_context_user(lws_get_context(connection));
}

/* As every libwebsockets callback, these return nonzero to close the connection. */

/* Serves files, admits WebSockets, and passes their events on to tp_relay_on_page. */
int tp_http_on_event(struct lws *connection, enum lws_callback_reasons reason, void *user,
                     void *bytes, size_t size);

/* The two ends of a relay. */
int tp_relay_on_page(struct lws *page, enum lws_callback_reasons reason, void *user, void *bytes,
                     size_t size);
int tp_relay_on_tool(struct lws *tool, enum lws_callback_reasons reason, void *user, void *bytes,
                     size_t size);
