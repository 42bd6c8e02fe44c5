#include "tool/watch/duty_cycle.h"

#include "common/clr_events.h"
#include "common/own_events.h"
#include "tool/base/units.h"
#include "tool/model/own_note.h"
#include "tool/record/plan.h"

static const int64_t period_ns = 10LL * TP_NS_PER_S;
static const int64_t burst_ns = 400LL * TP_NS_PER_MS;
static const int64_t sample_period_ns = TP_NS_PER_MS;

enum {
    BUFFER_MB = 16
};

#define NOTE                                                                                    \
    "The kernel's sampler was not used. The runtime's ran for about 4% of the time, so shares " \
    "hold for steady work, but totals cover only that time."

static void on_header(void *self, const tp_trace_header *header)
{
    const tp_duty_cycle *cycle = self;
    cycle->out.header(cycle->out.self, header);
    tp_own_note_write(&cycle->out, header, 0, "duty_cycle", NOTE);
}

static bool wants(void *self, const tp_schema *schema)
{
    (void)self;
    return tp_schema_is(schema, TP_SOURCE_SAMPLER, TP_SAMPLE_EVENT);
}

static void on_sample(void *self, const tp_event *event)
{
    tp_duty_cycle *cycle = self;
    *tp_map_at(&cycle->threads, event->thread) = 1;
    cycle->last = (tp_event){.schema = event->schema,
                             .time_ns = TP_MAX(cycle->last.time_ns, event->time_ns),
                             .capture_thread = event->capture_thread,
                             .pid = event->pid,
                             .pointer_bytes = event->pointer_bytes};
    cycle->out.event(cycle->out.self, event);
}

static void on_loss(void *self, uint64_t capture_thread, uint64_t count, int64_t time_ns)
{
    const tp_duty_cycle *cycle = self;
    cycle->out.loss(cycle->out.self, capture_thread, count, time_ns);
}

static void on_watermark(void *self, int64_t time_ns)
{
    const tp_duty_cycle *cycle = self;
    cycle->out.watermark(cycle->out.self, time_ns);
}

/* A sample weighs the time up to its thread's next, so the pause gets one that counts for nothing.
 */
static void on_end(void *self, const tp_trace *trace)
{
    static const uint32_t left_out = TP_SAMPLE_LEFT_OUT;
    tp_duty_cycle *cycle = self;
    tp_event marker = cycle->last;
    marker.time_ns += sample_period_ns;
    marker.payload = (const uint8_t *)&left_out;
    marker.payload_bytes = sizeof left_out;
    const tp_map_entry *entry;
    for (size_t position = 0; (entry = tp_map_next(&cycle->threads, &position));) {
        marker.thread = entry->key;
        cycle->out.event(cycle->out.self, &marker);
    }
    cycle->out.end(cycle->out.self, trace);
    cycle->out = (tp_sink){0};
}

static void start_burst(tp_duty_cycle *cycle)
{
    cycle->out = cycle->add_source(cycle->self);
    tp_sink sink = {.self = cycle,
                    .header = on_header,
                    .wants = wants,
                    .event = on_sample,
                    .loss = on_loss,
                    .watermark = on_watermark,
                    .end = on_end};
    const tp_plan plan = {
        .sampling = TP_SAMPLING_RUNTIME, .rundown = TP_RUNDOWN_NEVER, .buffer_mb = BUFFER_MB};
    tp_feed feed = tp_plan_feed(&plan, (tp_capabilities){0}, TP_FEED_EVENTS);
    feed.sinks = &sink;
    feed.sink_count = 1;
    cycle->session = tp_remote_session_new(cycle->runtime, &feed);
    tp_provider_list_free(&feed.request.providers);
    tp_remote_session_start(cycle->session);
    if (cycle->runtime->os_pid)
        cycle->thread_times =
            tp_thread_times_open((uint32_t)cycle->runtime->os_pid, cycle->add_source(cycle->self));
}

void tp_duty_cycle_close(tp_duty_cycle *cycle)
{
    if (!cycle->session)
        return;
    tp_remote_session_free(cycle->session);
    if (cycle->out.end)
        cycle->out.end(cycle->out.self, NULL);
    if (cycle->thread_times)
        tp_thread_times_close(cycle->thread_times);
    tp_map_free(&cycle->threads);
    *cycle = (tp_duty_cycle){.runtime = cycle->runtime,
                             .self = cycle->self,
                             .add_source = cycle->add_source,
                             .next_start_ns = cycle->next_start_ns};
}

void tp_duty_cycle_advance(tp_duty_cycle *cycle)
{
    int64_t now_ns = tp_now_ns();
    if (!cycle->session && now_ns >= cycle->next_start_ns) {
        cycle->next_start_ns = now_ns + period_ns;
        start_burst(cycle);
    }
    if (!cycle->session)
        return;
    if (cycle->thread_times)
        tp_thread_times_tick(cycle->thread_times);
    if (cycle->session->state == TP_SESSION_STREAMING && !cycle->stop_ns)
        cycle->stop_ns = now_ns + burst_ns;
    else if (cycle->session->state == TP_SESSION_STREAMING && now_ns >= cycle->stop_ns)
        tp_remote_session_stop(cycle->session);
    tp_remote_session_check_silence(cycle->session);
    if (cycle->session->state == TP_SESSION_ENDED)
        tp_duty_cycle_close(cycle);
}
