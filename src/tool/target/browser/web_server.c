#include "tool/target/browser/web_server.h"

#include "tool/base/log.h"
#include "tool/host/socket.h"
#include "tool/target/browser/listener.h"

enum {
    CONNECTION_LIMIT = 512,
    HEADERS_LIMIT_BYTES = 32 << 10, /* cookies for localhost are shared between its ports */
};

int tp_web_server_on_listener(struct lws *listener, enum lws_callback_reasons reason, void *user,
                              void *bytes, size_t size)
{
    (void)user, (void)bytes, (void)size;
    if (reason != LWS_CALLBACK_RAW_RX_FILE)
        return 0;
    int fd = tp_socket_accept_tcp(lws_get_socket_fd(listener));
    if (fd >= 0)
        lws_adopt_socket_vhost(lws_get_vhost(listener), fd);
    return 0;
}

static bool create_context(tp_web_server *server, const struct lws_protocols *protocols,
                           void *owner)
{
    struct lws_context_creation_info settings = {
        .options = LWS_SERVER_OPTION_EXPLICIT_VHOSTS,
        .port = CONTEXT_PORT_NO_LISTEN_SERVER,
        .protocols = protocols,
        .user = owner,
        .uid = -1,
        .gid = -1,
        .fd_limit_per_thread = CONNECTION_LIMIT,
        .pt_serv_buf_size = TP_WEB_RECEIVE_BYTES,
        .max_http_header_data2 = HEADERS_LIMIT_BYTES,
    };
    lws_set_log_level(0, NULL);
    server->context = lws_create_context(&settings);
    server->vhost = server->context ? lws_create_vhost(server->context, &settings) : NULL;
    return server->vhost != NULL;
}

static bool fail_to_start(const tp_web_server *server, tp_error *error)
{
    return tp_fail(error, TP_EXIT_FAILED,
                   "cannot start the server on %s. Check the limits on files and threads.",
                   server->authority);
}

bool tp_web_server_open(tp_web_server *server, const char *address,
                        const struct lws_protocols *protocols, void *owner, tp_error *error)
{
    static const struct lws_protocols LISTENER = TP_WEB_LISTENER_PROTOCOL;
    int fd = tp_listener_open(address, &server->bound, error);
    if (fd < 0)
        return false;
    server->authority = tp_listener_authority(&server->bound);
    if (!create_context(server, protocols, owner)) {
        tp_socket_close(fd);
        return fail_to_start(server, error);
    }
    if (!lws_adopt_descriptor_vhost(server->vhost, LWS_ADOPT_RAW_FILE_DESC,
                                    (lws_sock_file_fd_type){.sockfd = fd}, LISTENER.name, NULL))
        return fail_to_start(server, error);
    if (!tp_host_is_loopback(server->bound.host))
        tp_log_warning("listening beyond this machine, with no password and no encryption.");
    return true;
}

static void serve(void *argument)
{
    tp_web_server *server = argument;
    while (!server->closing && lws_service(server->context, 0) >= 0)
        continue;
}

bool tp_web_server_start(tp_web_server *server, tp_error *error)
{
    server->thread_started = uv_thread_create(&server->thread, serve, server) == 0;
    return server->thread_started || fail_to_start(server, error);
}

void tp_web_server_close(tp_web_server *server)
{
    if (server->thread_started) {
        server->closing = true;
        lws_cancel_service(server->context);
        uv_thread_join(&server->thread);
    }
    if (server->context)
        lws_context_destroy(server->context);
    free(server->authority);
}
