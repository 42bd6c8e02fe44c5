#include "tool/host/signals.h"

#include "tool/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <strings.h>
#include <unistd.h>

static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP};

static bool (*stop_handler)(void);
static struct sigaction before_catch[TP_COUNT_OF(stop_signals)];
static struct sigaction before_deferral;
static atomic_bool wants_suspension; /* these two are written by handlers */
static atomic_bool has_request;

static void handle(int number, void (*handler)(int), struct sigaction *previous)
{
    sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART}, previous);
}

static void on_stop_signal(int number)
{
    int saved_errno = errno;
    if (!stop_handler()) {
        signal(number, SIG_DFL);
        raise(number);
    }
    errno = saved_errno;
}

void tp_signals_catch(bool (*handler)(void))
{
    stop_handler = handler;
    for (size_t i = 0; i < TP_COUNT_OF(stop_signals); i++) {
        sigaction(stop_signals[i], NULL, &before_catch[i]);
        bool under_nohup = stop_signals[i] == SIGHUP && before_catch[i].sa_handler == SIG_IGN;
        if (!under_nohup)
            handle(stop_signals[i], on_stop_signal, NULL);
    }
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

void tp_signals_restore(void)
{
    for (size_t i = 0; i < TP_COUNT_OF(stop_signals); i++)
        sigaction(stop_signals[i], &before_catch[i], NULL);
}

bool tp_signals_block(const char *name)
{
    bool is_quit = strcasecmp(name, "SIGQUIT") == 0;
    if (!is_quit && strcasecmp(name, "SIGINT") != 0)
        return false;
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, is_quit ? SIGQUIT : SIGINT);
    return sigprocmask(SIG_BLOCK, &blocked, NULL) == 0;
}

/* A shell that waits for a wrapper of ours may continue the job before we have stopped. */
static void on_job_control(int number)
{
    wants_suspension = number == SIGTSTP;
}

void tp_signals_defer_suspension(bool defer)
{
    if (defer) {
        handle(SIGTSTP, on_job_control, &before_deferral);
        handle(SIGCONT, on_job_control, NULL);
        return;
    }
    sigaction(SIGTSTP, &before_deferral, NULL);
    if (atomic_exchange(&wants_suspension, false))
        raise(SIGTSTP);
}

bool tp_signals_want_suspension(void)
{
    return wants_suspension;
}

static void on_request(int number)
{
    (void)number;
    has_request = true;
}

void tp_signals_catch_request(void)
{
    handle(SIGUSR1, on_request, NULL);
}

bool tp_signals_take_request(void)
{
    return atomic_exchange(&has_request, false);
}

int tp_signals_copy_input(void)
{
    return fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

bool tp_signals_forbid_input(void)
{
    pid_t foreground = tcgetpgrp(STDIN_FILENO);
    return foreground > 0 && foreground != getpgrp();
}
