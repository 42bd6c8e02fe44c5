/* At each moment a request is in one state, so its states add up to its duration. Where it does
 * several things at once, the most active one counts. */
#include "tool/query/requests/tracker_private.h"

enum {
    MAX_STEPS = 100000
};

static const uint8_t ACTIVITY_RANKS[TP_TIME_KINDS] = {
    [TP_TIME_CPU] = 8,      [TP_TIME_UNKNOWN] = 7, [TP_TIME_RUNNABLE] = 6,
    [TP_TIME_GC] = 5,       [TP_TIME_LOCK] = 4,    [TP_TIME_BLOCKED] = 3,
    [TP_TIME_DATABASE] = 2, [TP_TIME_HTTP] = 1,    [TP_TIME_AWAIT] = 0,
};

tp_time_kind tp_split_thread_kind(const tp_tracked_process *process,
                                  const tp_tracked_thread *thread)
{
    if (thread->is_lost)
        return TP_TIME_UNKNOWN;
    const tp_open_call *call = tp_call_of_thread(thread);
    if (call)
        return call->step.kind;
    if (thread->wait_source == TP_WAIT_LOCK)
        return TP_TIME_LOCK;
    /* Task.Wait may spin, or run the task itself. */
    if (thread->wait_source && (!process->has_switches || thread->state != TP_OWN_THREAD_RUNNING))
        return TP_TIME_BLOCKED;
    if (thread->is_paused)
        return TP_TIME_GC;
    if (!process->has_switches)
        return TP_TIME_UNKNOWN;
    if (thread->state == TP_OWN_THREAD_BLOCKED)
        return TP_TIME_BLOCKED;
    return thread->state == TP_OWN_THREAD_PREEMPTED ? TP_TIME_RUNNABLE : TP_TIME_CPU;
}

void tp_split_add_step(tp_tracked_process *process, tp_tracked_request *request, tp_step step)
{
    const tp_request_listener *listener = &process->tracker->listener;
    if (request)
        step.start_ns = TP_MAX(step.start_ns, request->request.start_ns);
    step.duration_ns = process->now_ns - step.start_ns;
    if (!request && listener->background)
        listener->background(listener->self, process->pid, &step);
    else if (request && request->steps.count < MAX_STEPS)
        TP_PUSH(request->steps, step);
    else if (request)
        process->tracker->coverage.cut_steps++;
}

void tp_split_cut(tp_tracked_process *process, tp_tracked_request *request)
{
    tp_step *current = &request->current;
    if (process->now_ns == current->start_ns)
        return;
    request->request.time_ns[current->kind] += process->now_ns - current->start_ns;
    if (!request->is_in_own_step)
        tp_split_add_step(process, request, *current);
    current->start_ns = process->now_ns;
}

static uint32_t site_of(const tp_tracked_process *process, const tp_tracked_request *request,
                        tp_time_kind kind)
{
    if (kind == TP_TIME_AWAIT)
        return tp_await_site(request);
    if (kind == TP_TIME_GC)
        return process->gc_site;
    if (kind != TP_TIME_BLOCKED)
        return TP_NO_SITE;
    for (const tp_tracked_thread *thread = request->first_thread; thread;
         thread = thread->next_of_request)
        if (thread->blocked_site)
            return thread->blocked_site;
    return TP_NO_SITE;
}

void tp_split_update(tp_tracked_process *process, tp_tracked_request *request)
{
    if (!request)
        return;
    tp_time_kind kind = request->calls.count > 0  ? request->calls.items[0].step.kind
                        : process->has_activities ? TP_TIME_AWAIT
                                                  : TP_TIME_UNKNOWN;
    bool is_in_own_step = request->calls.count > 0;
    for (const tp_tracked_thread *thread = request->first_thread; thread;
         thread = thread->next_of_request) {
        tp_time_kind own = tp_split_thread_kind(process, thread);
        if (ACTIVITY_RANKS[own] < ACTIVITY_RANKS[kind])
            continue;
        kind = own;
        is_in_own_step =
            tp_time_kind_is_call(own) || (thread->wait_source && own == thread->wait.kind);
    }
    uint32_t site = site_of(process, request, kind);
    tp_step *current = &request->current;
    if (kind == current->kind && site == current->site && is_in_own_step == request->is_in_own_step)
        return;
    tp_split_cut(process, request);
    current->kind = kind;
    current->site = site;
    request->is_in_own_step = is_in_own_step;
}
