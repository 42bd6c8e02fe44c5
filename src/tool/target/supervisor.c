#include "tool/target/supervisor.h"

#include "tool/base/units.h"
#include "tool/target/port_copies.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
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
    tp_loop loop;
    tp_runtime_list runtime_list;
    tp_port_copies port_copies; /* once the tool has left */
    tp_buffer tail;
    int child_signal_fd;
    bool command_runs;
    bool has_children;
    int64_t told_ns; /* when the tool left; 0 before */
} supervisor;

static void tell_tool(const supervisor *self, tp_supervisor_news *news)
{
    news->pid = self->setup.command;
    (void)send(self->setup.control_fd, news, sizeof *news, MSG_NOSIGNAL);
}

static void signal_command(const supervisor *self, int number)
{
    if (self->command_runs && (!self->setup.leads_group || kill(-self->setup.command, number) != 0))
        kill(self->setup.command, number);
}

static void on_stderr(void *context)
{
    supervisor *self = context;
    char bytes[PIPE_BYTES];
    ssize_t count = read(self->setup.stderr_fd, bytes, sizeof bytes);
    if (count == 0)
        tp_loop_close(&self->loop, &self->setup.stderr_fd);
    if (count <= 0)
        return;
    tp_buffer_put(&self->tail, bytes, (size_t)count);
    if (self->tail.size > TP_SUPERVISOR_TAIL_BYTES)
        tp_buffer_consume(&self->tail, self->tail.size - TP_SUPERVISOR_TAIL_BYTES);
}

static void on_child_signal(void *context)
{
    supervisor *self = context;
    struct signalfd_siginfo ignored;
    if (read(self->child_signal_fd, &ignored, sizeof ignored) < 0)
        return;
    int status;
    pid_t pid;
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
        if (pid != self->setup.command || !self->command_runs)
            continue;
        self->command_runs = false;
        on_stderr(self);
        tp_supervisor_news news = {TP_SUPERVISOR_ENDED, .wait_status = status,
                                   .was_told = self->told_ns};
        snprintf(news.tail, sizeof news.tail, "%s", tp_buffer_cstring(&self->tail));
        tell_tool(self, &news);
    }
    self->has_children = pid == 0;
}

static void on_tool_left(void *context)
{
    supervisor *self = context;
    tp_loop_unwatch(&self->loop, self->setup.control_fd);
    self->told_ns = tp_now_ns();
    signal_command(self, SIGTERM);
    tp_runtime_list_listen(&self->runtime_list, self->setup.port.fd);
    tp_port_copies_init(&self->port_copies, &self->runtime_list, self->setup.port.path);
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
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        close(fd);
    if (chdir("/") != 0)
        errno = 0; /* it only keeps a folder busy */
}

static void watch_children(supervisor *self)
{
    sigset_t child_signal;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child_signal, NULL);
    self->child_signal_fd = signalfd(-1, &child_signal, SFD_NONBLOCK);
    tp_loop_watch(&self->loop, self->child_signal_fd, on_child_signal, self);
    raise(SIGCHLD); /* in case the real one came first */
}

static void serve(supervisor *self)
{
    TP_EACH (runtime, self->runtime_list.runtimes)
        tp_runtime_resume(*runtime);
    tp_runtime_list_advance(&self->runtime_list);
    tp_port_copies_advance(&self->port_copies);
    tp_loop_wait(&self->loop, TP_NS_PER_S);
}

void tp_supervisor_run(tp_supervisor_setup setup)
{
    supervisor self = {.setup = setup, .command_runs = true, .has_children = true};
    tp_runtime_list_init(&self.runtime_list, &self.loop);
    self.runtime_list.family = getpid();
    detach();
    watch_children(&self);
    tp_loop_watch(&self.loop, setup.control_fd, on_tool_left, &self);
    if (setup.stderr_fd >= 0) {
        fcntl(setup.stderr_fd, F_SETFL, O_NONBLOCK);
        tp_loop_watch(&self.loop, setup.stderr_fd, on_stderr, &self);
    }
    tell_tool(&self, &(tp_supervisor_news){.kind = TP_SUPERVISOR_FORKED});

    while (self.command_runs || !self.told_ns) {
        serve(&self);
        if (self.told_ns && tp_now_ns() - self.told_ns >= grace_ns)
            signal_command(&self, SIGKILL);
    }
    if (self.has_children)
        tell_tool(&self, &(tp_supervisor_news){.kind = TP_SUPERVISOR_STAYING});
    while (self.has_children)
        serve(&self);
    tp_port_copies_free(&self.port_copies);
    tp_port_remove(&self.setup.port);
    _exit(0);
}
