#include "tool/serve/router.h"

#include "common/clr_events.h"
#include "tool/base/log.h"
#include "tool/base/units.h"
#include "tool/host/interrupt.h"
#include "tool/host/socket.h"
#include "tool/target/browser/advice.h"
#include "tool/target/discover.h"
#include "tool/target/port.h"
#include "tool/target/runtime_list.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

enum {
    MAX_LISTENERS = 3,
    MAX_CALLS = 256,
    CHUNK_BYTES = 64 << 10,
    TICK_NS = 200 * TP_NS_PER_MS,
    SLOW_TOOL_TICK_NS = 2 * TP_NS_PER_MS,
    /* A page dials again as soon as it has taken a command, unless it was closed just then. */
    REDIAL_NS = 2 * TP_NS_PER_S,
};

/* One connection from a tool: a command, and then whatever the page answers. */
typedef struct call {
    struct router *router;
    int tool_fd; /* -1 once the call is over */
    int page_fd; /* -1 until the command is sent */
    tp_buffer command;
    int64_t complete_ns; /* when the whole command had come; 0 before */
    tp_buffer unsent;    /* the page is not read until the tool has taken this */
} call;

/* A socket on which tools reach us. */
typedef struct listener {
    struct router *router;
    tp_port port;
} listener;

typedef struct router {
    tp_loop loop;
    tp_runtime_list pages;
    tp_runtime *page;  /* the one that tools get, held; or NULL */
    int64_t active_ns; /* when it was last seen with a connection */
    listener listeners[MAX_LISTENERS];
    size_t listener_count;
    TP_VEC(call *) calls; /* oldest first */
    bool owes_advice; /* the page is on a server that may not isolate it, and we have not said so */
} router;

static void hang_up(call *self)
{
    tp_loop_close(&self->router->loop, &self->tool_fd);
    tp_loop_close(&self->router->loop, &self->page_fd);
    tp_buffer_free(&self->command);
    tp_buffer_free(&self->unsent);
}

static void send_to_tool(call *self)
{
    ssize_t sent = send(self->tool_fd, self->unsent.bytes, self->unsent.size, MSG_NOSIGNAL);
    if (sent >= 0)
        tp_buffer_consume(&self->unsent, (size_t)sent);
    else if (errno != EAGAIN)
        hang_up(self);
}

static void on_page_bytes(void *argument)
{
    call *self = argument;
    if (!tp_buffer_reserve(&self->unsent, CHUNK_BYTES))
        tp_out_of_memory();
    ssize_t size = read(self->page_fd, self->unsent.bytes, CHUNK_BYTES);
    if (size <= 0) {
        if (size == 0 || errno != EAGAIN)
            hang_up(self);
        return;
    }
    self->unsent.size = (size_t)size;
    send_to_tool(self);
    if (self->unsent.size > 0)
        tp_loop_unwatch(&self->router->loop, self->page_fd);
}

static void on_tool_bytes(void *argument)
{
    call *self = argument;
    if (self->complete_ns) { /* a tool says nothing more, so it has left */
        hang_up(self);
        return;
    }
    tp_ipc_header header = {0};
    int result = tp_socket_fill(self->tool_fd, &self->command, TP_IPC_HEADER_BYTES);
    if (result == 0)
        result = tp_ipc_read_header(self->command.bytes, &header);
    if (result == 0)
        result = tp_socket_fill(self->tool_fd, &self->command,
                                TP_IPC_HEADER_BYTES + header.payload_bytes);
    if (result == 0) {
        self->complete_ns = tp_now_ns();
        if (!self->router->page)
            tp_log_note("A tool is waiting for a page.");
    } else if (result != -EAGAIN) {
        hang_up(self);
    }
}

static void on_tool(void *argument)
{
    listener *socket_file = argument;
    router *self = socket_file->router;
    int fd = accept4(socket_file->port.fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0)
        return;
    if (self->calls.count == MAX_CALLS) {
        close(fd);
        return;
    }
    call *added = tp_alloc(1, sizeof *added);
    *added = (call){.router = self, .tool_fd = fd, .page_fd = -1};
    TP_PUSH(self->calls, added);
    tp_loop_watch(&self->loop, fd, on_tool_bytes, added);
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

static void put_through(call *self, tp_runtime *page)
{
    if (self->router->owes_advice && asks_for_samples(&self->command)) {
        self->router->owes_advice = false;
        tp_log_note(TP_ADVICE_ISOLATION);
    }
    tp_loop *loop = &self->router->loop;
    self->page_fd = page->idle_fd;
    page->idle_fd = -1;
    tp_loop_unwatch(loop, self->page_fd);
    tp_loop_watch(loop, self->page_fd, on_page_bytes, self);
    /* The largest command fits a new socket's buffer. */
    if (send(self->page_fd, self->command.bytes, self->command.size, MSG_NOSIGNAL) < 0)
        hang_up(self);
}

static bool is_page_in_use(const router *self)
{
    TP_EACH (item, self->calls) {
        if ((*item)->page_fd >= 0)
            return true;
    }
    return false;
}

/* The newest page, which after a reload is the only one. A trace must be stopped where it was
 * started, so the choice stands while a tool is using it. */
static void choose_page(router *self)
{
    bool in_use = is_page_in_use(self);
    if (self->page && (in_use || self->page->idle_fd >= 0))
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

/* Returns how long the loop may sleep. */
static int64_t advance_calls(router *self)
{
    int64_t timeout_ns = TICK_NS;
    size_t kept = 0;
    TP_EACH (item, self->calls) {
        call *next = *item;
        bool waiting = next->tool_fd >= 0 && next->complete_ns && next->page_fd < 0;
        if (waiting && self->page && self->page->idle_fd >= 0)
            put_through(next, self->page);
        if (next->unsent.size > 0) {
            send_to_tool(next);
            if (next->unsent.size > 0)
                timeout_ns = SLOW_TOOL_TICK_NS;
            else if (next->page_fd >= 0)
                tp_loop_watch(&self->loop, next->page_fd, on_page_bytes, next);
        }
        if (next->tool_fd >= 0)
            self->calls.items[kept++] = next;
        else
            free(next);
    }
    self->calls.count = kept;
    return timeout_ns;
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
    listener *socket_file = &self->listeners[self->listener_count];
    socket_file->router = self;
    if (!tp_port_open(&socket_file->port, path, error))
        return false;
    self->listener_count++;
    tp_loop_watch(&self->loop, socket_file->port.fd, on_tool, socket_file);
    return true;
}

/* The stock tools list a process by the first name. They take it for a router, whose events carry
 * another pid, by the second, provided that it is no older. */
static bool open_listeners(router *self, const char *ipc_path, tp_error *error)
{
    const char *kinds[] = {"", "dsrouter-"};
    for (size_t i = 0; i < TP_COUNT_OF(kinds); i++) {
        char *path = tp_format("%s/dotnet-diagnostic-%s%d-%lld-socket", tp_temporary_folder(),
                               kinds[i], (int)getpid(), (long long)time(NULL));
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
                (int)getpid(), (int)getpid());
    while (tp_interrupt_take() == TP_INTERRUPT_NONE) {
        if (!tp_bridge_check(bridge, error) || !check_patience(self, patience_ns, error))
            return false;
        tp_runtime_list_advance(&self->pages);
        choose_page(self);
        tp_loop_wait(&self->loop, advance_calls(self));
    }
    return true;
}

static void close_router(router *self)
{
    TP_EACH (item, self->calls) {
        hang_up(*item);
        free(*item);
    }
    TP_VEC_FREE(self->calls);
    for (size_t i = 0; i < self->listener_count; i++) {
        tp_loop_close(&self->loop, &self->listeners[i].port.fd);
        tp_port_remove(&self->listeners[i].port);
    }
    tp_runtime_list_free(&self->pages);
    tp_interrupt_unwatch();
    tp_loop_free(&self->loop);
}

bool tp_router_run(const tp_bridge_options *options, const char *ipc_path, int64_t patience_ns,
                   tp_error *error)
{
    tp_port port;
    if (!tp_port_open_private(&port, error))
        return false;
    router self = {.owes_advice = !options->serve};
    tp_interrupt_watch(&self.loop, false);
    tp_runtime_list_init(&self.pages, &self.loop);
    self.pages.of_pages = true;
    tp_runtime_list_listen(&self.pages, port.fd);

    tp_bridge *bridge =
        open_listeners(&self, ipc_path, error) ? tp_bridge_open(options, port.path, error) : NULL;
    bool routed = bridge && route(&self, bridge, patience_ns, error);
    tp_bridge_close(bridge);
    close_router(&self);
    tp_port_remove(&port);
    return routed;
}
