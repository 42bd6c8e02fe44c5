/* Who may talk to the server. Any web page can dial loopback, and any DNS name can point at it. */
#pragma once

#include <stdbool.h>

enum {
    TP_AUTHORITY_HOST_BYTES = 256
};

typedef struct tp_authority {
    char host[TP_AUTHORITY_HOST_BYTES]; /* an IPv6 address without its brackets */
    int port;                           /* -1 if none was given */
} tp_authority;

/* Reads HOST, HOST:PORT or [IPV6]:PORT. */
bool tp_authority_parse(const char *text, tp_authority *authority);

/* `localhost`, a name under it, or a loopback address. */
bool tp_host_is_loopback(const char *host);

typedef struct tp_access {
    tp_authority listen;
    const char *allowed_origins; /* comma-separated, or NULL */
} tp_access;

/* Whether a Host header names this server, and not another site's name that resolves to it. */
bool tp_access_allows_host(const tp_access *access, const char *host);

/* Whether a page from `origin` may make a request whose accepted Host header is `host`. */
bool tp_access_allows_origin(const tp_access *access, const char *origin, const char *host);
