/* Makes a web page look like any runtime that dials a reverse diagnostic port.
 *
 * A server on a thread of its own takes the page's WebSockets and joins each to a new connection to
 * a Unix socket that the caller listens on. It can also serve the app, and then connects it. */
#pragma once

#include "tool/base/error.h"

#define TP_BRIDGE_DEFAULT_LISTEN "127.0.0.1:8088"
#define TP_BRIDGE_ANY_PORT "127.0.0.1:0"

/* When a page that we serve connects. One on its own server decides that itself. */
typedef enum tp_page_start {
    TP_PAGE_HELD,    /* at once, and its entry point waits for ResumeRuntime */
    TP_PAGE_RUNNING, /* at once, waiting for nothing */
    TP_PAGE_SETTLED, /* once it has run for a moment, for a snapshot */
} tp_page_start;

/* The strings must outlive the bridge. */
typedef struct tp_bridge_options {
    const char *listen; /* HOST:PORT, where port 0 picks a free one; NULL for the default */
    const char *serve;  /* a folder, or NULL */
    const char *allowed_origins; /* comma-separated, besides this machine's own; or NULL */
    tp_page_start start;
    bool is_for_own_browser; /* so the user need not be told what to open */
} tp_bridge_options;

typedef struct tp_bridge tp_bridge;

/* Starts the server and tells the user where it is. `port_path` must be listening already.
 * Returns NULL with the error set. */
tp_bridge *tp_bridge_open(const tp_bridge_options *options, const char *port_path, tp_error *error);

/* False, with the error set, once a page has said that it can never connect. Call it a few times a
 * second while waiting for one. */
bool tp_bridge_check(const tp_bridge *bridge, tp_error *error);

/* Whether a page that we served is still loading, as it is just after a reload. */
bool tp_bridge_expects_page(const tp_bridge *bridge);

/* The address of the page that it serves. Free it. */
char *tp_bridge_page_url(const tp_bridge *bridge);
/* What connects a page from another server, if it runs before that page's scripts. Free it. */
char *tp_bridge_script(const tp_bridge *bridge);

/* Drops every connection. Accepts NULL. */
void tp_bridge_close(tp_bridge *bridge);
