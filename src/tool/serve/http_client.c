#include "tool/serve/http_client.h"

#include "tool/base/text.h"
#include "tool/base/units.h"
#include "tool/target/browser/access.h"

#include <libwebsockets.h>

enum {
    HTTP_PORT = 80,
    HTTPS_PORT = 443,
    WRITE_BYTES = 16 << 10,
    KEPT_REPLY_BYTES = 1024,
    HEADER_BYTES = 32 << 10, /* a token can be long */
    MAX_CAUSE_BYTES = 256,
};

typedef struct url_parts {
    bool is_secure;
    char *authority_text;
    tp_authority authority;
    const char *path;
} url_parts;

typedef struct http_exchange {
    tp_http_post *post;
    tp_cursor unsent;
    lws_sorted_usec_list_t deadline;
    struct lws_context *context;
    bool is_done;
    char cause[MAX_CAUSE_BYTES];
} http_exchange;

/* Free `authority_text` in either case. */
static bool parse_url(const char *url, url_parts *parts)
{
    *parts = (url_parts){.is_secure = tp_text_starts_with(url, "https://"), .path = ""};
    if (!parts->is_secure && !tp_text_starts_with(url, "http://"))
        return false;
    const char *authority = strstr(url, "//") + strlen("//");
    parts->path = authority + strcspn(authority, "/");
    parts->authority_text = tp_format("%.*s", (int)(parts->path - authority), authority);
    for (const char *at = url; *at; at++)
        if ((unsigned char)*at <= ' ' || strchr("?#@", *at))
            return false;
    return tp_authority_parse(parts->authority_text, &parts->authority);
}

bool tp_http_check_url(const char *url, tp_error *error)
{
    url_parts parts;
    bool is_valid = parse_url(url, &parts);
    free(parts.authority_text);
    if (strchr(url, '@'))
        return tp_fail(error, TP_EXIT_USAGE,
                       "the URL has credentials, which every user could read in the list of "
                       "processes. Put them in a file, or in the environment.");
    if (!is_valid)
        return tp_fail(error, TP_EXIT_USAGE,
                       "'%s' is no URL of a server. Write it like http://localhost:4040.", url);
#ifndef LWS_WITH_TLS
    if (parts.is_secure)
        return tp_fail(error, TP_EXIT_UNSUPPORTED,
                       "this build has no TLS. Push over http to an agent on this machine.");
#endif
    return true;
}

bool tp_http_is_exposed(const char *url)
{
    url_parts parts;
    bool is_exposed =
        parse_url(url, &parts) && !parts.is_secure && !tp_host_is_loopback(parts.authority.host);
    free(parts.authority_text);
    return is_exposed;
}

static void finish(http_exchange *exchange, const char *cause)
{
    if (!exchange->is_done)
        snprintf(exchange->cause, sizeof exchange->cause, "%s", cause);
    exchange->is_done = true;
    lws_cancel_service(exchange->context);
}

static int add_header(struct lws *connection, tp_http_header header, uint8_t **at, uint8_t *end)
{
    return lws_add_http_header_by_name(connection, (const uint8_t *)header.name,
                                       (const uint8_t *)header.value, (int)strlen(header.value), at,
                                       end);
}

static int add_headers(struct lws *connection, const tp_http_post *post, uint8_t **at, size_t room)
{
    uint8_t *end = *at + room;
    char *length = tp_format("%zu", tp_cursor_left(&post->body));
    int failed = add_header(connection, (tp_http_header){"content-length:", length}, at, end);
    free(length);
    for (size_t i = 0; i < post->header_count; i++)
        failed |= add_header(connection, post->headers[i], at, end);
    lws_client_http_body_pending(connection, 1);
    lws_callback_on_writable(connection);
    return failed ? -1 : 0;
}

static int send_body(struct lws *connection, http_exchange *exchange)
{
    uint8_t block[LWS_PRE + WRITE_BYTES];
    size_t size = TP_MIN(tp_cursor_left(&exchange->unsent), (size_t)WRITE_BYTES);
    tp_cursor_copy(&exchange->unsent, block + LWS_PRE, size);
    bool is_last = tp_cursor_left(&exchange->unsent) == 0;
    if (is_last)
        lws_client_http_body_pending(connection, 0);
    if (lws_write(connection, block + LWS_PRE, size,
                  is_last ? LWS_WRITE_HTTP_FINAL : LWS_WRITE_HTTP) < 0)
        return -1;
    if (!is_last)
        lws_callback_on_writable(connection);
    return 0;
}

static int receive_reply(struct lws *connection)
{
    char block[LWS_PRE + KEPT_REPLY_BYTES];
    char *at = block + LWS_PRE;
    int size = KEPT_REPLY_BYTES;
    return lws_http_client_read(connection, &at, &size) < 0 ? -1 : 0;
}

static int on_client(struct lws *connection, enum lws_callback_reasons reason, void *user,
                     void *bytes, size_t size)
{
    (void)user;
    http_exchange *exchange = lws_context_user(lws_get_context(connection));
    tp_http_post *post = exchange->post;
    switch (reason) {
    case LWS_CALLBACK_CLIENT_APPEND_HANDSHAKE_HEADER:
        return add_headers(connection, post, bytes, size);
    case LWS_CALLBACK_CLIENT_HTTP_WRITEABLE:
        return send_body(connection, exchange);
    case LWS_CALLBACK_ESTABLISHED_CLIENT_HTTP:
        post->status = lws_http_client_http_response(connection);
        return 0;
    case LWS_CALLBACK_RECEIVE_CLIENT_HTTP:
        return receive_reply(connection);
    case LWS_CALLBACK_RECEIVE_CLIENT_HTTP_READ:
        tp_buffer_put(&post->reply, bytes, TP_MIN(size, KEPT_REPLY_BYTES - post->reply.size));
        return 0;
    case LWS_CALLBACK_CLIENT_CONNECTION_ERROR:
        finish(exchange, bytes ? bytes : "the connection failed");
        return 0;
    case LWS_CALLBACK_COMPLETED_CLIENT_HTTP:
    case LWS_CALLBACK_CLOSED_CLIENT_HTTP:
        finish(exchange, "it closed the connection");
        return 0;
    default:
        return 0;
    }
}

static void on_deadline(lws_sorted_usec_list_t *deadline)
{
    finish(lws_container_of(deadline, http_exchange, deadline), "it did not answer in time");
}

static struct lws_context *create_context(http_exchange *exchange, bool is_secure)
{
    static const struct lws_protocols PROTOCOLS[] = {{.name = "post", .callback = on_client}, {0}};
    struct lws_context_creation_info settings = {
        .options = is_secure ? LWS_SERVER_OPTION_DO_SSL_GLOBAL_INIT : 0,
        .port = CONTEXT_PORT_NO_LISTEN,
        .protocols = PROTOCOLS,
        .user = exchange,
        .uid = -1,
        .gid = -1,
        .fd_limit_per_thread = 8,
        .pt_serv_buf_size = HEADER_BYTES,
        .timeout_secs = (unsigned)(exchange->post->timeout_ns / TP_NS_PER_S + 1),
        /* It would take http_proxy from the environment, but not no_proxy. */
        .http_proxy_address = "",
#ifdef LWS_WITH_TLS
        .client_ssl_ca_filepath = exchange->post->ca_file,
#endif
    };
    lws_set_log_level(0, NULL);
    return lws_create_context(&settings);
}

static void run_exchange(http_exchange *exchange, const url_parts *url)
{
    size_t prefix = strlen(url->path) - tp_text_ends_with(url->path, "/");
    char *path = tp_format("%.*s%s", (int)prefix, url->path, exchange->post->path);
    int usual_port = url->is_secure ? HTTPS_PORT : HTTP_PORT;
    struct lws_client_connect_info request = {
        .context = exchange->context,
        .address = url->authority.host,
        .port = url->authority.port >= 0 ? url->authority.port : usual_port,
        .ssl_connection = (url->is_secure ? LCCSCF_USE_SSL : 0) | LCCSCF_HTTP_NO_FOLLOW_REDIRECT,
        .path = path,
        .host = url->authority_text,
        .method = "POST",
        .protocol = "post",
        .alpn = "http/1.1",
    };
    lws_sul_schedule(exchange->context, 0, &exchange->deadline, on_deadline,
                     exchange->post->timeout_ns / TP_NS_PER_US);
    if (!lws_client_connect_via_info(&request))
        finish(exchange, "the connection failed");
    while (!exchange->is_done && lws_service(exchange->context, 0) >= 0)
        continue;
    free(path);
}

bool tp_http_send(tp_http_post *post, tp_error *error)
{
    if (!tp_http_check_url(post->url, error))
        return false;
    url_parts url;
    (void)parse_url(post->url, &url);
    http_exchange exchange = {.post = post, .unsent = post->body, .cause = "TLS cannot be set up"};
    exchange.context = create_context(&exchange, url.is_secure);
    if (exchange.context) {
        run_exchange(&exchange, &url);
        lws_context_destroy(exchange.context);
    }
    free(url.authority_text);
    return post->status != 0 ||
           tp_fail(error, TP_EXIT_UNREACHED, "cannot reach %s: %s. Check the URL%s.", post->url,
                   exchange.cause, url.is_secure ? ", and the server's certificate" : "");
}
