#include "tool/serve/metrics_server.h"

#include "tool/target/browser/web_server.h"
#include "tool/write/prometheus.h"

enum {
    HEADER_BYTES = 1024
};

struct tp_metrics_server {
    tp_web_server web;
    uv_mutex_t lock; /* for `page` */
    tp_buffer page;
};

/* On loopback, a foreign Host is a web page that has pointed its own name at this machine. Beyond
 * it, scrapers use names that we cannot know. */
static bool admits(const tp_metrics_server *server, struct lws *connection)
{
    char host[HEADER_BYTES] = "";
    lws_hdr_copy(connection, host, sizeof host, WSI_TOKEN_HOST);
    return !tp_host_is_loopback(server->web.bound.host) ||
           tp_access_allows_host(&(tp_access){.listen = server->web.bound}, host);
}

/* Fills `body`, after the spare bytes that libwebsockets needs, and returns the status. */
static unsigned answer(struct lws *connection, const char *path, tp_buffer *body)
{
    tp_metrics_server *server = lws_context_user(lws_get_context(connection));
    tp_buffer_clear(body);
    tp_buffer_zeros(body, LWS_PRE);
    if (!admits(server, connection)) {
        tp_buffer_printf(body, "Use the host %s.\n", server->web.authority);
        return HTTP_STATUS_FORBIDDEN;
    }
    if (strcmp(path, "/metrics") != 0 || lws_hdr_total_length(connection, WSI_TOKEN_GET_URI) == 0) {
        tp_buffer_text(body, "There is only GET /metrics.\n");
        return HTTP_STATUS_NOT_FOUND;
    }
    uv_mutex_lock(&server->lock);
    tp_buffer_put(body, server->page.bytes, server->page.size);
    uv_mutex_unlock(&server->lock);
    return HTTP_STATUS_OK;
}

static int send_headers(struct lws *connection, unsigned status, const tp_buffer *body)
{
    uint8_t block[LWS_PRE + HEADER_BYTES];
    uint8_t *at = block + LWS_PRE;
    uint8_t *end = block + sizeof block;
    if (body->failed ||
        lws_add_http_common_headers(connection, status, TP_PROMETHEUS_MIME, body->size - LWS_PRE,
                                    &at, end) ||
        lws_finalize_write_http_header(connection, block + LWS_PRE, &at, end))
        return -1;
    lws_callback_on_writable(connection);
    return 0;
}

static int on_http(struct lws *connection, enum lws_callback_reasons reason, void *user,
                   void *bytes, size_t size)
{
    (void)size;
    tp_buffer *body = user;
    if (reason == LWS_CALLBACK_HTTP)
        return send_headers(connection, answer(connection, bytes, body), body);
    if (reason == LWS_CALLBACK_HTTP_WRITEABLE && body && body->size > 0) {
        int written = lws_write(connection, body->bytes + LWS_PRE, body->size - LWS_PRE,
                                LWS_WRITE_HTTP_FINAL);
        tp_buffer_free(body);
        return written < 0 || lws_http_transaction_completed(connection) ? -1 : 0;
    }
    if ((reason == LWS_CALLBACK_HTTP_DROP_PROTOCOL || reason == LWS_CALLBACK_CLOSED_HTTP) && body)
        tp_buffer_free(body);
    return reason == LWS_CALLBACK_HTTP_CONFIRM_UPGRADE ? -1 : 0;
}

static const struct lws_protocols PROTOCOLS[] = {
    {.name = "http", .callback = on_http, .per_session_data_size = sizeof(tp_buffer)},
    TP_WEB_LISTENER_PROTOCOL,
    {0},
};

tp_metrics_server *tp_metrics_server_open(const char *address, tp_error *error)
{
    tp_metrics_server *server = tp_alloc(1, sizeof *server);
    uv_mutex_init(&server->lock);
    tp_prometheus_write(&server->page, &(tp_series_list){0}, 0);
    if (tp_web_server_open(&server->web, address, PROTOCOLS, server, error) &&
        tp_web_server_start(&server->web, error))
        return server;
    tp_metrics_server_close(server);
    return NULL;
}

void tp_metrics_server_close(tp_metrics_server *server)
{
    tp_web_server_close(&server->web);
    uv_mutex_destroy(&server->lock);
    tp_buffer_free(&server->page);
    free(server);
}

const char *tp_metrics_server_authority(const tp_metrics_server *server)
{
    return server->web.authority;
}

void tp_metrics_server_publish(tp_metrics_server *server, tp_buffer page)
{
    uv_mutex_lock(&server->lock);
    tp_buffer_free(&server->page);
    server->page = page;
    uv_mutex_unlock(&server->lock);
}
