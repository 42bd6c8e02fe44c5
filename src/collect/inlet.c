#include "collect/inlet.h"

#include "collect/process.h"

static uint64_t outer_thread(tp_inlet *inlet, uint64_t inner)
{
    if (!tp_map_find(&inlet->outer_threads, inner)) {
        *tp_map_at(&inlet->outer_threads, inner) = inner; /* stays if the thread has ended */
        tp_process_map_threads(inlet->os_pid, &inlet->outer_threads);
    }
    return tp_map_get(&inlet->outer_threads, inner);
}

static void on_header(void *self, const tp_trace_header *header)
{
    tp_inlet *inlet = self;
    tp_trace_header outer = *header;
    inlet->translates = inlet->os_pid && header->pid != (uint32_t)inlet->os_pid;
    if (inlet->translates)
        outer.pid = (uint32_t)inlet->os_pid;
    if (inlet->to.header)
        inlet->to.header(inlet->to.self, &outer);
}

static bool wants(void *self, const tp_schema *schema)
{
    const tp_inlet *inlet = self;
    if (inlet->repeats_of && tp_plan_repeats(inlet->repeats_of, schema))
        return false;
    return !inlet->to.wants || inlet->to.wants(inlet->to.self, schema);
}

static void on_event(void *self, const tp_event *event)
{
    tp_inlet *inlet = self;
    tp_event outer;
    if (inlet->translates) {
        outer = *event;
        outer.pid = (uint32_t)inlet->os_pid;
        outer.thread = outer_thread(inlet, event->thread);
        event = &outer;
    }
    inlet->to.event(inlet->to.self, event);
}

static void on_loss(void *self, uint64_t capture_thread, uint64_t count, int64_t time_ns)
{
    const tp_inlet *inlet = self;
    inlet->to.loss(inlet->to.self, capture_thread, count, time_ns);
}

static void on_watermark(void *self, int64_t time_ns)
{
    const tp_inlet *inlet = self;
    inlet->to.watermark(inlet->to.self, time_ns);
}

static void on_end(void *self, const tp_trace *trace)
{
    const tp_inlet *inlet = self;
    inlet->to.end(inlet->to.self, trace);
}

tp_sink tp_inlet_sink(tp_inlet *inlet)
{
    return (tp_sink){
        .self = inlet,
        .header = on_header,
        .wants = wants,
        .event = on_event,
        .loss = inlet->to.loss ? on_loss : NULL,
        .watermark = inlet->to.watermark ? on_watermark : NULL,
        .end = inlet->to.end ? on_end : NULL,
    };
}

void tp_inlet_free(tp_inlet *inlet)
{
    tp_map_free(&inlet->outer_threads);
}
