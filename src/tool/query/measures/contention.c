/* Two measures of time spent blocked: for a lock that another thread holds, and on any wait handle,
 * task or lock. Each wait weighs its wall time, and belongs to the moment when it began. A wait
 * that has not ended when the recording does, as in a deadlock, counts up to then. */
#include "tool/model/request_events.h"
#include "tool/model/reshape.h"
#include "tool/model/runtime_events.h"
#include "tool/query/measures/measure.h"

enum {
    STOP_DURATION_OFFSET = 3, /* after the flags and the runtime's id; since version 1 */
};

static const char *const LOCK_HELPERS[] = {
    "System.Threading.Monitor.",
    "System.Threading.Lock.",
    "System.Threading.Lock+",
    "System.Diagnostics.Tracing.NativeRuntimeEventSource.",
    NULL,
};

typedef struct waiter {
    tp_tally_site site;
    bool waiting;
    bool kept; /* by the filter */
} waiter;

typedef struct contention_tally {
    tp_tally *tally;
    tp_filter filter;
    uint32_t start_id;
    uint32_t stop_id;
    int64_t continued_from_ns;
    tp_map waiter_numbers; /* by capture thread, which is how losses come; counting from 1 */
    TP_VEC(waiter) waiters;
    uint64_t unfinished;
} contention_tally;

static bool wants(void *self, const tp_schema *schema)
{
    const contention_tally *tally = self;
    return tp_schema_is(schema, TP_SOURCE_RUNTIME, tally->start_id) ||
           tp_schema_is(schema, TP_SOURCE_RUNTIME, tally->stop_id) ||
           (tally->start_id == TP_RUNTIME_WAIT_START &&
            tp_schema_is(schema, TP_SOURCE_OWN, TP_OWN_SESSION_STATE));
}

static waiter *waiter_of(contention_tally *self, uint64_t thread)
{
    uint64_t *number = tp_map_at(&self->waiter_numbers, thread);
    if (*number == 0) {
        TP_PUSH(self->waiters, (waiter){0});
        *number = self->waiters.count;
    }
    return &self->waiters.items[*number - 1];
}

static void on_stop(contention_tally *self, waiter *thread, const tp_event *event)
{
    tp_cursor payload = tp_event_payload(event);
    tp_cursor_skip(&payload, STOP_DURATION_OFFSET);
    double ns = tp_cursor_f64(&payload);
    bool stated = ns > 0 && ns < (double)INT64_MAX;
    if (thread->waiting) {
        if (!stated)
            ns = (double)event->time_ns - (double)thread->site.time_ns;
        tp_tally_add_at(self->tally, thread->site, TP_NO_LABELS, ns > 0 ? ns : 0);
    } else if (stated) {
        /* It began before the recording, or its start was lost. An earlier chunk has counted the
         * part before this one. */
        if (self->continued_from_ns > 0)
            ns = TP_MIN(ns, (double)event->time_ns - (double)self->continued_from_ns);
        tp_tally_add(self->tally, event, TP_NO_LABELS, ns);
    }
    thread->waiting = false;
}

/* Once their session has been paused for its cost, open waits will never be seen to end. */
static void on_session_state(contention_tally *self, tp_cursor payload)
{
    uint32_t session = tp_cursor_u32(&payload);
    uint32_t state = tp_cursor_u32(&payload);
    if (session == TP_OWN_SESSION_WAITS && state == TP_OWN_SESSION_OVER_BUDGET)
        TP_EACH (thread, self->waiters)
            thread->waiting = false;
}

static void on_event(void *context, const tp_event *event)
{
    contention_tally *self = context;
    if (event->schema->source == TP_SOURCE_OWN) {
        on_session_state(self, tp_event_payload(event));
        return;
    }
    waiter *thread = waiter_of(self, event->capture_thread);
    if (event->schema->id == self->stop_id)
        on_stop(self, thread, event);
    else
        *thread = (waiter){.site = tp_tally_site_of(self->tally, event),
                           .waiting = true,
                           .kept = tp_filter_keeps_event(&self->filter, event)};
}

/* The end of the wait may be among the lost events, so its length cannot be known. */
static void on_loss(void *context, uint64_t capture_thread, uint64_t count, int64_t time_ns)
{
    (void)count;
    (void)time_ns;
    waiter_of(context, capture_thread)->waiting = false;
}

static void on_end(void *context, const tp_trace *trace)
{
    contention_tally *self = context;
    if (!trace->complete)
        return;
    int64_t end_ns = trace->span.to_ns;
    TP_EACH (thread, self->waiters) {
        if (!thread->waiting || !thread->kept || thread->site.time_ns >= end_ns)
            continue;
        tp_tally_add_at(self->tally, thread->site, TP_NO_LABELS,
                        (double)end_ns - (double)thread->site.time_ns);
        self->unfinished++;
    }
}

static tp_sink open_tally(const tp_tally_options *options, uint32_t start_id, uint32_t stop_id)
{
    contention_tally *self = tp_alloc(1, sizeof *self);
    self->start_id = start_id;
    self->stop_id = stop_id;
    self->tally = tp_tally_new(options);
    self->filter = options->filter;
    self->continued_from_ns = options->continued_from_ns;
    return (tp_sink){
        .self = self, .wants = wants, .event = on_event, .loss = on_loss, .end = on_end};
}

static tp_sink open_locks(const tp_tally_options *options)
{
    return open_tally(options, TP_RUNTIME_CONTENTION_START, TP_RUNTIME_CONTENTION_STOP);
}

static tp_sink open_waits(const tp_tally_options *options)
{
    return open_tally(options, TP_RUNTIME_WAIT_START, TP_RUNTIME_WAIT_STOP);
}

/* Stacks end at the code that asked for a lock. */
static tp_profile *make_profile(void *context, tp_samples_view view)
{
    contention_tally *self = context;
    tp_cause cause = self->start_id == TP_RUNTIME_WAIT_START ? TP_CAUSE_TIME : TP_CAUSE_LOCK;
    tp_profile *profile = tp_tally_profile(self->tally, TP_UNIT_NANOSECONDS, cause, view.lines);
    tp_profile_trim_leaves(profile, LOCK_HELPERS);
    profile->unfinished_count = self->unfinished;
    return profile;
}

static void close_tally(void *context)
{
    contention_tally *self = context;
    tp_tally_free(self->tally);
    tp_map_free(&self->waiter_numbers);
    TP_VEC_FREE(self->waiters);
    free(self);
}

static const tp_event_needs NEEDS = {
    .either = {{TP_KEYWORD_CONTENTION, TP_PROVIDER_LEVEL_INFO}},
    .is_absent_in_browser = true,
};

const tp_measure tp_measure_contention = {
    .name = "contention",
    .noun = "waits for locks",
    .advice = "Record them with --clrevents contention, as `tracepipe collect` does by default.",
    .needs = &NEEDS,
    .pprof = {"contentions", "delay", "contentions", "count"},
    .open = open_locks,
    .profile = make_profile,
    .close = close_tally,
};

const tp_measure tp_measure_waits = {
    .name = "waits",
    .noun = "blocking waits",
    .advice = "`tracepipe collect` records them by default, on .NET 9 and later.",
    .pprof = {"contentions", "delay", "contentions", "count"},
    .open = open_waits,
    .profile = make_profile,
    .close = close_tally,
};
