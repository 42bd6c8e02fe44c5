/* The lock, the service thread, and what the end of the process does to them. */
#include "library/os/windows_service.h"

#include <errno.h>

/* How long an exiting thread works on the sessions, when the service is gone. */
#define LAST_DRAIN_NS (5 * TP_NS_PER_SECOND)

enum {
    OVERFLOW_POLL_MS = 10
};

static SRWLOCK mutex = SRWLOCK_INIT;
/* Held while waiting for the mutex, so that a service with a backlog cannot starve the others. */
static SRWLOCK turnstile = SRWLOCK_INIT;
static atomic_uint notifications;
static atomic_ulong holder;
static atomic_ulong service_id;

/* Under the lock. */
static int saved_errno;
static DWORD saved_error;
static const tp_service *service;
static HANDLE service_thread;
static bool service_runs;
static uint64_t last_drain_ends_ns; /* 0 until the service has died with its process */

/* The service's own. */
static HANDLE watched[MAXIMUM_WAIT_OBJECTS];
static DWORD watched_count;
static DWORD longest_sleep_ms;

/* Never closed: a writer may be about to use it at any time. */
static _Atomic HANDLE wake_event;
static atomic_bool wake_pending;

void tp_os_lock(void)
{
    DWORD error = GetLastError();
    AcquireSRWLockExclusive(&turnstile);
    AcquireSRWLockExclusive(&mutex);
    ReleaseSRWLockExclusive(&turnstile);
    holder = GetCurrentThreadId();
    saved_errno = errno;
    saved_error = error;
}

void tp_os_unlock(void)
{
    DWORD error = saved_error;
    errno = saved_errno;
    holder = 0;
    ReleaseSRWLockExclusive(&mutex);
    SetLastError(error);
}

bool tp_os_holds_lock(void)
{
    return holder == GetCurrentThreadId();
}

bool tp_os_is_service(void)
{
    return service_id == GetCurrentThreadId();
}

static DWORD milliseconds_until(uint64_t deadline_ns)
{
    uint64_t now_ns = tp_os_now_ns();
    if (deadline_ns <= now_ns)
        return 0;
    return (DWORD)TP_MIN((deadline_ns - now_ns - 1) / TP_NS_PER_MS + 1, INFINITE);
}

void tp_windows_watch_event(HANDLE event)
{
    if (event && watched_count < TP_COUNT_OF(watched))
        watched[watched_count++] = event;
    else
        longest_sleep_ms = TP_MIN(longest_sleep_ms, event ? OVERFLOW_POLL_MS : 0);
}

/* Polls, and then sleeps without the lock until there is more to do. */
static void serve_once(uint64_t deadline_ns)
{
    watched_count = 0;
    longest_sleep_ms = INFINITE;
    tp_windows_watch_event(wake_event);
    uint64_t due_ns = service->poll();
    bool stopping = !service_runs; /* polling releases the lock now and then */
    tp_os_unlock();
    DWORD sleep_ms = milliseconds_until(TP_MIN(due_ns, deadline_ns));
    if (!stopping)
        WaitForMultipleObjects(watched_count, watched, FALSE, TP_MIN(sleep_ms, longest_sleep_ms));
    /* A wake that is skipped before this line is served by the poll that follows. */
    wake_pending = false;
    tp_os_lock();
}

/* A DLL hears of the exit only after Windows has ended every other thread, wherever it stood. */
static bool service_has_died(void)
{
    return service_thread && WaitForSingleObject(service_thread, 0) == WAIT_OBJECT_0;
}

static bool stand_in_for_service(void)
{
    if (!last_drain_ends_ns)
        last_drain_ends_ns = tp_os_now_ns() + LAST_DRAIN_NS;
    service_id = GetCurrentThreadId();
    serve_once(tp_os_now_ns() + TP_NS_PER_MS);
    service_id = 0;
    return tp_os_now_ns() < last_drain_ends_ns;
}

bool tp_os_wait(uint64_t deadline_ns)
{
    if (tp_os_is_service())
        return false;
    if (service_has_died())
        return stand_in_for_service();
    unsigned seen = notifications;
    tp_os_unlock();
    DWORD error = GetLastError();
    WaitOnAddress((void *)&notifications, &seen, sizeof seen, milliseconds_until(deadline_ns));
    SetLastError(error);
    tp_os_lock();
    return true;
}

void tp_os_notify(void)
{
    notifications++;
    WakeByAddressAll((void *)&notifications);
}

void tp_os_wake(void)
{
    if (!atomic_exchange(&wake_pending, true) && wake_event)
        SetEvent(wake_event);
}

static DWORD WINAPI run_service(void *unused)
{
    (void)unused;
    service_id = GetCurrentThreadId();
    tp_os_lock();
    while (service_runs)
        serve_once(TP_NEVER);
    service_id = 0;
    tp_os_unlock();
    return 0;
}

static void finish_at_exit(void)
{
    if (service_has_died()) {
        turnstile = (SRWLOCK)SRWLOCK_INIT;
        if (!TryAcquireSRWLockExclusive(&mutex))
            return; /* its holder was ended in mid-change */
        ReleaseSRWLockExclusive(&mutex);
    }
    service->exiting();
}

int tp_os_service_start(const tp_service *new_service)
{
    if (!wake_event)
        wake_event = CreateEventW(NULL, FALSE, FALSE, NULL);
    /* The code must stay loaded while a thread may be inside it. */
    HMODULE self;
    if (!wake_event ||
        !GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_PIN | GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS,
                            (const wchar_t *)(const void *)&mutex, &self))
        return -tp_windows_errno();
    if (!service && atexit(finish_at_exit) != 0)
        return -ENOMEM;
    service = new_service;
    wake_pending = false;
    service_thread = CreateThread(NULL, 0, run_service, NULL, 0, NULL);
    service_runs = service_thread != NULL;
    return service_runs ? 0 : -tp_windows_errno();
}

void tp_os_service_stop(void)
{
    HANDLE thread = service_thread;
    service_thread = NULL;
    service_runs = false;
    tp_os_wake();
    tp_os_unlock();
    WaitForSingleObject(thread, INFINITE);
    tp_os_lock();
    CloseHandle(thread);
}
