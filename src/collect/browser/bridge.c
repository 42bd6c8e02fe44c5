#include "base/log.h"
#include "base/memory.h"
#include "base/units.h"
#include "collect/browser/advice.h"
#include "collect/browser/listener.h"
#include "collect/browser/server.h"

#include <netinet/tcp.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#define LISTENER_PROTOCOL "tracepipe-listener"

enum {
    CONNECTION_LIMIT = 512,
    RECEIVE_BYTES = 64 << 10,
    HEADERS_LIMIT_BYTES = 32 << 10, /* cookies for localhost are shared between its ports */
    HINT_DELAY_SECONDS = 10,
};

static int on_listener(struct lws *listener, enum lws_callback_reasons reason, void *user,
                       void *bytes, size_t size)
{
    (void)user, (void)bytes, (void)size;
    if (reason != LWS_CALLBACK_RAW_RX_FILE)
        return 0;
    int fd = accept4(lws_get_socket_fd(listener), NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd >= 0) {
        int on = 1;
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
        lws_adopt_socket_vhost(tp_bridge_of(listener)->vhost, fd);
    }
    return 0;
}

/* The first one takes HTTP, and WebSockets that ask for no subprotocol. */
static const struct lws_protocols PROTOCOLS[] = {
    {.name = "http",
     .callback = tp_http_on_event,
     .per_session_data_size = sizeof(tp_visit),
     .rx_buffer_size = RECEIVE_BYTES},
    {.name = TP_RELAY_PROTOCOL, .callback = tp_relay_on_tool},
    {.name = LISTENER_PROTOCOL, .callback = on_listener},
    {0},
};

static void hint_if_alone(lws_sorted_usec_list_t *timer)
{
    const tp_bridge *bridge = lws_container_of(timer, tp_bridge, hint_timer);
    if (bridge->page_seen)
        return;
    if (tp_bridge_expects_page(bridge)) {
        lws_sul_schedule(bridge->context, 0, timer, hint_if_alone, LWS_US_PER_SEC);
        return;
    }
    if (bridge->page_due_ns)
        tp_log_note(
            "The page was opened, but nothing in it has connected. Look for errors in the "
            "browser's console. It must link libtracepipe's diagnostics flavour, or be .NET.");
    else
        tp_log_note("No page has connected yet. Open it, or reload it if it was open already.");
    if (!bridge->options.serve)
        tp_log_note("A .NET app must have been built with:\n" TP_ADVICE_DIAGNOSTICS);
}

static void announce(const tp_bridge *bridge)
{
    if (!tp_host_is_loopback(bridge->access.listen.host))
        tp_log_warning("listening beyond this machine, with no password and no encryption.");
    if (bridge->options.serve)
        tp_log_note("Serving %s. Open http://%s%s in a browser.", bridge->options.serve,
                    bridge->authority, bridge->site.base);
    else
        tp_log_note("Listening on ws://%s/diagnostics for a page. Load it with "
                    "DOTNET_DiagnosticPorts set to that address, or give the address to "
                    "getDotnetRuntime(0).connectDSRouter() or tracepipe.connect() in its console.",
                    bridge->authority);
}

static void *serve(void *argument)
{
    tp_bridge *bridge = argument;
    lws_sul_schedule(bridge->context, 0, &bridge->hint_timer, hint_if_alone,
                     HINT_DELAY_SECONDS * LWS_US_PER_SEC);
    while (!bridge->closing && lws_service(bridge->context, 0) >= 0)
        continue;
    return NULL;
}

static bool create_context(tp_bridge *bridge)
{
    struct lws_context_creation_info settings = {
        .options = LWS_SERVER_OPTION_EXPLICIT_VHOSTS,
        .port = CONTEXT_PORT_NO_LISTEN_SERVER,
        .protocols = PROTOCOLS,
        .user = bridge,
        .uid = -1,
        .gid = -1,
        .fd_limit_per_thread = CONNECTION_LIMIT,
        .pt_serv_buf_size = RECEIVE_BYTES,
        .max_http_header_data2 = HEADERS_LIMIT_BYTES,
    };
    lws_set_log_level(0, NULL);
    /* libwebsockets would ignore SIGPIPE for the whole tool. */
    struct sigaction on_broken_pipe;
    sigaction(SIGPIPE, NULL, &on_broken_pipe);
    bridge->context = lws_create_context(&settings);
    sigaction(SIGPIPE, &on_broken_pipe, NULL);
    bridge->vhost = bridge->context ? lws_create_vhost(bridge->context, &settings) : NULL;
    return bridge->vhost != NULL;
}

/* Takes `fd` over. */
static bool adopt_listener(tp_bridge *bridge, int fd)
{
    if (!create_context(bridge)) {
        close(fd);
        return false;
    }
    return lws_adopt_descriptor_vhost(bridge->vhost, LWS_ADOPT_RAW_FILE_DESC,
                                      (lws_sock_file_fd_type){.filefd = fd}, LISTENER_PROTOCOL,
                                      NULL) != NULL;
}

/* Signals stay with the thread that waits for Ctrl-C. */
static bool start_thread(tp_bridge *bridge)
{
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    bridge->thread_started = pthread_create(&bridge->thread, NULL, serve, bridge) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return bridge->thread_started;
}

static bool start(tp_bridge *bridge, tp_error *error)
{
    const tp_bridge_options *options = &bridge->options;
    if (options->serve && !tp_site_open(&bridge->site, options->serve, error))
        return false;
    int fd = tp_listener_open(options->listen ? options->listen : TP_BRIDGE_DEFAULT_LISTEN,
                              &bridge->access.listen, error);
    if (fd < 0)
        return false;
    bridge->authority = tp_listener_authority(&bridge->access.listen);
    if (!adopt_listener(bridge, fd) || !start_thread(bridge))
        return tp_fail(error, TP_EXIT_FAILED,
                       "cannot start the server on %s. Check the limits on files and threads.",
                       bridge->authority);
    announce(bridge);
    return true;
}

tp_bridge *tp_bridge_open(const tp_bridge_options *options, const char *port_path, tp_error *error)
{
    tp_bridge *bridge = tp_alloc(1, sizeof *bridge);
    bridge->options = *options;
    bridge->port_path = tp_strdup(port_path);
    bridge->access.allowed_origins = options->allowed_origins;
    if (start(bridge, error))
        return bridge;
    tp_bridge_close(bridge);
    return NULL;
}

bool tp_bridge_check(const tp_bridge *bridge, tp_error *error)
{
    const char *obstacle = bridge->obstacle;
    return !obstacle || tp_fail(error, TP_EXIT_UNREACHED, "%s", obstacle);
}

bool tp_bridge_expects_page(const tp_bridge *bridge)
{
    return tp_now_ns() < bridge->page_due_ns;
}

void tp_bridge_close(tp_bridge *bridge)
{
    if (!bridge)
        return;
    if (bridge->thread_started) {
        bridge->closing = true;
        lws_cancel_service(bridge->context);
        pthread_join(bridge->thread, NULL);
    }
    if (bridge->context)
        lws_context_destroy(bridge->context);
    tp_site_close(&bridge->site);
    free(bridge->authority);
    free(bridge->port_path);
    free(bridge);
}
