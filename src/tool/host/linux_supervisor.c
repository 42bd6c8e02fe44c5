#include "tool/host/linux_supervisor.h"

#include "tool/base/units.h"
#include "tool/host/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* From SIGTERM to SIGKILL. */
static const int64_t grace_ns = 3LL * TP_NS_PER_S;

enum {
    PIPE_BYTES = 64 * 1024
};

typedef struct supervisor {
    tp_supervisor_setup setup;
    uv_poll_t control;
    uv_poll_t command_stderr;
    uv_signal_t child_signal;
    void *service; /* while it has the port */
    tp_buffer tail;
    bool command_runs;
    bool has_children;
    int64_t tool_left_ns; /* 0 before */
} supervisor;

static void tell_tool(const supervisor *self, tp_supervisor_message *message)
{
    message->pid = self->setup.command;
    (void)send(self->setup.control_fd, message, sizeof *message, MSG_NOSIGNAL);
}

static void signal_command(const supervisor *self, int number)
{
    if (self->command_runs && (!self->setup.leads_group || kill(-self->setup.command, number) != 0))
        kill(self->setup.command, number);
}

/* False at the end of the stream. */
static bool read_stderr(supervisor *self)
{
    char bytes[PIPE_BYTES];
    ssize_t count = read(self->setup.stderr_fd, bytes, sizeof bytes);
    tp_buffer_put(&self->tail, bytes, (size_t)TP_MAX(count, 0));
    if (self->tail.size > TP_SUPERVISOR_TAIL_BYTES)
        tp_buffer_consume(&self->tail, self->tail.size - TP_SUPERVISOR_TAIL_BYTES);
    return count != 0;
}

static void on_stderr(uv_poll_t *handle, int status, int events)
{
    (void)status, (void)events;
    if (!read_stderr(handle->data))
        uv_poll_stop(handle);
}

static void on_child_signal(uv_signal_t *handle, int number)
{
    (void)number;
    supervisor *self = handle->data;
    int status;
    pid_t pid;
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
        if (pid != self->setup.command || !self->command_runs)
            continue;
        self->command_runs = false;
        read_stderr(self);
        tp_supervisor_message message = {TP_SUPERVISOR_ENDED, .wait_status = status,
                                         .was_ended_by_us = self->tool_left_ns};
        snprintf(message.tail, sizeof message.tail, "%s", tp_buffer_cstring(&self->tail));
        tell_tool(self, &message);
    }
    self->has_children = pid == 0;
}

static void serve_port(supervisor *self, bool serves)
{
    if (serves && !self->service) {
        self->service = self->setup.service->open(&self->setup.port);
    } else if (!serves && self->service) {
        self->setup.service->close(self->service);
        self->service = NULL;
    }
}

static void on_control(uv_poll_t *handle, int status, int events)
{
    (void)events;
    supervisor *self = handle->data;
    char serves;
    if (status == 0 && recv(self->setup.control_fd, &serves, 1, 0) == 1) {
        serve_port(self, serves);
        return;
    }
    uv_poll_stop(handle);
    self->tool_left_ns = tp_now_ns();
    signal_command(self, SIGTERM);
    serve_port(self, true);
}

/* Whoever reads the tool's output must see its end even if we stay. */
static void detach(void)
{
    setsid();
    prctl(PR_SET_NAME, "tracepipe-keep");
    /* A signal to everything named tracepipe must not strand the command's descendants. */
    signal(SIGTERM, SIG_IGN);
    signal(SIGINT, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    /* libuv must not be given these numbers, and there may be no /dev/null. */
    int placeholder = open("/", O_PATH);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(placeholder, fd);
    if (chdir("/") != 0)
        errno = 0; /* it only keeps a folder busy */
}

static void close_inherited(uv_handle_t *handle, void *unused)
{
    (void)unused;
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

static void take_over_loop(void)
{
    uv_loop_fork(uv_default_loop());
    uv_walk(uv_default_loop(), close_inherited, NULL);
    uv_run(uv_default_loop(), UV_RUN_NOWAIT);
}

static void watch_descriptor(supervisor *self, uv_poll_t *handle, int fd, uv_poll_cb on_ready)
{
    uv_poll_init(uv_default_loop(), handle, fd);
    handle->data = self;
    uv_poll_start(handle, UV_READABLE, on_ready);
}

static void watch_children(supervisor *self)
{
    uv_signal_init(uv_default_loop(), &self->child_signal);
    self->child_signal.data = self;
    uv_signal_start(&self->child_signal, on_child_signal, SIGCHLD);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    raise(SIGCHLD); /* in case the real one came first */
}

static void take_turn(supervisor *self)
{
    if (self->service)
        self->setup.service->advance(self->service);
    tp_loop_wait(TP_NS_PER_S);
}

void tp_supervisor_run(tp_supervisor_setup setup)
{
    supervisor self = {.setup = setup, .command_runs = true, .has_children = true};
    take_over_loop();
    detach();
    tp_descriptors_raise_limit();
    watch_children(&self);
    watch_descriptor(&self, &self.control, setup.control_fd, on_control);
    if (setup.stderr_fd >= 0)
        watch_descriptor(&self, &self.command_stderr, setup.stderr_fd, on_stderr);
    tell_tool(&self, &(tp_supervisor_message){.kind = TP_SUPERVISOR_FORKED});

    while (self.command_runs || !self.tool_left_ns) {
        take_turn(&self);
        if (self.tool_left_ns && tp_now_ns() - self.tool_left_ns >= grace_ns)
            signal_command(&self, SIGKILL);
    }
    if (self.has_children)
        tell_tool(&self, &(tp_supervisor_message){.kind = TP_SUPERVISOR_STAYING});
    while (self.has_children)
        take_turn(&self);
    serve_port(&self, false);
    tp_port_remove(&self.setup.port);
    _exit(0);
}
