#include "tool/target/launch.h"

#include "tool/base/log.h"
#include "tool/base/text.h"
#include "tool/target/port_copies.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SIGNAL_EXIT_BASE = 128,
    CANNOT_RUN_EXIT = 127,
    TOOL_END = 0, /* of a socket pair */
    CHILD_END = 1,
};

static void set_environment(const tp_launch_options *options, const char *port_path)
{
    const char *others = getenv(TP_PORTS_VARIABLE);
    bool has_others = others && *others;
    putenv(tp_format(TP_PORTS_VARIABLE "=%s%s%s", has_others ? others : "", has_others ? ";" : "",
                     port_path));
    /* `dotnet test` gives its host 100 ms to exit, too little to finish a trace, and then kills it.
     */
    setenv("VSTEST_TESTHOST_SHUTDOWN_TIMEOUT", "60000", 0);
    for (const char *const *setting = options->settings; setting && *setting; setting++)
        putenv(tp_strdup(*setting));
}

static void hide_io(int stderr_fd)
{
    setsid();
    /* Without a /dev/null the supervisor swallows both streams. */
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    struct stat input;
    if (fstat(STDIN_FILENO, &input) != 0 || !S_ISREG(input.st_mode))
        dup2(nothing, STDIN_FILENO);
    dup2(nothing >= 0 ? nothing : stderr_fd, STDOUT_FILENO);
    dup2(stderr_fd, STDERR_FILENO);
}

static _Noreturn void run_command(const tp_launch_options *options, int gate_fd, int stderr_fd)
{
    if (!options->shares_io)
        hide_io(stderr_fd);
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_DFL);
    char go;
    if (read(gate_fd, &go, 1) == 1) {
        execvp(options->command[0], (char *const *)options->command);
        int cause = errno;
        (void)send(gate_fd, &cause, sizeof cause, MSG_NOSIGNAL);
    }
    _exit(CANNOT_RUN_EXIT);
}

static _Noreturn void run_supervisor(const tp_launch_options *options, tp_port port, int control_fd,
                                     int gate_fd)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    signal(SIGCHLD, SIG_DFL);
    set_environment(options, port.path);
    int stderr_pipe[2] = {-1, -1};
    pid_t command = options->shares_io || pipe2(stderr_pipe, O_CLOEXEC) == 0 ? fork() : -1;
    if (command == 0)
        run_command(options, gate_fd, stderr_pipe[1]);
    if (command < 0) {
        tp_port_remove(&port);
        _exit(CANNOT_RUN_EXIT);
    }
    close(gate_fd);
    if (!options->shares_io)
        close(stderr_pipe[1]);
    tp_supervisor_run(
        (tp_supervisor_setup){command, !options->shares_io, control_fd, stderr_pipe[0], port});
}

/* False once the supervisor has nothing more to say. */
static bool receive_news(tp_launch *launch)
{
    tp_supervisor_news news;
    if (TEMP_FAILURE_RETRY(recv(launch->control_fd, &news, sizeof news, 0)) != sizeof news) {
        launch->ended = true;
        return false;
    }
    launch->pid = news.pid;
    if (news.kind == TP_SUPERVISOR_ENDED) {
        launch->ended = true;
        launch->ending = news;
    }
    if (news.kind == TP_SUPERVISOR_STAYING)
        launch->supervisor_pid = 0;
    return news.kind != TP_SUPERVISOR_STAYING;
}

static void on_news(void *self)
{
    tp_launch *launch = self;
    if (!receive_news(launch))
        tp_loop_unwatch(launch->loop, launch->control_fd);
}

static bool open_pair(int ends[2])
{
    return socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0;
}

bool tp_launch_prepare(tp_launch *launch, tp_loop *loop, const tp_launch_options *options,
                       tp_port *opened, tp_error *error)
{
    tp_port port;
    if (!tp_port_open_private(&port, error))
        return false;
    /* The command may change its user, as container entry points do, and must still get through.
     * The runtime list refuses other processes. */
    chmod(port.path, DEFFILEMODE);
    chmod(port.folder, S_IRWXU | S_IXGRP | S_IXOTH);
    int control[2] = {-1, -1};
    int gate[2] = {-1, -1};
    pid_t supervisor = open_pair(control) && open_pair(gate) ? fork() : -1;
    int cause = supervisor < 0 ? errno : EAGAIN;
    if (supervisor == 0) {
        close(control[TOOL_END]);
        close(gate[TOOL_END]);
        run_supervisor(options, port, control[CHILD_END], gate[CHILD_END]);
    }
    tp_loop_close(loop, &control[CHILD_END]);
    tp_loop_close(loop, &gate[CHILD_END]);
    *launch = (tp_launch){.loop = loop,
                          .program = options->command[0],
                          .supervisor_pid = TP_MAX(supervisor, 0),
                          .control_fd = control[TOOL_END],
                          .gate_fd = gate[TOOL_END]};
    if (supervisor < 0 || !receive_news(launch)) {
        close(port.fd);
        tp_port_remove(&port);
        tp_launch_finish(launch);
        return tp_fail(error, TP_EXIT_UNREACHED, "cannot start %s: %s.", launch->program,
                       strerror(cause));
    }
    tp_loop_watch(loop, launch->control_fd, on_news, launch);
    *opened = port;
    return true;
}

bool tp_launch_release(tp_launch *launch, tp_error *error)
{
    if (launch->gate_fd < 0)
        return true;
    int cause = 0; /* a successful exec closes the gate without a word */
    if (send(launch->gate_fd, "", 1, MSG_NOSIGNAL) == 1)
        (void)TEMP_FAILURE_RETRY(recv(launch->gate_fd, &cause, sizeof cause, 0));
    tp_loop_close(launch->loop, &launch->gate_fd);
    launch->ran = cause == 0;
    if (launch->ran)
        return true;
    const char *remedy = tp_text_ends_with(launch->program, ".dll")
                             ? "Put `dotnet` before an assembly"
                             : "Check the command after --";
    return tp_fail(error, TP_EXIT_UNREACHED, "cannot run %s: %s. %s.", launch->program,
                   strerror(cause), remedy);
}

static int report_ending(const tp_launch *launch)
{
    int status = launch->ending.wait_status;
    if (launch->ending.was_told) {
        tp_log_note("Ended %s, which was still running.", launch->program);
        return 0;
    }
    if (WIFSIGNALED(status))
        tp_log_note("%s was ended by signal %d (%s).", launch->program, WTERMSIG(status),
                    strsignal(WTERMSIG(status)));
    else if (WEXITSTATUS(status) != 0)
        tp_log_note("%s exited with code %d.", launch->program, WEXITSTATUS(status));
    const char *tail = launch->ending.tail;
    if (status != 0 && *tail)
        tp_log_note("The end of its standard error (--show-child-io shows everything):\n%.*s",
                    (int)(strlen(tail) - tp_text_ends_with(tail, "\n")), tail);
    return WIFSIGNALED(status) ? SIGNAL_EXIT_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}

int tp_launch_finish(tp_launch *launch)
{
    tp_loop_close(launch->loop, &launch->gate_fd);
    shutdown(launch->control_fd, SHUT_WR);
    while (receive_news(launch))
        continue;
    tp_loop_close(launch->loop, &launch->control_fd);
    if (launch->supervisor_pid)
        (void)TEMP_FAILURE_RETRY(waitpid(launch->supervisor_pid, NULL, 0));
    return launch->ran ? report_ending(launch) : 0;
}
