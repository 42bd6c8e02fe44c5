#include "tool/record/perf/perf_tool.h"

#include "tool/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    EXIT_NOT_RUN = 127,
    NO_FD = -1
};

static const char *program(void)
{
    const char *chosen = getenv("PERF");
    return chosen && *chosen ? chosen : "perf";
}

/* perf stops when we say so or die, and not at the terminal's Ctrl+C. Its messages stay visible. */
static pid_t spawn(const char *const *arguments, int kept_fd)
{
    pid_t child = fork();
    if (child != 0)
        return child;
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    (void)signal(SIGINT, SIG_DFL);
    (void)prctl(PR_SET_PDEATHSIG, SIGINT);
    (void)setsid();
    (void)dup2(STDERR_FILENO, STDOUT_FILENO);
    if (kept_fd != NO_FD)
        (void)fcntl(kept_fd, F_SETFD, 0);
    execvp(arguments[0], (char *const *)arguments);
    _exit(EXIT_NOT_RUN);
}

/* perf ends by raising again the signal that stopped it. */
static bool await(pid_t child, const char *verb, int expected_signal, tp_error *error)
{
    if (child < 0)
        return tp_fail(error, TP_EXIT_FAILED, "cannot start perf: %s.", strerror(errno));
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    if (status == 0 || (WIFSIGNALED(status) && WTERMSIG(status) == expected_signal))
        return true;
    if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_NOT_RUN)
        return tp_fail(error, TP_EXIT_UNSUPPORTED,
                       "cannot run %s. Install Linux perf (linux-perf on Debian), or set PERF to "
                       "its path. `tracepipe collect` and `report lines` work without it.",
                       program());
    return tp_fail(error, TP_EXIT_FAILED,
                   "`perf %s` failed (%s %d). See its message above, and `tracepipe doctor`.", verb,
                   WIFEXITED(status) ? "exit code" : "signal",
                   WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
}

/* perf reads commands only once its events are open, so any answer means that it samples. */
static bool answers(int control_fd)
{
    static const char command[] = "enable\n";
    if (send(control_fd, command, strlen(command), MSG_NOSIGNAL) < 0)
        return false;
    char answer;
    ssize_t size;
    while ((size = read(control_fd, &answer, 1)) < 0 && errno == EINTR)
        continue;
    return size > 0;
}

/* perf retries without the kernel when it is refused, but still asks for the kernel's stacks. */
static bool may_sample_kernel(void)
{
    struct perf_event_attr probe = {
        .type = PERF_TYPE_SOFTWARE, .size = sizeof probe, .disabled = 1};
    int descriptor = (int)syscall(SYS_perf_event_open, &probe, 0, -1, -1, 0);
    return descriptor >= 0 && close(descriptor) == 0;
}

bool tp_perf_recorder_start(tp_perf_recorder *recorder, pid_t target,
                            const tp_perf_sampling *sampling, const char *output, tp_error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return tp_fail(error, TP_EXIT_FAILED, "cannot start perf: %s.", strerror(errno));
    char *options[] = {
        tp_format("--pid=%d", (int)target),
        tp_format("--freq=%u", sampling->rate),
        tp_format("--output=%s", output),
        tp_format("--control=fd:%d,%d", ends[1], ends[1]),
        sampling->event ? tp_format("--event=%s", sampling->event) : NULL,
        sampling->call_graphs ? tp_strdup("-g") : NULL,
        sampling->call_graphs && !may_sample_kernel() ? tp_strdup("--user-callchains") : NULL,
    };
    TP_VEC(const char *) arguments = {0};
    TP_PUSH(arguments, program());
    TP_PUSH(arguments, "record");
    TP_PUSH(arguments, "--clockid=monotonic");
    for (size_t i = 0; i < TP_COUNT_OF(options); i++)
        if (options[i])
            TP_PUSH(arguments, options[i]);
    TP_PUSH(arguments, NULL);

    *recorder = (tp_perf_recorder){.pid = spawn(arguments.items, ends[1]), .control_fd = ends[0]};
    close(ends[1]);
    TP_VEC_FREE(arguments);
    for (size_t i = 0; i < TP_COUNT_OF(options); i++)
        free(options[i]);
    if (answers(recorder->control_fd))
        return true;
    return tp_perf_recorder_finish(recorder, error) &&
           tp_fail(error, TP_EXIT_UNREACHED, "process %d ended before perf could sample it.",
                   (int)target);
}

void tp_perf_recorder_stop(tp_perf_recorder *recorder)
{
    if (recorder->pid > 0 && !recorder->told_to_stop)
        (void)kill(recorder->pid, SIGINT);
    recorder->told_to_stop = true;
}

bool tp_perf_recorder_finish(tp_perf_recorder *recorder, tp_error *error)
{
    tp_perf_recorder_stop(recorder);
    bool done = await(recorder->pid, "record", SIGINT, error);
    close(recorder->control_fd);
    *recorder = (tp_perf_recorder){0};
    return done;
}

bool tp_perf_inject_jit(const char *input, const char *output, tp_error *error)
{
    /* perf would copy each method into its cache, and prefer that copy after lines were added. */
    const char *arguments[] = {program(), "--buildid-dir", "/dev/null", "inject", "--jit",
                               "--input", input,           "--output",  output,   NULL};
    return await(spawn(arguments, NO_FD), "inject", 0, error);
}
