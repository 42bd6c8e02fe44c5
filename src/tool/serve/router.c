#include "tool/serve/router.h"

#include "common/clr_events.h"
#include "tool/base/log.h"
#include "tool/base/units.h"
#include "tool/host/interrupt.h"
#include "tool/host/queued_stream.h"
#include "tool/target/browser/advice.h"
#include "tool/target/discover.h"
#include "tool/target/runtime_list.h"

#include <inttypes.h>
#include <time.h>

enum {
    MAX_TOOL_PORTS = 3,
    MAX_CALLS = 256,
    TICK_NS = 200 * TP_NS_PER_MS,
    /* A page dials again as soon as it has taken a command, unless it was closed just then. */
    REDIAL_NS = 2 * TP_NS_PER_S,
};

/* One connection from a tool: a command, and then whatever the page answers. */
typedef struct routed_call {
    struct router *router;
    tp_connection *tool; /* NULL once the call is over */
    tp_connection *page; /* NULL until the command is sent */
    tp_buffer command;
    int64_t complete_ns; /* when the whole command had come; 0 before */
} routed_call;

/* A socket on which tools reach us. */
typedef struct tool_port {
    tp_port port;
    tp_port_listener *listener;
} tool_port;

typedef struct router {
    tp_runtime_list pages;
    tp_runtime *page;  /* the one that tools get, held; or NULL */
    int64_t active_ns; /* when it was last seen with a connection */
    tool_port tool_ports[MAX_TOOL_PORTS];
    size_t tool_port_count;
    TP_VEC(routed_call *) calls; /* oldest first */
    bool owes_advice; /* the page is on a server that may not isolate it, and we have not said so */
} router;

static void end_call(routed_call *self)
{
    tp_connection_close(&self->tool);
    tp_connection_close(&self->page);
    tp_buffer_free(&self->command);
}

/* The page is not read again until the tool has taken all of this. */
static void on_page_bytes(void *argument, const uint8_t *bytes, size_t size)
{
    routed_call *self = argument;
    if (size == 0) {
        end_call(self);
        return;
    }
    tp_connection_write(self->tool, bytes, size);
    if (tp_connection_unsent_bytes(self->tool) > 0)
        tp_connection_pause(self->page);
}

/* A tool says nothing after its command, so it has left. */
static void on_tool_left(void *argument, const uint8_t *bytes, size_t size)
{
    (void)bytes, (void)size;
    end_call(argument);
}

/* Called for the header, and again for the payload. */
static void on_command_bytes(void *argument, int failure)
{
    routed_call *self = argument;
    tp_ipc_header header;
    if (failure || tp_ipc_read_header(self->command.bytes, &header) != 0) {
        end_call(self);
        return;
    }
    size_t size = TP_IPC_HEADER_BYTES + header.payload_bytes;
    if (self->command.size < size) {
        tp_connection_fill(self->tool, &self->command, size, on_command_bytes, self);
        return;
    }
    self->complete_ns = tp_now_ns();
    tp_connection_read(self->tool, on_tool_left, self);
    if (!self->router->page)
        tp_log_note("A tool is waiting for a page.");
}

static void on_tool(void *argument, tp_connection *connection)
{
    router *self = argument;
    if (self->calls.count == MAX_CALLS) {
        tp_connection_close(&connection);
        return;
    }
    routed_call *added = tp_alloc(1, sizeof *added);
    *added = (routed_call){.router = self, .tool = connection};
    TP_PUSH(self->calls, added);
    tp_connection_fill(connection, &added->command, TP_IPC_HEADER_BYTES, on_command_bytes, added);
}

static bool asks_for_samples(const tp_buffer *command)
{
    tp_ipc_header header;
    if (tp_ipc_read_header(command->bytes, &header) != 0 ||
        header.command < TP_IPC_COLLECT_TRACING || header.command > TP_IPC_COLLECT_TRACING6)
        return false;
    tp_cursor payload = tp_buffer_cursor(command);
    tp_cursor_skip(&payload, TP_IPC_HEADER_BYTES);
    tp_ipc_collect request;
    if (tp_ipc_read_collect(&payload, header.command, &request) != 0)
        return false;
    bool asks = tp_provider_list_find(&request.providers, TP_SAMPLE_PROVIDER) != NULL;
    tp_provider_list_free(&request.providers);
    return asks;
}

static void send_to_page(routed_call *self, tp_runtime *page)
{
    if (self->router->owes_advice && asks_for_samples(&self->command)) {
        self->router->owes_advice = false;
        tp_log_note(TP_ADVICE_ISOLATION);
    }
    self->page = tp_runtime_take_idle(page);
    tp_connection_write(self->page, self->command.bytes, self->command.size);
}

static bool is_page_in_use(const router *self)
{
    TP_EACH (item, self->calls) {
        if ((*item)->page)
            return true;
    }
    return false;
}

/* The newest page, which after a reload is the only one. A trace must be stopped where it was
 * started, so the choice stands while a tool is using it. */
static void choose_page(router *self)
{
    bool in_use = is_page_in_use(self);
    if (self->page && (in_use || self->page->idle))
        self->active_ns = tp_now_ns();
    else if (self->page && tp_now_ns() - self->active_ns > REDIAL_NS)
        self->page->gone = true;
    if (in_use)
        return;

    tp_runtime *newest = NULL;
    TP_EACH (page, self->pages.runtimes) {
        if (!(*page)->gone)
            newest = *page;
    }
    if (newest == self->page)
        return;
    if (self->page)
        self->page->held = false;
    self->page = newest;
    self->active_ns = tp_now_ns();
    if (newest) {
        newest->held = true;
        tp_log_note("Routing to page %" PRIu64 ".", newest->pid);
    } else {
        tp_log_note("The page has gone. Waiting for another.");
    }
}

static void advance_calls(router *self)
{
    size_t kept = 0;
    TP_EACH (item, self->calls) {
        routed_call *call = *item;
        bool waiting = call->tool && call->complete_ns && !call->page;
        if (waiting && self->page && self->page->idle)
            send_to_page(call, self->page);
        if (call->page && tp_connection_unsent_bytes(call->tool) == 0)
            tp_connection_read(call->page, on_page_bytes, call);
        if (call->tool)
            self->calls.items[kept++] = call;
        else
            free(call);
    }
    self->calls.count = kept;
}

static bool check_patience(const router *self, int64_t patience_ns, tp_error *error)
{
    TP_EACH (item, self->calls) {
        int64_t since_ns = (*item)->complete_ns;
        if (patience_ns && !self->page && since_ns && tp_now_ns() - since_ns > patience_ns)
            return tp_fail(error, TP_EXIT_UNREACHED,
                           "no page connected within --runtime-timeout. Open the page sooner.");
    }
    return true;
}

static bool open_listener(router *self, const char *path, tp_error *error)
{
    tool_port *opened = &self->tool_ports[self->tool_port_count];
    if (!tp_port_open(&opened->port, path, error))
        return false;
    self->tool_port_count++;
    opened->listener = tp_port_listener_open(&opened->port, on_tool, self);
    return true;
}

/* The stock tools list a process by the first name. They take it for a router, whose events carry
 * another pid, by the second, provided that it is no older. */
static bool open_listeners(router *self, const char *ipc_path, tp_error *error)
{
    const char *kinds[] = {"", "dsrouter-"};
    for (size_t i = 0; i < TP_COUNT_OF(kinds); i++) {
        char *path = tp_format("%s/dotnet-diagnostic-%s%d-%lld-socket", tp_temporary_folder(),
                               kinds[i], (tp_pid)tp_own_pid(), (long long)time(NULL));
        bool opened = open_listener(self, path, error);
        free(path);
        if (!opened)
            return false;
    }
    return !ipc_path || open_listener(self, ipc_path, error);
}

static bool route(router *self, const tp_bridge *bridge, int64_t patience_ns, tp_error *error)
{
    tp_log_note("Tools reach the page as process %d: `tracepipe collect -p %d`, or dotnet-trace, "
                "dotnet-counters or dotnet-gcdump with the same -p. Ctrl+C stops.",
                (tp_pid)tp_own_pid(), (tp_pid)tp_own_pid());
    while (tp_interrupt_take() == TP_INTERRUPT_NONE) {
        if (!tp_bridge_check(bridge, error) || !check_patience(self, patience_ns, error))
            return false;
        tp_runtime_list_advance(&self->pages);
        choose_page(self);
        advance_calls(self);
        tp_loop_wait(TICK_NS);
    }
    return true;
}

static void close_router(router *self)
{
    TP_EACH (item, self->calls) {
        end_call(*item);
        free(*item);
    }
    TP_VEC_FREE(self->calls);
    for (size_t i = 0; i < self->tool_port_count; i++) {
        tp_port_listener_close(&self->tool_ports[i].listener);
        tp_port_remove(&self->tool_ports[i].port);
    }
    tp_runtime_list_free(&self->pages);
    tp_interrupt_unwatch();
}

bool tp_router_run(const tp_bridge_options *options, const char *ipc_path, int64_t patience_ns,
                   tp_error *error)
{
    tp_port port;
    if (!tp_port_open_private(&port, error))
        return false;
    router self = {.owes_advice = !options->serve};
    tp_interrupt_watch(false);
    tp_queue_standard_streams();
    tp_queued_streams_hurry();
    self.pages.of_pages = true;
    tp_runtime_list_listen(&self.pages, &port, 0);

    tp_bridge *bridge =
        open_listeners(&self, ipc_path, error) ? tp_bridge_open(options, port.path, error) : NULL;
    bool routed = bridge && route(&self, bridge, patience_ns, error);
    tp_bridge_close(bridge);
    close_router(&self);
    tp_port_remove(&port);
    return routed;
}
