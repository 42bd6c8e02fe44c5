/* Plays a process's records in time order: which thread works for which request, from its start to
 * its end. */
#include "tool/query/requests/route.h"
#include "tool/query/requests/tracker_private.h"

enum {
    FIRST_SERVER_ERROR = 500,
    TASK_WAIT_BLOCKS = 1,
};

#define EACH_IN_MAP(type, item, map)                        \
    for (size_t position_ = 0, once_ = 1; once_; once_ = 0) \
        for (type * item; (item = next_pointer(map, &position_));)

static void *next_pointer(const tp_map *map, size_t *position)
{
    const tp_map_entry *entry = tp_map_next(map, position);
    return entry ? tp_pointer_from(entry->value) : NULL;
}

static tp_tracked_thread *find_thread(tp_tracked_process *process, uint32_t id)
{
    if (process->last_thread && process->last_thread->id == id)
        return process->last_thread;
    uint64_t *entry = tp_map_at(&process->threads, id);
    if (!*entry) {
        tp_tracked_thread *thread = tp_alloc(1, sizeof *thread);
        thread->id = id;
        *entry = (uintptr_t)thread;
    }
    return process->last_thread = tp_pointer_from(*entry);
}

static tp_tracked_request *find_request(const tp_tracked_process *process,
                                        const tp_activity_path *activity)
{
    return tp_pointer_from(tp_activity_find(&process->requests, activity));
}

static void leave_request(tp_tracked_request *request, tp_tracked_thread *thread)
{
    tp_tracked_thread **link = &request->first_thread;
    while (*link != thread)
        link = &(*link)->next_of_request;
    *link = thread->next_of_request;
    thread->left_request = request->request.number;
    if (thread->caller_request == thread->left_request)
        thread->caller_request = thread->resumed_task = 0;
    thread->request = NULL;
}

static void set_activity(tp_tracked_process *process, tp_tracked_thread *thread,
                         const tp_activity_path *activity)
{
    tp_tracked_request *before = thread->request;
    tp_tracked_request *request = find_request(process, activity);
    tp_wait_wake(process, thread);
    thread->activity = *activity;
    thread->state = TP_OWN_THREAD_RUNNING;
    thread->is_lost = false;
    if (before && request != before) {
        leave_request(before, thread);
        tp_split_update(process, before);
    }
    if (request && request != before) {
        thread->request = request;
        thread->next_of_request = request->first_thread;
        request->first_thread = thread;
    }
    tp_open_call *call = tp_call_of_thread(thread);
    if (call)
        call->resumed_ns = process->now_ns;
    tp_split_update(process, request);
}

static const char *path_of(const tp_tracked_request *request)
{
    const char *method = (const char *)request->texts.bytes;
    return method + strlen(method) + 1;
}

static void name_route(tp_request_tracker *tracker, tp_tracked_request *request, const char *values)
{
    tp_buffer_clear(&tracker->scratch);
    tp_route_name(&tracker->scratch,
                  &(tp_route_facts){.method = (const char *)request->texts.bytes,
                                    .path = path_of(request),
                                    .mvc_route = tp_request_text(tracker, request->mvc_route),
                                    .values = values,
                                    .status = request->request.status});
    request->request.route = tp_tracker_keep_route(tracker);
}

/* Its threads and awaits go on without it. */
static void release_request(tp_tracked_process *process, tp_tracked_request *request)
{
    while (request->first_thread)
        leave_request(request, request->first_thread);
    tp_awaits_forget(request);
    tp_map_remove(&process->requests, request->activity);
    TP_PUSH(process->unused_requests, request);
}

static void end_request(tp_tracked_process *process, tp_tracked_request *request)
{
    tp_request_tracker *tracker = process->tracker;
    tp_split_cut(process, request);
    TP_EACH (call, request->calls)
        if (!call->is_inner)
            tp_split_add_step(process, request, call->step);
    request->request.duration_ns = process->now_ns - request->request.start_ns;
    request->request.failed |= request->request.status >= FIRST_SERVER_ERROR;
    tracker->coverage.overlap_loss += request->losses_before != process->losses;
    if (!request->request.route) {
        tracker->coverage.without_outcome += !request->request.unfinished;
        name_route(tracker, request, NULL);
    }
    if (tracker->listener.request)
        tracker->listener.request(tracker->listener.self,
                                  &(tp_ended_request){&request->request, path_of(request),
                                                      request->steps.items, request->steps.count,
                                                      request->tag});
    release_request(process, request);
}

static tp_tracked_request *new_request(tp_tracked_process *process)
{
    if (process->unused_requests.count == 0)
        return tp_alloc(1, sizeof(tp_tracked_request));
    tp_tracked_request *used = process->unused_requests.items[--process->unused_requests.count];
    *used = (tp_tracked_request){
        .texts = used->texts, .calls = used->calls, .awaits = used->awaits, .steps = used->steps};
    used->texts.size = used->calls.count = used->steps.count = 0;
    return used;
}

static void start_request(tp_tracked_process *process, tp_tracked_thread *thread,
                          const tp_event_record *record, const tp_record_detail *detail)
{
    tp_request_coverage *coverage = &process->tracker->coverage;
    uint64_t activity = tp_activity_key(&record->activity);
    coverage->without_id += !activity;
    if (!activity)
        return;
    tp_tracked_request *namesake = tp_pointer_from(tp_map_get(&process->requests, activity));
    if (namesake) {
        coverage->broken++;
        release_request(process, namesake);
    }
    tp_tracked_request *request = new_request(process);
    request->request = (tp_request){
        .number = ++coverage->started, .start_ns = process->now_ns, .pid = process->pid};
    request->activity = activity;
    request->losses_before = process->losses;
    request->current = (tp_step){.start_ns = process->now_ns, .kind = TP_TIME_UNKNOWN};
    tp_buffer_put(&request->texts, detail->texts, detail->text_bytes);
    if (request->texts.failed)
        tp_out_of_memory();
    *tp_map_at(&process->requests, activity) = (uintptr_t)request;
    if (process->has_activities)
        set_activity(process, thread, &record->activity);
    thread->caller = TP_NO_SITE;
    thread->caller_request = request->request.number;
}

static void stop_request(tp_tracked_process *process, const tp_tracked_thread *thread,
                         const tp_event_record *record)
{
    uint64_t activity = tp_activity_key(&record->activity);
    tp_tracked_request *request = tp_pointer_from(tp_map_get(&process->requests, activity));
    if (!request) {
        process->tracker->coverage.begun_before += activity != 0;
        return;
    }
    /* A thread gives up the activity just before it writes the stop, which is no await. */
    if (request->current.kind == TP_TIME_AWAIT && thread->left_request == request->request.number)
        request->current = (tp_step){.start_ns = request->current.start_ns,
                                     .kind = tp_split_thread_kind(process, thread)};
    end_request(process, request);
}

static void take_diagnostic(tp_tracked_process *process, const tp_event_record *record,
                            const tp_record_detail *detail)
{
    tp_request_tracker *tracker = process->tracker;
    tp_tracked_request *request = find_request(process, &record->activity);
    bool is_outcome = detail->numbers[0] != 0;
    if (record->small & 1U << TP_DIAGNOSTIC_METHOD) {
        tp_call_set_method(process, request, record, tp_record_text(detail, TP_DIAGNOSTIC_METHOD));
    } else if (!request) {
        /* One that began before the recording has no activity, and writes no stop. */
        tracker->coverage.begun_before += is_outcome && !tp_activity_key(&record->activity);
    } else if (is_outcome) {
        request->request.status = (uint16_t)detail->numbers[0];
        tp_request_set_traceparent(&request->request,
                                   tp_record_text(detail, TP_DIAGNOSTIC_TRACEPARENT));
        name_route(tracker, request, tp_record_text(detail, TP_DIAGNOSTIC_VALUES));
    } else if (!request->mvc_route) { /* a later one is an error page's */
        tp_buffer_clear(&tracker->scratch);
        tp_buffer_text(&tracker->scratch, tp_record_text(detail, TP_DIAGNOSTIC_TEMPLATE));
        request->mvc_route = tp_tracker_keep_text(tracker);
    }
}

static uint32_t site_of(tp_tracked_process *process, tp_tracked_thread *thread,
                        const tp_record_detail *detail)
{
    return tp_step_sites_add(&process->tracker->sites, detail->stack, tp_await_caller(thread));
}

/* A sample names the stretch of CPU time that it ends. */
static void take_sample(tp_tracked_process *process, tp_tracked_thread *thread,
                        const tp_record_detail *detail)
{
    if (!detail->stack)
        return;
    thread->sample_site = site_of(process, thread, detail);
    thread->sample_ns = process->now_ns;
    if (!thread->wait_source)
        tp_wait_tell_waiters(thread, process->has_switches ? TP_TIME_CPU : TP_TIME_UNKNOWN,
                             thread->sample_site);
    tp_tracked_request *request = thread->request;
    if (!request || request->is_in_own_step || thread->is_lost ||
        request->current.kind != tp_split_thread_kind(process, thread))
        return;
    uint32_t site = request->current.site;
    request->current.site = site ? site : thread->sample_site;
    tp_split_cut(process, request);
    request->current.site = site;
}

static void switch_thread(tp_tracked_process *process, tp_tracked_thread *thread,
                          tp_own_thread_state state)
{
    thread->has_switched = process->has_switches = process->tracker->coverage.has_switches = true;
    tp_wait_wake(process, thread);
    thread->state = state;
    thread->blocked_ns = process->now_ns;
    thread->is_paused |= process->is_paused && state == TP_OWN_THREAD_RUNNING;
    tp_split_update(process, thread->request);
}

/* A thread that was blocked already loses nothing to the pause. */
static void pause_threads(tp_tracked_process *process, bool is_paused)
{
    if (process->is_paused == is_paused)
        return;
    process->is_paused = is_paused;
    EACH_IN_MAP (tp_tracked_thread, thread, &process->threads) {
        thread->is_paused = is_paused && thread->state != TP_OWN_THREAD_BLOCKED;
        tp_split_update(process, thread->request);
    }
}

/* The runtime may name a collection's cause before it pauses the threads, or after. */
static void locate_collection(tp_tracked_process *process, uint32_t site)
{
    process->gc_site = site;
    EACH_IN_MAP (tp_tracked_thread, thread, &process->threads)
        if (thread->request && thread->request->current.kind == TP_TIME_GC)
            thread->request->current.site = site;
}

static void forget_awaits(tp_tracked_process *process)
{
    if (process->awaits.count == 0)
        return;
    EACH_IN_MAP (tp_tracked_request, request, &process->requests) {
        tp_awaits_forget(request);
        tp_split_update(process, request);
    }
    tp_awaits_free(process);
}

static void lose_events(tp_tracked_process *process, tp_tracked_thread *thread)
{
    process->losses++;
    thread->is_lost = true;
    tp_wait_forget(thread);
    tp_map_clear(&process->pool.enqueued_ns);
    forget_awaits(process);
    tp_split_update(process, thread->request);
}

static void end_rest(tp_tracked_process *process, uint64_t session)
{
    if (!process->is_resting[session])
        return;
    int64_t since_ns = process->resting_since_ns[session];
    int64_t *rested_ns = &process->tracker->coverage.rested_ns[session];
    *rested_ns = tp_add_times(*rested_ns, process->now_ns - since_ns);
    process->is_resting[session] = false;
    if (session == TP_OWN_SESSION_QUEUE)
        tp_thread_pool_add_gap(&process->pool, (tp_time_range){since_ns, process->now_ns});
}

static void take_session_state(tp_tracked_process *process, uint64_t session, uint64_t state)
{
    if (session >= TP_OWN_SESSIONS || state == TP_OWN_SESSION_PLANNED)
        return;
    process->tracker->coverage.has_session[session] = true;
    end_rest(process, session);
    if (state != TP_OWN_SESSION_OVER_BUDGET)
        return;
    process->is_resting[session] = true;
    process->resting_since_ns[session] = process->now_ns;
    if (session == TP_OWN_SESSION_AWAITS)
        forget_awaits(process);
    EACH_IN_MAP (tp_tracked_thread, thread, &process->threads) {
        if ((session == TP_OWN_SESSION_WAITS && thread->wait_source == TP_WAIT_HANDLE) ||
            (session == TP_OWN_SESSION_AWAITS && thread->wait_source == TP_WAIT_TASK))
            tp_wait_stop(process, thread, thread->wait_source);
    }
}

static void take_task_wait(tp_tracked_process *process, tp_tracked_thread *thread,
                           const tp_event_record *record, const tp_record_detail *detail)
{
    uint64_t task = detail->numbers[0];
    process->tracker->coverage.has_await_events = true;
    if (record->kind == TP_EVENT_AWAIT_END) {
        if (thread->wait_source == TP_WAIT_TASK && thread->waited_task == task)
            tp_wait_stop(process, thread, TP_WAIT_TASK);
        else
            tp_await_end(process, thread, task);
    } else if (record->small == TASK_WAIT_BLOCKS) {
        thread->waited_task = task;
        tp_wait_start(process, thread, TP_WAIT_TASK, site_of(process, thread, detail), NULL);
    } else {
        tp_await_begin(process, thread, detail);
    }
}

static void take_wait(tp_tracked_process *process, tp_tracked_thread *thread,
                      const tp_event_record *record, const tp_record_detail *detail)
{
    bool is_lock = record->kind == TP_EVENT_LOCK_START || record->kind == TP_EVENT_LOCK_STOP;
    tp_wait_source source = is_lock ? TP_WAIT_LOCK : TP_WAIT_HANDLE;
    uint32_t holder = (uint32_t)detail->numbers[0];
    process->tracker->coverage.has_wait_events |= !is_lock;
    if (record->kind == TP_EVENT_LOCK_STOP || record->kind == TP_EVENT_WAIT_STOP)
        tp_wait_stop(process, thread, source);
    else
        tp_wait_start(process, thread, source, site_of(process, thread, detail),
                      holder ? find_thread(process, holder) : NULL);
}

static void start_call(tp_tracked_process *process, tp_tracked_thread *thread,
                       const tp_event_record *record, const tp_record_detail *detail)
{
    uint32_t site = site_of(process, thread, detail);
    tp_wait_tell_waiters(
        thread, record->kind == TP_EVENT_HTTP_START ? TP_TIME_HTTP : TP_TIME_DATABASE, site);
    tp_call_start(process, find_request(process, &record->activity), record, site);
}

static void take_process_event(tp_tracked_process *process, tp_tracked_thread *thread,
                               const tp_event_record *record, const tp_record_detail *detail)
{
    switch (record->kind) {
    case TP_EVENT_GC_TRIGGERED:
        locate_collection(process, site_of(process, thread, detail));
        break;
    case TP_EVENT_SUSPEND:
    case TP_EVENT_RESTART:
        pause_threads(process, record->kind == TP_EVENT_SUSPEND && record->small);
        break;
    case TP_EVENT_SAMPLES_LOST: /* and so perhaps switches */
        process->losses++;
        break;
    case TP_RECORD_LOSS:
        lose_events(process, thread);
        break;
    case TP_EVENT_SESSION_STATE:
        take_session_state(process, detail->numbers[0], detail->numbers[1]);
        break;
    default:
        tp_thread_pool_add(&process->pool, record->kind, process->now_ns,
                           record->detail ? detail->numbers[0] : record->small);
    }
}

static void take_record(tp_tracked_process *process, tp_tracked_thread *thread,
                        const tp_event_record *record, const tp_record_detail *detail)
{
    switch (record->kind) {
    case TP_EVENT_SET_ACTIVITY:
        process->has_activities = process->tracker->coverage.has_activities = true;
        set_activity(process, thread, &record->activity);
        break;
    case TP_EVENT_CONTEXT_SWITCH:
        switch_thread(process, thread, record->small);
        break;
    case TP_EVENT_REQUEST_START:
        start_request(process, thread, record, detail);
        break;
    case TP_EVENT_REQUEST_STOP:
        stop_request(process, thread, record);
        break;
    case TP_EVENT_REQUEST_FAILED: {
        tp_tracked_request *request = find_request(process, &record->activity);
        if (request)
            request->request.failed = true;
        break;
    }
    case TP_EVENT_DIAGNOSTIC:
        take_diagnostic(process, record, detail);
        break;
    case TP_EVENT_SAMPLE:
        take_sample(process, thread, detail);
        break;
    case TP_EVENT_THREAD_STACK:
        tp_wait_locate(process, thread, site_of(process, thread, detail));
        break;
    case TP_EVENT_AWAIT_BEGIN:
    case TP_EVENT_AWAIT_END:
        take_task_wait(process, thread, record, detail);
        break;
    case TP_EVENT_HTTP_START:
    case TP_EVENT_EF_START:
    case TP_EVENT_NPGSQL_START:
        start_call(process, thread, record, detail);
        break;
    case TP_EVENT_HTTP_STOP:
    case TP_EVENT_EF_STOP:
    case TP_EVENT_NPGSQL_STOP:
        tp_call_stop(process, find_request(process, &record->activity), record);
        break;
    case TP_EVENT_LOCK_START:
    case TP_EVENT_LOCK_STOP:
    case TP_EVENT_WAIT_START:
    case TP_EVENT_WAIT_STOP:
        take_wait(process, thread, record, detail);
        break;
    default:
        take_process_event(process, thread, record, detail);
    }
}

static void tell_work(tp_tracked_process *process, tp_tracked_thread *thread,
                      const tp_event_record *record)
{
    const tp_request_listener *listener = &process->tracker->listener;
    tp_tracked_request *request = thread->is_lost ? NULL : thread->request;
    if (record->kind == TP_EVENT_REQUEST_STOP)
        request = find_request(process, &record->activity);
    listener->work(listener->self,
                   &(tp_thread_work){.time_ns = record->time_ns,
                                     .pid = process->pid,
                                     .thread = thread->id,
                                     .caller = request ? tp_await_caller(thread) : TP_NO_SITE,
                                     .tag = request ? &request->tag : NULL});
}

void tp_replay_record(tp_tracked_process *process, const tp_event_record *record)
{
    const tp_request_listener *listener = &process->tracker->listener;
    const tp_record_detail *detail = tp_record_detail_of(&process->queue, record);
    tp_tracked_thread *thread = find_thread(process, record->thread);
    process->now_ns = TP_MAX(process->now_ns, record->time_ns);
    bool tells = listener->work && (listener->every_event || record->has_stack);
    bool enters = record->kind == TP_EVENT_REQUEST_START || record->kind == TP_EVENT_SET_ACTIVITY;
    if (tells && !enters)
        tell_work(process, thread, record);
    take_record(process, thread, record, detail);
    if (tells && enters)
        tell_work(process, thread, record);
}

static int by_number(const void *left, const void *right)
{
    return TP_COMPARE((*(tp_tracked_request *const *)left)->request.number,
                      (*(tp_tracked_request *const *)right)->request.number);
}

void tp_replay_finish(tp_tracked_process *process)
{
    tp_request_coverage *coverage = &process->tracker->coverage;
    EACH_IN_MAP (tp_tracked_thread, thread, &process->threads) {
        tp_wait_wake(process, thread);
        tp_wait_stop(process, thread, thread->wait_source);
    }
    TP_VEC(tp_tracked_request *) open = {0};
    EACH_IN_MAP (tp_tracked_request, request, &process->requests)
        TP_PUSH(open, request);
    TP_SORT(open, by_number);
    TP_EACH (request, open) {
        /* Its stop may be among the lost events, and it would then pass for the slowest. */
        if ((*request)->losses_before != process->losses) {
            coverage->broken++;
            release_request(process, *request);
        } else {
            coverage->unfinished++;
            (*request)->request.unfinished = true;
            end_request(process, *request);
        }
    }
    TP_VEC_FREE(open);
    for (size_t session = 0; session < TP_OWN_SESSIONS; session++)
        end_rest(process, session);
    tp_thread_pool_finish(&process->pool);
}

static void free_request(tp_tracked_request *request)
{
    tp_buffer_free(&request->texts);
    TP_VEC_FREE(request->calls);
    TP_VEC_FREE(request->awaits);
    TP_VEC_FREE(request->steps);
    free(request);
}

void tp_replay_free(tp_tracked_process *process)
{
    EACH_IN_MAP (tp_tracked_thread, thread, &process->threads)
        free(thread);
    EACH_IN_MAP (tp_tracked_request, request, &process->requests)
        free_request(request);
    TP_EACH (request, process->unused_requests)
        free_request(*request);
    TP_VEC_FREE(process->unused_requests);
    TP_VEC_FREE(process->background.calls);
    tp_map_free(&process->threads);
    tp_map_free(&process->requests);
    tp_awaits_free(process);
}
