/* Threads that block or wait for a lock, and the holders of those locks. */
#include "tool/base/units.h"
#include "tool/query/requests/tracker_private.h"

/* A holder's sample from this long before the wait still tells what it is doing. */
static const int64_t recent_sample_ns = 3LL * TP_NS_PER_MS;
/* A thread blocks so briefly within the runtime, and also for the taking of its stack. */
static const int64_t brief_ns = 3LL * TP_NS_PER_MS;

void tp_wait_tell_waiters(tp_tracked_thread *holder, tp_time_kind kind, uint32_t site)
{
    for (tp_tracked_thread *waiter = holder->first_waiter; waiter; waiter = waiter->next_waiter) {
        waiter->wait.holder.kind = kind;
        waiter->wait.holder.site = site;
        waiter->watched_holder = NULL;
    }
    holder->first_waiter = NULL;
}

static void name_holder(const tp_tracked_process *process, tp_tracked_thread *waiter,
                        tp_tracked_thread *holder)
{
    const tp_open_call *call = tp_call_of_thread(holder);
    tp_lock_holder *named = &waiter->wait.holder;
    *named = (tp_lock_holder){.thread = holder->id, .kind = tp_split_thread_kind(process, holder)};
    if (call) {
        named->site = call->step.site;
        return;
    }
    /* A holder may not yet have written the end of its own wait for this lock. */
    if (holder->wait_source && holder->wait_source != TP_WAIT_LOCK) {
        named->site = holder->wait.site;
        return;
    }
    if (holder->sample_site && process->now_ns - holder->sample_ns < recent_sample_ns)
        *named = (tp_lock_holder){holder->id, holder->sample_site, TP_TIME_CPU};
    waiter->watched_holder = holder;
    waiter->next_waiter = holder->first_waiter;
    holder->first_waiter = waiter;
}

void tp_wait_start(tp_tracked_process *process, tp_tracked_thread *thread, tp_wait_source source,
                   uint32_t site, tp_tracked_thread *holder)
{
    if (thread->wait_source == source)
        tp_wait_forget(thread);
    if (thread->wait_source)
        return;
    thread->wait_source = source;
    thread->wait = (tp_step){.start_ns = process->now_ns,
                             .kind = source == TP_WAIT_LOCK ? TP_TIME_LOCK : TP_TIME_BLOCKED,
                             .site = site};
    if (source != TP_WAIT_LOCK)
        tp_wait_tell_waiters(thread, TP_TIME_BLOCKED, site);
    if (holder && holder != thread)
        name_holder(process, thread, holder);
    tp_split_update(process, thread->request);
}

void tp_wait_forget(tp_tracked_thread *thread)
{
    thread->wait_source = TP_WAIT_NONE;
    if (!thread->watched_holder)
        return;
    tp_tracked_thread **link = &thread->watched_holder->first_waiter;
    while (*link != thread)
        link = &(*link)->next_waiter;
    *link = thread->next_waiter;
    thread->watched_holder = NULL;
}

/* Without context switches, it is known only that the thread was there at this moment. */
static void estimate_wait(tp_tracked_process *process, tp_tracked_thread *thread, uint32_t site)
{
    tp_step wait = {.start_ns = TP_MAX(thread->blocked_ns, process->now_ns - TP_POOL_PATIENCE_NS),
                    .kind = TP_TIME_BLOCKED,
                    .site = site};
    tp_thread_pool_add_estimate(&process->pool, &wait, process->now_ns);
    thread->blocked_ns = process->now_ns;
}

void tp_wait_locate(tp_tracked_process *process, tp_tracked_thread *thread, uint32_t site)
{
    if (thread->wait_source)
        return;
    if (!thread->has_switched) {
        estimate_wait(process, thread, site);
        return;
    }
    if (thread->state != TP_OWN_THREAD_BLOCKED || thread->is_paused ||
        process->now_ns - thread->blocked_ns < brief_ns)
        return;
    thread->blocked_site = site;
    tp_tracked_request *request = thread->request;
    if (request && request->current.kind == TP_TIME_BLOCKED && !request->current.site &&
        !request->is_in_own_step)
        request->current.site = site;
}

void tp_wait_wake(tp_tracked_process *process, tp_tracked_thread *thread)
{
    if (thread->state != TP_OWN_THREAD_BLOCKED)
        return;
    tp_step wait = {
        .start_ns = thread->blocked_ns, .kind = TP_TIME_BLOCKED, .site = thread->blocked_site};
    if (wait.site)
        tp_thread_pool_add_wait(&process->pool, &wait, process->now_ns);
    if (!thread->wait_source && !thread->is_paused && process->now_ns - wait.start_ns >= brief_ns)
        tp_wait_tell_waiters(thread, TP_TIME_BLOCKED, wait.site);
    thread->blocked_site = TP_NO_SITE;
}

void tp_wait_stop(tp_tracked_process *process, tp_tracked_thread *thread, tp_wait_source source)
{
    if (!source || thread->wait_source != source)
        return;
    tp_thread_pool_add_wait(&process->pool, &thread->wait, process->now_ns);
    if (!tp_call_of_thread(thread))
        tp_split_add_step(process, thread->request, thread->wait);
    tp_wait_forget(thread);
    tp_split_update(process, thread->request);
}
