#include "tool/record/event_filter.h"

#include "tool/host/diagnostic_socket.h"
#include "tool/model/runtime_events.h"

enum {
    CODE_KEYWORDS = TP_KEYWORD_LOADER | TP_KEYWORD_JIT | TP_KEYWORD_IL_MAPS
};

static void on_header(void *self, const tp_trace_header *header)
{
    const tp_event_filter *event_filter = self;
    event_filter->to.header(event_filter->to.self, header);
}

static bool wants(void *self, const tp_schema *schema)
{
    const tp_event_filter *event_filter = self;
    return (!event_filter->keeps || event_filter->keeps(event_filter->rule, schema)) &&
           (!event_filter->to.wants || event_filter->to.wants(event_filter->to.self, schema));
}

static bool describes_code(const tp_event *event)
{
    const tp_schema *schema = event->schema;
    return schema->source == TP_SOURCE_RUNDOWN ||
           (schema->source == TP_SOURCE_OWN && !event->stack) ||
           (schema->source == TP_SOURCE_RUNTIME && schema->keywords & CODE_KEYWORDS);
}

static void pass_on(const tp_event_filter *filter, const tp_event *event)
{
    if (!filter->backlog || !tp_backlog_filter_drops(filter->backlog, describes_code(event)))
        filter->to.event(filter->to.self, event);
    else if (filter->to.loss)
        filter->to.loss(filter->to.self, event->capture_thread, 1, event->time_ns);
}

static void on_event(void *self, const tp_event *event)
{
    tp_event_filter *event_filter = self;
    if (tp_schema_is(event->schema, TP_SOURCE_EVENTPIPE, TP_PROCESS_INFO_EVENT)) {
        if (event_filter->has_process_info)
            return;
        event_filter->has_process_info = true;
    }
    if (!event_filter->unsampled_threads || event->schema->source != TP_SOURCE_SAMPLER ||
        !tp_map_find(event_filter->unsampled_threads, event->thread))
        pass_on(event_filter, event);
}

static void on_loss(void *self, uint64_t capture_thread, uint64_t count, int64_t time_ns)
{
    const tp_event_filter *event_filter = self;
    event_filter->to.loss(event_filter->to.self, capture_thread, count, time_ns);
}

static void on_watermark(void *self, int64_t time_ns)
{
    const tp_event_filter *event_filter = self;
    event_filter->to.watermark(event_filter->to.self, time_ns);
}

static void on_thread_name(void *self, uint64_t thread, const char *name)
{
    const tp_event_filter *event_filter = self;
    event_filter->to.thread_name(event_filter->to.self, thread, name);
}

static void on_end(void *self, const tp_trace *trace)
{
    const tp_event_filter *event_filter = self;
    event_filter->to.end(event_filter->to.self, trace);
}

tp_sink tp_event_filter_sink(tp_event_filter *event_filter)
{
    return (tp_sink){
        .self = event_filter,
        .header = event_filter->to.header ? on_header : NULL,
        .wants = wants,
        .event = on_event,
        .loss = event_filter->to.loss ? on_loss : NULL,
        .watermark = event_filter->to.watermark ? on_watermark : NULL,
        .thread_name = event_filter->to.thread_name ? on_thread_name : NULL,
        .end = event_filter->to.end ? on_end : NULL,
    };
}

void tp_event_filter_find_diagnostics_threads(tp_pid pid, tp_map *set)
{
    tp_thread_ids threads = {0};
    tp_discover_diagnostics_threads(pid, &threads);
    TP_EACH (thread, threads)
        *tp_map_at(set, tp_procfs_inner_id((uint32_t)pid, *thread)) = 1;
    TP_VEC_FREE(threads);
}
