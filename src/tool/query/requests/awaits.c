/* Which line a request awaits at, and which methods lead to the one that a thread resumes.
 *
 * An async method's callers are on the stack when it first awaits. That site is kept as its origin,
 * and is the caller of whatever the method does after any later await. */
#include "tool/query/requests/tracker_private.h"

enum {
    MAX_OPEN_AWAITS = 64 /* of one request; the search for a leaf is quadratic */
};

/* A leaf awaits something other than one of the request's suspended methods. */
static bool is_leaf(const tp_tracked_request *request, const tp_open_await *await)
{
    TP_EACH (other, request->awaits)
        if ((*other)->own_task == await->task)
            return false;
    return true;
}

uint32_t tp_await_site(const tp_tracked_request *request)
{
    TP_EACH (await, request->awaits)
        if (is_leaf(request, *await))
            return (*await)->site;
    return TP_NO_SITE;
}

/* Task.Run, Task.Yield and channels resume with no event. If the request has one leaf, that awaits
 * what runs now. */
static uint32_t site_of_only_leaf(const tp_tracked_request *request)
{
    uint32_t site = TP_NO_SITE;
    TP_EACH (await, request->awaits) {
        if (!is_leaf(request, *await))
            continue;
        if (site)
            return TP_NO_SITE;
        site = (*await)->site;
    }
    return site;
}

uint32_t tp_await_caller(tp_tracked_thread *thread)
{
    if (!thread->request)
        return TP_NO_SITE;
    return thread->caller_request == thread->request->request.number
               ? thread->caller
               : site_of_only_leaf(thread->request);
}

void tp_await_begin(tp_tracked_process *process, tp_tracked_thread *thread,
                    const tp_record_detail *detail)
{
    tp_tracked_request *request = thread->request;
    if (!request || request->awaits.count == MAX_OPEN_AWAITS)
        return;
    /* From here on the leaf may be one of this thread's own awaits. */
    thread->caller = tp_await_caller(thread);
    thread->caller_request = request->request.number;

    tp_open_await *await = tp_alloc(1, sizeof *await);
    *await = (tp_open_await){
        .request = request,
        .task = detail->numbers[0],
        .own_task = detail->numbers[1],
        .site = tp_step_sites_add(&process->tracker->sites, detail->stack, thread->caller),
    };
    await->origin = await->own_task == thread->resumed_task ? thread->caller : await->site;
    uint64_t *entry = tp_map_at(&process->awaits, await->task);
    tp_open_await *newest = *entry ? tp_pointer_from(*entry) : await;
    await->next = newest->next;
    newest->next = await;
    *entry = (uintptr_t)await;
    TP_PUSH(request->awaits, await);
}

static void remove_from_request(tp_open_await *await)
{
    tp_tracked_request *request = await->request;
    size_t kept = 0;
    TP_EACH (other, request->awaits)
        if (*other != await)
            request->awaits.items[kept++] = *other;
    request->awaits.count = kept;
}

/* It comes before the thread takes up the request's activity. */
void tp_await_end(tp_tracked_process *process, tp_tracked_thread *thread, uint64_t task)
{
    tp_open_await *newest = tp_pointer_from(tp_map_get(&process->awaits, task));
    if (!newest)
        return;
    tp_open_await *oldest = newest->next;
    newest->next = oldest->next;
    if (oldest == newest)
        tp_map_remove(&process->awaits, task);
    if (oldest->request) {
        thread->caller = oldest->origin;
        thread->caller_request = oldest->request->request.number;
        thread->resumed_task = oldest->own_task;
        remove_from_request(oldest);
    }
    free(oldest);
}

void tp_awaits_forget(tp_tracked_request *request)
{
    TP_EACH (await, request->awaits)
        (*await)->request = NULL;
    request->awaits.count = 0;
}

void tp_awaits_free(tp_tracked_process *process)
{
    size_t position = 0;
    for (const tp_map_entry *entry; (entry = tp_map_next(&process->awaits, &position));) {
        tp_open_await *newest = tp_pointer_from(entry->value);
        tp_open_await *await = newest->next;
        newest->next = NULL;
        for (tp_open_await *next; await; await = next) {
            next = await->next;
            free(await);
        }
    }
    tp_map_free(&process->awaits);
}
