/* The lock, and the service: a timer of the page calls it, and nothing here ever sleeps on it. */
#include <emscripten.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#include "library/os/browser.h"

#define SOON_NS (2 * TP_NS_PER_MS)
#define LONGEST_WAIT_NS (100 * TP_NS_PER_MS)

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;

static TP_OS_THREAD_LOCAL struct {
    bool holds_lock;
    bool is_service;
    int saved_errno;
} self;

/* Under the lock. */
static const tp_service *service;
static bool service_runs;
static uint64_t due_ns;

static atomic_bool wake_pending;

/* A negative delay cancels the timer. */
EM_JS(void, tp_js_schedule, (double delay_ms), { tracepipeHost.schedule(delay_ms); })
EM_JS(void, tp_js_exit, (void), { tracepipeHost.exit(); })

void tp_os_lock(void)
{
    self.saved_errno = errno;
    pthread_mutex_lock(&mutex);
    self.holds_lock = true;
}

void tp_os_unlock(void)
{
    self.holds_lock = false;
    pthread_mutex_unlock(&mutex);
    errno = self.saved_errno;
}

bool tp_os_holds_lock(void)
{
    return self.holds_lock;
}

bool tp_os_is_service(void)
{
    return self.is_service;
}

bool tp_os_act_as_service(bool acts)
{
    bool acted = self.is_service;
    self.is_service = acts;
    return acted;
}

static void poll_service(void)
{
    wake_pending = false;
    self.is_service = true;
    due_ns = service->poll();
    self.is_service = false;
    uint64_t now_ns = tp_os_now_ns();
    double delay_ms =
        wake_pending || due_ns <= now_ns ? 0 : (double)(due_ns - now_ns) / TP_NS_PER_MS;
    tp_js_schedule(due_ns == TP_NEVER && !wake_pending ? -1 : delay_ms);
}

/* From the event loop. */
EMSCRIPTEN_KEEPALIVE void tp_browser_serve(void)
{
    tp_os_lock();
    if (service_runs)
        poll_service();
    tp_os_unlock();
}

/* The page's thread does the service's work itself, for as long as there is some at hand. */
static bool serve_instead(void)
{
    if (self.is_service || !service_runs || (!wake_pending && due_ns > tp_os_now_ns() + SOON_NS))
        return false;
    poll_service();
    return true;
}

bool tp_os_wait(uint64_t deadline_ns)
{
    if (!TP_OS_THREADED)
        return serve_instead();
    /* Conditions go by the time of day, which drifts from our clock. */
    uint64_t now_ns = tp_os_now_ns();
    uint64_t until_ns = (uint64_t)tp_os_unix_ms() * TP_NS_PER_MS +
                        TP_MIN(TP_MAX(deadline_ns, now_ns) - now_ns, LONGEST_WAIT_NS);
    const struct timespec until = {(time_t)(until_ns / TP_NS_PER_SECOND),
                                   (long)(until_ns % TP_NS_PER_SECOND)};
    pthread_cond_timedwait(&changed, &mutex, &until);
    return true;
}

void tp_os_notify(void)
{
    pthread_cond_broadcast(&changed);
}

void tp_os_wake(void)
{
    if (atomic_exchange(&wake_pending, true))
        return;
    int saved_errno = errno;
    if (TP_OS_THREADED)
        MAIN_THREAD_ASYNC_EM_ASM(tracepipeHost.schedule(0));
    else
        tp_js_schedule(0);
    errno = saved_errno;
}

/* Sockets call the service whenever anything happens to them. */
void tp_os_watch(int channel, tp_channel_need need)
{
    (void)channel;
    (void)need;
}

static void exit_service(void)
{
    service->exiting();
    if (TP_OS_THREADED)
        MAIN_THREAD_EM_ASM(tracepipeHost.exit());
    else
        tp_js_exit();
}

int tp_os_service_start(const tp_service *new_service)
{
    if (!service && atexit(exit_service) != 0)
        return -ENOMEM;
    service = new_service;
    service_runs = true;
    wake_pending = false;
    tp_os_wake();
    return 0;
}

void tp_os_service_stop(void)
{
    service_runs = false;
}
