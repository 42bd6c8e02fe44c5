/* One HTTP POST, with TLS if the URL asks for it, for a verb that has nothing else to do. */
#pragma once

#include "tool/base/error.h"
#include "tool/base/memory.h"

typedef struct tp_http_header {
    const char *name; /* in lower case, with its colon */
    const char *value;
} tp_http_header;

typedef struct tp_http_post {
    const char *url;
    const char *path; /* added to the URL's own */
    const tp_http_header *headers;
    size_t header_count;
    tp_cursor body;
    const char *ca_file; /* NULL for the system's certificates */
    int64_t timeout_ns;  /* for the whole exchange */

    unsigned status;
    tp_buffer reply; /* its first kilobyte; the caller frees it */
} tp_http_post;

/* Whether we can post to it. */
bool tp_http_check_url(const char *url, tp_error *error);
/* Whether what is sent to a valid URL could be read on its way. */
bool tp_http_is_exposed(const char *url);

/* False if no status came. Redirections are not followed, lest credentials go with them. */
bool tp_http_send(tp_http_post *post, tp_error *error);
