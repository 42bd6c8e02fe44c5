#include "tool/host/launch.h"

#include "tool/base/log.h"
#include "tool/base/text.h"
#include "tool/host/linux_supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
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

typedef struct tp_launch_state {
    uv_poll_t control;
    int control_fd;
    int gate_fd; /* the command waits on this before exec */
    const char *program;
    bool ran;
    bool supervisor_stays;
    tp_supervisor_message ending; /* once it has ended */
} tp_launch_state;

static void set_environment(const tp_launch_options *options, const char *port_path)
{
    const char *others = getenv(TP_PORTS_VARIABLE);
    bool has_others = others && *others;
    putenv(tp_format(TP_PORTS_VARIABLE "=%s%s%s", has_others ? others : "", has_others ? ";" : "",
                     port_path));
    setenv(TP_TEST_HOST_VARIABLE, TP_TEST_HOST_PATIENCE_MS, 0);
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
    tp_supervisor_run((tp_supervisor_setup){command, !options->shares_io, control_fd,
                                            stderr_pipe[0], port, options->service});
}

/* Waits for one. False once the supervisor has nothing more to say. */
static bool receive_message(tp_launch *launch)
{
    tp_launch_state *state = launch->state;
    tp_supervisor_message message;
    (void)TEMP_FAILURE_RETRY(poll(&(struct pollfd){state->control_fd, POLLIN, 0}, 1, -1));
    if (recv(state->control_fd, &message, sizeof message, 0) != sizeof message) {
        launch->ended = true;
        return false;
    }
    launch->pid = message.pid;
    if (message.kind == TP_SUPERVISOR_ENDED) {
        launch->ended = true;
        state->ending = message;
    }
    state->supervisor_stays = message.kind == TP_SUPERVISOR_STAYING;
    return !state->supervisor_stays;
}

static void on_control(uv_poll_t *handle, int status, int events)
{
    (void)status, (void)events;
    if (!receive_message(handle->data))
        uv_poll_stop(handle);
}

static bool open_pair(int ends[2])
{
    return socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0;
}

static void close_end(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

/* False, with errno set, if there is no command. */
static bool start_supervisor(tp_launch *launch, const tp_launch_options *options)
{
    int control[2] = {-1, -1};
    int gate[2] = {-1, -1};
    launch->ancestor = open_pair(control) && open_pair(gate) ? fork() : -1;
    int cause = launch->ancestor < 0 ? errno : EAGAIN;
    if (launch->ancestor == 0) {
        close(control[TOOL_END]);
        close(gate[TOOL_END]);
        run_supervisor(options, launch->port, control[CHILD_END], gate[CHILD_END]);
    }
    close_end(&control[CHILD_END]);
    close_end(&gate[CHILD_END]);
    launch->state->control_fd = control[TOOL_END];
    launch->state->gate_fd = gate[TOOL_END];
    if (launch->ancestor > 0 && receive_message(launch))
        return true;
    close_end(&control[TOOL_END]);
    close_end(&gate[TOOL_END]);
    errno = cause;
    return false;
}

bool tp_launch_prepare(tp_launch *launch, const tp_launch_options *options, tp_error *error)
{
    *launch = (tp_launch){0};
    if (!tp_port_open_private(&launch->port, error))
        return false;
    /* The command may change its user, as container entry points do, and must still get through.
     * The runtime list refuses other processes. */
    chmod(launch->port.path, DEFFILEMODE);
    chmod(launch->port.folder, S_IRWXU | S_IXGRP | S_IXOTH);
    tp_launch_state *state = launch->state = tp_alloc(1, sizeof *state);
    state->program = options->command[0];
    if (!start_supervisor(launch, options)) {
        tp_error_set(error, TP_EXIT_UNREACHED, "cannot start %s: %s.", state->program,
                     strerror(errno));
        tp_port_remove(&launch->port);
        free(state);
        return false;
    }
    uv_poll_init(uv_default_loop(), &state->control, state->control_fd);
    state->control.data = launch;
    uv_poll_start(&state->control, UV_READABLE, on_control);
    return true;
}

bool tp_launch_release(tp_launch *launch, tp_error *error)
{
    tp_launch_state *state = launch->state;
    if (state->gate_fd < 0)
        return true;
    int cause = 0; /* a successful exec closes the gate without a word */
    if (send(state->gate_fd, "", 1, MSG_NOSIGNAL) == 1)
        (void)TEMP_FAILURE_RETRY(recv(state->gate_fd, &cause, sizeof cause, 0));
    close_end(&state->gate_fd);
    state->ran = cause == 0;
    if (state->ran)
        return true;
    const char *remedy = tp_text_ends_with(state->program, ".dll")
                             ? "Put `dotnet` before an assembly"
                             : "Check the command after --";
    return tp_fail(error, TP_EXIT_UNREACHED, "cannot run %s: %s. %s.", state->program,
                   strerror(cause), remedy);
}

void tp_launch_lend_port(tp_launch *launch, bool lend)
{
    (void)send(launch->state->control_fd, &(char){(char)lend}, 1, MSG_NOSIGNAL);
}

static int report_ending(const tp_launch_state *state)
{
    int status = state->ending.wait_status;
    if (state->ending.was_ended_by_us) {
        tp_log_note("Ended %s, which was still running.", state->program);
        return 0;
    }
    if (WIFSIGNALED(status))
        tp_log_note("%s was ended by signal %d (%s).", state->program, WTERMSIG(status),
                    strsignal(WTERMSIG(status)));
    else if (WEXITSTATUS(status) != 0)
        tp_log_note("%s exited with code %d.", state->program, WEXITSTATUS(status));
    const char *tail = state->ending.tail;
    if (status != 0 && *tail)
        tp_log_note("The end of its standard error (--show-child-io shows everything):\n%.*s",
                    (int)(strlen(tail) - tp_text_ends_with(tail, "\n")), tail);
    return WIFSIGNALED(status) ? SIGNAL_EXIT_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}

int tp_launch_finish(tp_launch *launch)
{
    tp_launch_state *state = launch->state;
    tp_port_free(&launch->port); /* its files are the supervisor's to remove */
    close_end(&state->gate_fd);
    shutdown(state->control_fd, SHUT_WR);
    while (receive_message(launch))
        continue;
    if (!state->supervisor_stays)
        (void)TEMP_FAILURE_RETRY(waitpid(launch->ancestor, NULL, 0));
    int exit_code = state->ran ? report_ending(state) : 0;
    int control_fd = state->control_fd;
    tp_loop_free_handle(state);
    close(control_fd);
    return exit_code;
}

bool tp_launch_supervise(char **argv, const tp_port_service *service)
{
    (void)argv, (void)service;
    return false;
}
