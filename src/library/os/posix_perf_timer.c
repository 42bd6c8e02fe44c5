/*
 * A perf timer signals a thread after each period of its time in user code, by a perf event's
 * precise timer. The scheduler tick is too coarse to stand in for it: a thread that runs in short
 * bursts is often dispatched at a tick, and then the next tick always finds it in the same place.
 */
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "library/os/posix.h"

enum {
    STATUS_BYTES = 8192
};

/* A filter of system calls may answer this one by killing the process. */
static bool is_unfiltered(void)
{
    char status[STATUS_BYTES];
    tp_posix_read_file("/proc/thread-self/status", status, sizeof status);
    return strstr(status, "\nSeccomp:\t0") != NULL;
}

static int open_event(pid_t thread, uint64_t period_ns)
{
    /* A signal raised inside the kernel could interrupt a system call. */
    struct perf_event_attr event = {
        .size = sizeof event,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = period_ns,
        .disabled = true,
        .exclude_kernel = true,
        .exclude_hv = true,
    };
    if (!is_unfiltered())
        return TP_NO_CHANNEL;
    return (int)syscall(SYS_perf_event_open, &event, thread, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

bool tp_posix_can_pace(void)
{
    int probe = open_event(0, TP_NS_PER_MS);
    tp_os_close(probe);
    return probe >= 0;
}

int tp_posix_perf_timer_open(pid_t thread, int signal_number, uint64_t period_ns)
{
    int perf_timer = open_event(thread, period_ns);
    const struct f_owner_ex owner = {F_OWNER_TID, thread};
    if (perf_timer >= 0 && fcntl(perf_timer, F_SETOWN_EX, &owner) == 0 &&
        fcntl(perf_timer, F_SETSIG, signal_number) == 0 &&
        fcntl(perf_timer, F_SETFL, O_ASYNC) == 0 &&
        ioctl(perf_timer, PERF_EVENT_IOC_ENABLE, 0) == 0)
        return perf_timer;
    tp_os_close(perf_timer);
    return TP_NO_CHANNEL;
}

void tp_posix_perf_timer_close(int perf_timer)
{
    /* A child that has yet to exec would keep the event alive. */
    ioctl(perf_timer, PERF_EVENT_IOC_DISABLE, 0);
    close(perf_timer);
}
