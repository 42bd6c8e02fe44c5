#include "tool/base/log.h"
#include "tool/base/memory.h"
#include "tool/base/units.h"
#include "tool/target/browser/advice.h"
#include "tool/target/browser/server.h"

enum {
    HINT_DELAY_SECONDS = 10
};

/* The first one takes HTTP, and WebSockets that ask for no subprotocol. */
static const struct lws_protocols PROTOCOLS[] = {
    {.name = "http",
     .callback = tp_http_on_event,
     .per_session_data_size = sizeof(tp_page_request),
     .rx_buffer_size = TP_WEB_RECEIVE_BYTES},
    {.name = TP_RELAY_PROTOCOL, .callback = tp_relay_on_tool},
    TP_WEB_LISTENER_PROTOCOL,
    {0},
};

static void hint_if_alone(lws_sorted_usec_list_t *timer)
{
    const tp_bridge *bridge = lws_container_of(timer, tp_bridge, hint_timer);
    if (bridge->page_seen)
        return;
    if (tp_bridge_expects_page(bridge)) {
        lws_sul_schedule(bridge->web.context, 0, timer, hint_if_alone, LWS_US_PER_SEC);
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
    if (bridge->options.serve)
        tp_log_note("Serving %s. Open http://%s%s%s in a browser.", bridge->options.serve,
                    bridge->web.authority, bridge->site.base, bridge->site.page);
    else
        tp_log_note("Listening on ws://%s/diagnostics for a page. Load it with "
                    "DOTNET_DiagnosticPorts set to that address, or give the address to "
                    "getDotnetRuntime(0).connectDSRouter() or tracepipe.connect() in its console.",
                    bridge->web.authority);
}

static bool start(tp_bridge *bridge, tp_error *error)
{
    const tp_bridge_options *options = &bridge->options;
    if (options->serve && !tp_site_open(&bridge->site, options->serve, error))
        return false;
    const char *address = options->listen ? options->listen : TP_BRIDGE_DEFAULT_LISTEN;
    if (!tp_web_server_open(&bridge->web, address, PROTOCOLS, bridge, error))
        return false;
    bridge->access = (tp_access){bridge->web.bound, options->allowed_origins};
    lws_sul_schedule(bridge->web.context, 0, &bridge->hint_timer, hint_if_alone,
                     HINT_DELAY_SECONDS * LWS_US_PER_SEC);
    if (!tp_web_server_start(&bridge->web, error))
        return false;
    if (!options->is_for_own_browser)
        announce(bridge);
    return true;
}

tp_bridge *tp_bridge_open(const tp_bridge_options *options, const char *port_path, tp_error *error)
{
    tp_bridge *bridge = tp_alloc(1, sizeof *bridge);
    bridge->options = *options;
    bridge->port_path = tp_strdup(port_path);
    if (start(bridge, error))
        return bridge;
    tp_bridge_close(bridge);
    return NULL;
}

bool tp_bridge_check(const tp_bridge *bridge, tp_error *error)
{
    const char *page_error = bridge->page_error;
    return !page_error || tp_fail(error, TP_EXIT_UNREACHED, "%s", page_error);
}

bool tp_bridge_expects_page(const tp_bridge *bridge)
{
    return tp_now_ns() < bridge->page_due_ns;
}

void tp_bridge_close(tp_bridge *bridge)
{
    if (!bridge)
        return;
    tp_web_server_close(&bridge->web);
    tp_site_close(&bridge->site);
    free(bridge->port_path);
    free(bridge);
}
