/* The lock, the service thread, and what fork and exit do to them. */
#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "library/os/posix.h"

enum {
    MAX_WATCHED = 256
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
/* Held while waiting for the mutex. A service with a backlog lets go of the mutex only for moments,
 * and would otherwise have it back before any waiter has woken. */
static pthread_mutex_t turnstile = PTHREAD_MUTEX_INITIALIZER;
/* A futex, because a condition variable would take the mutex back without passing the turnstile. */
static atomic_uint notifications;
static pthread_once_t prepared = PTHREAD_ONCE_INIT;

static TP_OS_THREAD_LOCAL struct {
    bool holds_lock;
    bool is_service;
    bool forks_inside; /* from a signal handler that interrupted the library */
    int saved_errno;
    int saved_cancel_state;
} self;

/* Under the lock. */
static const tp_service *service;
static pthread_t service_thread;
static bool service_runs;
static bool has_waiters;
static struct pollfd watched[MAX_WATCHED];
static size_t watched_count;

/* Stays open while the library is loaded: a writer may be about to use it at any time. */
static atomic_int wake_descriptor = -1;
static atomic_bool wake_pending;

static void take_mutex(void)
{
    pthread_mutex_lock(&turnstile);
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&turnstile);
}

__attribute__((destructor(101))) static void close_wake_descriptor(void)
{
    int descriptor = atomic_exchange(&wake_descriptor, -1);
    if (descriptor >= 0)
        close(descriptor);
}

static void before_fork(void)
{
    self.forks_inside = self.holds_lock;
    if (!self.forks_inside)
        tp_os_lock();
}

static void continue_in_parent(void)
{
    if (!self.forks_inside)
        tp_os_unlock();
}

static void continue_in_child(void)
{
    if (self.forks_inside)
        return; /* nothing can be tidied in mid-change, and such a child only execs or exits */
    pthread_mutex_init(&turnstile, NULL); /* its holder was left behind */
    close_wake_descriptor();
    service_runs = false;
    self.is_service = false;
    if (service)
        service->forked();
    tp_os_unlock();
}

static void prepare(void)
{
    pthread_atfork(before_fork, continue_in_parent, continue_in_child);
}

void tp_os_lock(void)
{
    self.saved_errno = errno;
    self.holds_lock = true;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &self.saved_cancel_state);
    pthread_once(&prepared, prepare);
    take_mutex();
}

void tp_os_unlock(void)
{
    pthread_mutex_unlock(&mutex);
    self.holds_lock = false;
    pthread_setcancelstate(self.saved_cancel_state, NULL);
    errno = self.saved_errno;
}

bool tp_os_holds_lock(void)
{
    return self.holds_lock;
}

bool tp_os_wait(uint64_t deadline_ns)
{
    if (self.is_service)
        return false;
    struct timespec deadline = tp_posix_timespec(deadline_ns);
    unsigned seen = notifications;
    has_waiters = true;
    pthread_mutex_unlock(&mutex);
    syscall(SYS_futex, &notifications, FUTEX_WAIT_BITSET_PRIVATE, seen, &deadline, NULL,
            FUTEX_BITSET_MATCH_ANY);
    take_mutex();
    return true;
}

void tp_os_notify(void)
{
    if (!has_waiters)
        return;
    has_waiters = false;
    notifications++;
    syscall(SYS_futex, &notifications, FUTEX_WAKE_PRIVATE, INT_MAX);
}

bool tp_os_is_service(void)
{
    return self.is_service;
}

void tp_os_wake(void)
{
    if (atomic_exchange(&wake_pending, true))
        return;
    int saved_errno = errno;
    const uint64_t one = 1;
    /* write() itself would be a cancellation point. */
    syscall(SYS_write, wake_descriptor, &one, sizeof one);
    errno = saved_errno;
}

void tp_os_watch(int channel, tp_channel_need need)
{
    static const short events[] = {[TP_CHANNEL_READ] = POLLIN, [TP_CHANNEL_WRITE] = POLLOUT};
    if (watched_count < MAX_WATCHED)
        watched[watched_count++] = (struct pollfd){.fd = channel, .events = events[need]};
}

static void sleep_until(uint64_t deadline_ns)
{
    uint64_t now_ns = tp_os_now_ns();
    struct timespec timeout = tp_posix_timespec(deadline_ns > now_ns ? deadline_ns - now_ns : 0);
    ppoll(watched, watched_count, deadline_ns == TP_NEVER ? NULL : &timeout, NULL);
    if (watched[0].revents & POLLNVAL) {
        /* The program closed descriptors that were not its own. Carry on slowly, and never spin. */
        timeout = tp_posix_timespec(TP_NS_PER_MS * 50);
        nanosleep(&timeout, NULL);
    } else if (watched[0].revents) {
        eventfd_t wakes = 0;
        eventfd_read(watched[0].fd, &wakes);
    }
    /* A wake that is skipped before this line is served by the poll that follows. */
    wake_pending = false;
}

static void *run_service(void *unused)
{
    self.is_service = true;
    pthread_setname_np(pthread_self(), "tracepipe");
    tp_os_lock();
    while (service_runs) {
        watched_count = 0;
        tp_os_watch(wake_descriptor, TP_CHANNEL_READ);
        uint64_t deadline_ns = service->poll();
        bool stopping = !service_runs; /* polling releases the lock now and then */
        tp_os_unlock();
        if (!stopping)
            sleep_until(deadline_ns);
        tp_os_lock();
    }
    tp_os_unlock();
    return unused;
}

int tp_os_service_start(const tp_service *new_service)
{
    if (wake_descriptor < 0)
        wake_descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (wake_descriptor < 0)
        return -errno;
    if (!service && atexit(new_service->exiting) != 0)
        return -ENOMEM;
    service = new_service;
    wake_pending = false;
    tp_posix_prepare_fences();

    /* With every signal blocked the thread takes none of the program's, and its own SIGPIPE and
     * SIGXFSZ stay pending for good. */
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    int error = pthread_create(&service_thread, NULL, run_service, NULL);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    service_runs = error == 0;
    return -error;
}

void tp_os_service_stop(void)
{
    service_runs = false;
    tp_os_wake();
    pthread_mutex_unlock(&mutex);
    pthread_join(service_thread, NULL);
    take_mutex();
}
