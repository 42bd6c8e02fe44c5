#include "tool/host/interrupt.h"

#include "tool/base/units.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

/* `timeout` and some shells signal the process and then its group, which is one request. */
static const int64_t echo_ns = 20LL * TP_NS_PER_MS;

enum {
    FATAL_SIGNAL_COUNT = 3
};

static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP};

static struct {
    tp_loop *loop;
    struct sigaction previous[TP_COUNT_OF(stop_signals)];
    bool entered;
    /* Written by the handler. A signal also cuts short the loop's wait. */
    atomic_int untaken_signals;
    _Atomic int64_t last_signal_ns;
} state;

static void on_signal(int number)
{
    int64_t now = tp_now_ns();
    if (now - atomic_exchange(&state.last_signal_ns, now) < echo_ns)
        return;
    if (++state.untaken_signals >= FATAL_SIGNAL_COUNT) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

static void on_input(void *unused)
{
    (void)unused;
    char bytes[256];
    /* Reading the terminal from the background would suspend us. */
    pid_t foreground = tcgetpgrp(STDIN_FILENO);
    bool in_background = foreground > 0 && foreground != getpgrp();
    ssize_t count = in_background ? 0 : read(STDIN_FILENO, bytes, sizeof bytes);
    if (count > 0)
        state.entered |= memchr(bytes, '\n', (size_t)count) || memchr(bytes, '\r', (size_t)count);
    else if (count == 0 || errno != EAGAIN)
        tp_loop_unwatch(state.loop, STDIN_FILENO);
}

void tp_interrupt_watch(tp_loop *loop, bool reads_stdin)
{
    state.loop = loop;
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < TP_COUNT_OF(stop_signals); i++) {
        sigaction(stop_signals[i], NULL, &state.previous[i]);
        bool under_nohup = stop_signals[i] == SIGHUP && state.previous[i].sa_handler == SIG_IGN;
        if (!under_nohup)
            sigaction(stop_signals[i], &action, NULL);
    }
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    struct stat input;
    if (reads_stdin && fstat(STDIN_FILENO, &input) == 0 &&
        (isatty(STDIN_FILENO) || S_ISFIFO(input.st_mode) || S_ISSOCK(input.st_mode)))
        tp_loop_watch(loop, STDIN_FILENO, on_input, NULL);
}

void tp_interrupt_unwatch(void)
{
    if (!state.loop)
        return;
    for (size_t i = 0; i < TP_COUNT_OF(stop_signals); i++)
        sigaction(stop_signals[i], &state.previous[i], NULL);
    tp_loop_unwatch(state.loop, STDIN_FILENO);
    state.loop = NULL;
}

tp_interrupt tp_interrupt_take(void)
{
    bool entered = state.entered;
    state.entered = false;
    if (atomic_exchange(&state.untaken_signals, 0))
        return TP_INTERRUPT_SIGNAL;
    return entered ? TP_INTERRUPT_ENTER : TP_INTERRUPT_NONE;
}

bool tp_interrupt_is_signalled(void)
{
    return state.untaken_signals > 0;
}
