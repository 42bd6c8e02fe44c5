#include "tool/query/requests/labels.h"

#include "tool/query/requests/async_stack.h"
#include "tool/query/requests/coverage.h"

enum {
    /* A recording of requests says so at its start. */
    PROBED_EVENTS = 4000
};

/* From this time on, a thread's events belong to this request. */
typedef struct work_change {
    int64_t time_ns;
    uint32_t request; /* an index + 1, or 0 */
    uint32_t caller;
} work_change;

typedef TP_VEC(work_change) work_history;

typedef struct labelled_request {
    tp_request_id id;
    uint32_t route; /* 0 if it never ended */
    bool is_selected;
} labelled_request;

typedef struct request_labeller {
    tp_query *query;
    tp_request_tracker *tracker;
    tp_sink tracker_sink;
    tp_pass *pass;
    uint64_t probed_events;
    bool has_requests;

    tp_map history_numbers; /* by process and thread */
    TP_VEC(work_history) histories;
    TP_VEC(labelled_request) requests;
    TP_VEC(uint64_t) addresses;
} request_labeller;

static uint64_t thread_key(uint32_t pid, uint64_t thread)
{
    return (uint64_t)pid << 32 | (uint32_t)thread;
}

static void on_work(void *context, const tp_thread_work *work)
{
    request_labeller *self = context;
    if (work->tag && !*work->tag) {
        TP_PUSH(self->requests, (labelled_request){0});
        *work->tag = (uint32_t)self->requests.count;
    }
    uint64_t *number = tp_map_at(&self->history_numbers, thread_key(work->pid, work->thread));
    if (!*number) {
        TP_PUSH(self->histories, (work_history){0});
        *number = self->histories.count;
    }
    work_history *history = &self->histories.items[*number - 1];
    work_change last =
        history->count ? history->items[history->count - 1] : (work_change){INT64_MIN, 0, 0};
    work_change change = {TP_MAX(work->time_ns, last.time_ns), work->tag ? *work->tag : 0,
                          work->caller};
    if (change.request != last.request || change.caller != last.caller)
        TP_PUSH(*history, change);
}

static void on_request(void *context, const tp_ended_request *ended)
{
    request_labeller *self = context;
    const tp_request *request = ended->request;
    if (ended->tag)
        self->requests.items[ended->tag - 1] = (labelled_request){
            tp_request_id_of(request), request->route,
            tp_request_filter_keeps(&self->query->requests, request,
                                    tp_request_text(self->tracker, request->route))};
}

static const work_change *find_work(const request_labeller *self, const tp_raw_sample *sample)
{
    uint64_t number = tp_map_get(&self->history_numbers, thread_key(sample->pid, sample->thread));
    if (!number)
        return NULL;
    const work_history *history = &self->histories.items[number - 1];
    size_t low = 0;
    for (size_t high = history->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (history->items[middle].time_ns <= sample->time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 && history->items[low - 1].request ? &history->items[low - 1] : NULL;
}

static void append(request_labeller *self, const uint64_t *addresses, size_t count)
{
    TP_RESERVE(self->addresses, self->addresses.count + count);
    memcpy(self->addresses.items + self->addresses.count, addresses, count * sizeof *addresses);
    self->addresses.count += count;
}

static void add_callers(request_labeller *self, tp_raw_sample *sample, uint32_t caller)
{
    const tp_step_sites *sites = &self->tracker->sites;
    self->addresses.count = 0;
    append(self, sample->addresses, sample->depth);
    for (; caller; caller = tp_step_sites_get(sites, caller)->caller) {
        uint32_t depth;
        const uint64_t *addresses =
            tp_step_sites_addresses(sites, tp_step_sites_get(sites, caller)->stack, &depth);
        TP_PUSH(self->addresses, TP_AWAIT_ADDRESS);
        append(self, addresses, depth);
    }
    sample->addresses = self->addresses.items;
    sample->depth = (uint32_t)self->addresses.count;
}

static bool label(void *context, tp_raw_sample *sample)
{
    request_labeller *self = context;
    const work_change *work = find_work(self, sample);
    const labelled_request *request = work ? &self->requests.items[work->request - 1] : NULL;
    if (!request || !request->route)
        return !tp_request_filter_is_set(&self->query->requests);
    if (!request->is_selected)
        return false;
    sample->labels = tp_labels_with(sample->label_table, sample->labels, TP_LABEL_ROUTE,
                                    tp_request_text(self->tracker, request->route));
    const char *detail = self->query->grouping.detail;
    if (detail && strcmp(detail, TP_LABEL_REQUEST) == 0)
        sample->labels =
            tp_labels_with(sample->label_table, sample->labels, TP_LABEL_REQUEST, request->id.text);
    if (work->caller && sample->depth > 0 && !self->query->names_first)
        add_callers(self, sample, work->caller);
    return true;
}

static bool is_sign_of_requests(const tp_event *event)
{
    if (!tp_schema_is(event->schema, TP_SOURCE_OWN, TP_OWN_SESSION_STATE))
        return false;
    tp_cursor payload = tp_event_payload(event);
    return tp_cursor_u32(&payload) != TP_OWN_SESSION_WAITS;
}

static bool wants(void *context, const tp_schema *schema)
{
    request_labeller *self = context;
    tp_request_event kind = tp_request_event_of(schema);
    self->has_requests |= kind == TP_EVENT_SET_ACTIVITY || kind == TP_EVENT_REQUEST_START;
    return self->tracker_sink.wants(self->tracker, schema);
}

/* Nothing before the first sign of requests can belong to one. */
static void on_event(void *context, const tp_event *event)
{
    request_labeller *self = context;
    self->has_requests = self->has_requests || is_sign_of_requests(event);
    if (self->has_requests)
        self->tracker_sink.event(self->tracker, event);
    else if (++self->probed_events == PROBED_EVENTS)
        tp_reader_stop(self->pass->reader);
}

static void scan(void *context, tp_pass *pass)
{
    request_labeller *self = context;
    self->pass = pass;
    self->probed_events = 0;
    self->tracker->listener.every_event = self->query->names_first;
    tp_sink sink = self->tracker_sink = tp_request_tracker_sink(self->tracker);
    if (!self->has_requests) {
        tp_pass_add(pass, (tp_sink){.self = self, .wants = wants, .event = on_event});
        sink.wants = NULL;
        sink.event = NULL;
    }
    tp_pass_add(pass, sink);
}

static void finish_scan(void *context, tp_query *query)
{
    request_labeller *self = context;
    const tp_request_coverage *coverage = &self->tracker->coverage;
    bool is_filtered = tp_request_filter_is_set(&query->requests);
    query->lacks_requests = !self->has_requests;
    if (self->has_requests)
        tp_request_tracker_finish(self->tracker);
    if (is_filtered && (coverage->started == 0 || !coverage->has_activities))
        tp_notes_warn(&query->warnings, "no_requests",
                      "the trace does not say which request each thread worked for. Record it "
                      "with --requests.");
    if (!is_filtered && coverage->started > 0)
        tp_query_add_stage(query, (tp_stage){self, label});
    tp_coverage_note_rest(coverage, TP_OWN_SESSION_AWAITS, &query->notes);
}

static void free_labeller(void *context)
{
    request_labeller *self = context;
    tp_request_tracker_free(self->tracker);
    TP_EACH (history, self->histories)
        TP_VEC_FREE(*history);
    TP_VEC_FREE(self->histories);
    TP_VEC_FREE(self->requests);
    TP_VEC_FREE(self->addresses);
    tp_map_free(&self->history_numbers);
    free(self);
}

void tp_query_label_requests(tp_query *query)
{
    bool is_filtered = tp_request_filter_is_set(&query->requests);
    TP_EACH (file, query->inputs.files)
        if (file->is_stream && !is_filtered)
            return;
    request_labeller *self = tp_alloc(1, sizeof *self);
    self->query = query;
    self->has_requests = is_filtered;
    self->tracker = tp_request_tracker_new(
        (tp_request_listener){.self = self, .request = on_request, .work = on_work});
    if (is_filtered)
        tp_query_add_stage(query, (tp_stage){self, label});
    tp_query_add_analysis(
        query,
        (tp_analysis){.self = self, .scan = scan, .scanned = finish_scan, .free = free_labeller});
}
