#include "tool/target/browser/file_server.h"

#include "tool/base/memory.h"
#include "tool/target/browser/site.h"
#include "tool/target/browser/web_server.h"

enum {
    HEADER_BYTES = 1024
};

struct tp_file_server {
    tp_web_server web;
    tp_site site;
};

static int answer(struct lws *connection, const char *path)
{
    const tp_file_server *server = lws_context_user(lws_get_context(connection));
    char host[HEADER_BYTES] = "";
    char accepted[HEADER_BYTES] = "";
    (void)lws_hdr_copy(connection, host, sizeof host, WSI_TOKEN_HOST);
    (void)lws_hdr_copy(connection, accepted, sizeof accepted, WSI_TOKEN_HTTP_ACCEPT);
    bool is_allowed = lws_hdr_total_length(connection, WSI_TOKEN_GET_URI) > 0 &&
                      tp_access_allows_host(&(tp_access){server->web.bound, NULL}, host);
    char *file =
        is_allowed ? tp_site_find(&server->site, path, strstr(accepted, "text/html")) : NULL;
    if (!file) {
        (void)lws_return_http_status(
            connection, is_allowed ? HTTP_STATUS_NOT_FOUND : HTTP_STATUS_FORBIDDEN, NULL);
        return -1;
    }
    int result = lws_serve_http_file(connection, file, tp_site_mime_type(file), NULL, 0);
    free(file);
    return result > 0 ? lws_http_transaction_completed(connection) : result;
}

static int on_event(struct lws *connection, enum lws_callback_reasons reason, void *user,
                    void *bytes, size_t size)
{
    (void)user;
    (void)size;
    if (reason == LWS_CALLBACK_HTTP)
        return answer(connection, bytes);
    if (reason == LWS_CALLBACK_HTTP_FILE_COMPLETION)
        return lws_http_transaction_completed(connection);
    return reason == LWS_CALLBACK_HTTP_CONFIRM_UPGRADE ? -1 : 0;
}

static const struct lws_protocols PROTOCOLS[] = {
    {.name = "http", .callback = on_event},
    TP_WEB_LISTENER_PROTOCOL,
    {0},
};

tp_file_server *tp_file_server_open(const char *folder, tp_error *error)
{
    tp_file_server *server = tp_alloc(1, sizeof *server);
    if (tp_site_open_any(&server->site, folder, error) &&
        tp_web_server_open(&server->web, "127.0.0.1:0", PROTOCOLS, server, error) &&
        tp_web_server_start(&server->web, error))
        return server;
    tp_file_server_close(server);
    return NULL;
}

void tp_file_server_close(tp_file_server *server)
{
    if (!server)
        return;
    tp_web_server_close(&server->web);
    tp_site_close(&server->site);
    free(server);
}

char *tp_file_server_url(const tp_file_server *server)
{
    return tp_format("http://%s%s%s", server->web.authority, server->site.base, server->site.page);
}
