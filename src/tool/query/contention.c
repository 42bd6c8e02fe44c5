#include "tool/query/contention.h"

#include "tool/model/reshape.h"

enum {
    CONTENTION_START = 81,
    CONTENTION_STOP = 91,
    STOP_DURATION_OFFSET = 3, /* after the flags and the runtime's id; since version 1 */
    RUNDOWN_BEGINS = 148,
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

struct tp_contention {
    tp_tally *tally;
    tp_filter filter;
    tp_map waiter_numbers; /* by thread; counting from 1 */
    TP_VEC(waiter) waiters;
    int64_t rundown_ns; /* other events stop here; 0 if there was none */
    uint64_t unfinished;
};

tp_contention *tp_contention_new(const tp_tally_options *options)
{
    tp_contention *self = tp_alloc(1, sizeof *self);
    self->tally = tp_tally_new(options);
    self->filter = options->filter;
    return self;
}

void tp_contention_free(tp_contention *contention)
{
    if (!contention)
        return;
    tp_tally_free(contention->tally);
    tp_map_free(&contention->waiter_numbers);
    TP_VEC_FREE(contention->waiters);
    free(contention);
}

static bool wants(void *self, const tp_schema *schema)
{
    (void)self;
    return tp_schema_is(schema, TP_SOURCE_RUNTIME, CONTENTION_START) ||
           tp_schema_is(schema, TP_SOURCE_RUNTIME, CONTENTION_STOP) ||
           tp_schema_is(schema, TP_SOURCE_RUNDOWN, RUNDOWN_BEGINS);
}

static waiter *waiter_of(tp_contention *self, uint64_t thread)
{
    uint64_t *number = tp_map_at(&self->waiter_numbers, thread);
    if (*number == 0) {
        TP_PUSH(self->waiters, (waiter){0});
        *number = self->waiters.count;
    }
    return &self->waiters.items[*number - 1];
}

static void on_stop(tp_contention *self, waiter *thread, const tp_event *event)
{
    tp_cursor payload = tp_event_payload(event);
    tp_cursor_skip(&payload, STOP_DURATION_OFFSET);
    double ns = tp_cursor_f64(&payload);
    bool stated = ns > 0 && ns < (double)INT64_MAX;
    if (thread->waiting) {
        if (!stated)
            ns = (double)event->time_ns - (double)thread->site.time_ns;
        tp_tally_add_at(self->tally, thread->site, NULL, ns > 0 ? ns : 0);
    } else if (stated) {
        /* It began before the recording, or its start was lost. */
        tp_tally_add(self->tally, event, NULL, ns);
    }
    thread->waiting = false;
}

static void on_event(void *context, const tp_event *event)
{
    tp_contention *self = context;
    if (event->schema->source == TP_SOURCE_RUNDOWN) {
        self->rundown_ns = event->time_ns;
        return;
    }
    waiter *thread = waiter_of(self, event->thread);
    if (event->schema->id == CONTENTION_STOP)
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
    tp_contention *self = context;
    if (!trace->complete)
        return;
    int64_t end_ns = self->rundown_ns ? self->rundown_ns : trace->end_ns;
    TP_EACH (thread, self->waiters) {
        if (!thread->waiting || !thread->kept || thread->site.time_ns >= end_ns)
            continue;
        tp_tally_add_at(self->tally, thread->site, NULL,
                        (double)end_ns - (double)thread->site.time_ns);
        self->unfinished++;
    }
}

tp_sink tp_contention_sink(tp_contention *contention)
{
    return (tp_sink){
        .self = contention, .wants = wants, .event = on_event, .loss = on_loss, .end = on_end};
}

tp_profile *tp_contention_profile(tp_contention *contention, tp_lines *lines)
{
    tp_profile *profile = tp_tally_profile(contention->tally, TP_UNIT_NANOSECONDS, lines);
    tp_profile_trim_leaves(profile, LOCK_HELPERS);
    return profile;
}

uint64_t tp_contention_unfinished(const tp_contention *contention)
{
    return contention->unfinished;
}
