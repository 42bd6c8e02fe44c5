#include "collect/sieve.h"

#include "wire/clr_events.h"

static void on_header(void *self, const tp_trace_header *header)
{
    const tp_sieve *sieve = self;
    sieve->to.header(sieve->to.self, header);
}

static bool wants(void *self, const tp_schema *schema)
{
    const tp_sieve *sieve = self;
    return (!sieve->keeps || sieve->keeps(sieve->rule, schema)) &&
           (!sieve->to.wants || sieve->to.wants(sieve->to.self, schema));
}

static void on_event(void *self, const tp_event *event)
{
    tp_sieve *sieve = self;
    if (tp_schema_is(event->schema, TP_SOURCE_EVENTPIPE, TP_PROCESS_INFO_EVENT)) {
        if (sieve->has_process_info)
            return;
        sieve->has_process_info = true;
    }
    if (!sieve->unsampled_threads || event->schema->source != TP_SOURCE_SAMPLER ||
        !tp_map_find(sieve->unsampled_threads, event->thread))
        sieve->to.event(sieve->to.self, event);
}

static void on_loss(void *self, uint64_t capture_thread, uint64_t count, int64_t time_ns)
{
    const tp_sieve *sieve = self;
    sieve->to.loss(sieve->to.self, capture_thread, count, time_ns);
}

static void on_watermark(void *self, int64_t time_ns)
{
    const tp_sieve *sieve = self;
    sieve->to.watermark(sieve->to.self, time_ns);
}

static void on_thread_name(void *self, uint64_t thread, const char *name)
{
    const tp_sieve *sieve = self;
    sieve->to.thread_name(sieve->to.self, thread, name);
}

static void on_end(void *self, const tp_trace *trace)
{
    const tp_sieve *sieve = self;
    sieve->to.end(sieve->to.self, trace);
}

tp_sink tp_sieve_sink(tp_sieve *sieve)
{
    return (tp_sink){
        .self = sieve,
        .header = sieve->to.header ? on_header : NULL,
        .wants = wants,
        .event = on_event,
        .loss = sieve->to.loss ? on_loss : NULL,
        .watermark = sieve->to.watermark ? on_watermark : NULL,
        .thread_name = sieve->to.thread_name ? on_thread_name : NULL,
        .end = sieve->to.end ? on_end : NULL,
    };
}
