/* HTTP calls and database commands. */
#include "tool/query/requests/route.h"
#include "tool/query/requests/tracker_private.h"

enum {
    MAX_OPEN_CALLS = 1024, /* of one request */
    HTTP_PORT = 80,
    HTTPS_PORT = 443,
};

static uint32_t describe(tp_request_tracker *tracker, const tp_event_record *record,
                         const tp_record_detail *detail)
{
    tp_buffer *text = &tracker->scratch;
    tp_buffer_clear(text);
    tp_buffer_text(text, tp_record_text(detail, 0));
    if (record->kind == TP_EVENT_HTTP_START) {
        if (detail->numbers[0] != HTTP_PORT && detail->numbers[0] != HTTPS_PORT)
            tp_buffer_printf(text, ":%u", (unsigned)detail->numbers[0]);
        char *path = tp_strdup(tp_record_text(detail, 1));
        path[strcspn(path, "?")] = '\0';
        tp_route_guess(text, path);
        free(path);
    }
    return tp_tracker_keep_text(tracker);
}

static bool is_in_entity_framework(const tp_tracked_request *owner,
                                   const tp_activity_path *activity)
{
    tp_map commands = {0};
    TP_EACH (call, owner->calls)
        if (call->started_by == TP_EVENT_EF_START)
            *tp_map_at(&commands, call->activity) = 1;
    bool is_inside = tp_activity_find(&commands, activity) != 0;
    tp_map_free(&commands);
    return is_inside;
}

void tp_call_start(tp_tracked_process *process, tp_tracked_request *request,
                   const tp_event_record *record, uint32_t site)
{
    tp_tracked_request *owner = request ? request : &process->background;
    const tp_record_detail *detail = tp_record_detail_of(&process->queue, record);
    tp_open_call call = {
        .step = {.start_ns = process->now_ns,
                 .kind = record->kind == TP_EVENT_HTTP_START ? TP_TIME_HTTP : TP_TIME_DATABASE,
                 .site = site,
                 .what = describe(process->tracker, record, detail)},
        .activity = tp_activity_key(&record->activity),
        .started_by = record->kind,
        .is_inner = record->kind == TP_EVENT_NPGSQL_START &&
                    is_in_entity_framework(owner, &record->activity),
        .resumed_ns = process->now_ns,
    };
    if (owner->calls.count == MAX_OPEN_CALLS) {
        process->tracker->coverage.cut_steps++;
        TP_DROP_FRONT(owner->calls, 1);
    }
    TP_PUSH(owner->calls, call);
    tp_split_update(process, request);
}

static tp_open_call *find_call(const tp_tracked_request *owner, tp_request_event started_by,
                               uint64_t activity)
{
    TP_EACH (call, owner->calls)
        if (call->started_by == started_by && call->activity == activity)
            return call;
    return NULL;
}

/* Npgsql ends a command when its reader closes, outside the command's activity. That follows on
 * the arrival of its result, so it is the command that a thread took up last. */
static tp_open_call *find_npgsql_call(const tp_tracked_request *owner)
{
    tp_open_call *latest = NULL;
    TP_EACH (call, owner->calls)
        if (call->started_by == TP_EVENT_NPGSQL_START &&
            (!latest || call->resumed_ns > latest->resumed_ns))
            latest = call;
    return latest;
}

void tp_call_stop(tp_tracked_process *process, tp_tracked_request *request,
                  const tp_event_record *record)
{
    tp_tracked_request *owner = request ? request : &process->background;
    tp_request_event started_by = record->kind == TP_EVENT_HTTP_STOP ? TP_EVENT_HTTP_START
                                  : record->kind == TP_EVENT_EF_STOP ? TP_EVENT_EF_START
                                                                     : TP_EVENT_NPGSQL_START;
    tp_open_call *call = find_call(owner, started_by, tp_activity_key(&record->activity));
    if (!call && started_by == TP_EVENT_NPGSQL_START)
        call = find_npgsql_call(owner);
    if (!call)
        return;
    if (!call->is_inner)
        tp_split_add_step(process, request, call->step);
    owner->calls.count--;
    memmove(call, call + 1,
            (size_t)(owner->calls.items + owner->calls.count - call) * sizeof *call);
    tp_split_update(process, request);
}

void tp_call_set_method(tp_tracked_process *process, tp_tracked_request *request,
                        const tp_event_record *record, const char *method)
{
    tp_request_tracker *tracker = process->tracker;
    const tp_tracked_request *owner = request ? request : &process->background;
    for (size_t i = owner->calls.count; i-- > 0;) {
        tp_open_call *call = &owner->calls.items[i];
        const char *url = tp_request_text(tracker, call->step.what);
        bool has_method = strchr(url, ' ') != NULL; /* a redirect comes by here again */
        if (call->activity != tp_activity_key(&record->activity) || has_method)
            continue;
        tp_buffer_clear(&tracker->scratch);
        tp_buffer_printf(&tracker->scratch, "%s %s", method, url);
        call->step.what = tp_tracker_keep_text(tracker);
        return;
    }
}

tp_open_call *tp_call_of_thread(const tp_tracked_thread *thread)
{
    const tp_tracked_request *request = thread->request;
    if (!request || request->calls.count == 0)
        return NULL;
    uint64_t activity = tp_activity_key(&thread->activity);
    if (activity == request->activity)
        return NULL;
    /* Failing that, it is in a phase of a call, such as reading the response. */
    tp_open_call *call = request->calls.items + request->calls.count - 1;
    while (call > request->calls.items && call->activity != activity)
        call--;
    return call;
}
