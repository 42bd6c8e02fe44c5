/* The readers of the runtime's events about memory. The input is a run of events without a trace
 * around them: u16 id, u8 version, u8 thread (odd ones are 32-bit), u8 time step, u16 size,
 * payload. */
#include "heap_check.h"
#include "tool/query/gc.h"
#include "tool/read/heap_events.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void deliver(const tp_sink *sink, tp_cursor in)
{
    tp_trace trace = {0};
    while (tp_cursor_left(&in) > 0) {
        tp_schema schema = {.source = TP_SOURCE_RUNTIME, .id = tp_cursor_u16(&in)};
        schema.version = tp_cursor_u8(&in);
        tp_event event = {.schema = &schema, .thread = tp_cursor_u8(&in)};
        event.pointer_bytes = event.thread % 2 ? sizeof(uint32_t) : sizeof(uint64_t);
        event.time_ns = trace.end_ns += (int8_t)tp_cursor_u8(&in);
        event.payload_bytes = tp_cursor_u16(&in);
        event.payload = tp_cursor_take(&in, event.payload_bytes);
        if (event.payload && sink->wants(sink->self, &schema))
            sink->event(sink->self, &event);
    }
    sink->end(sink->self, &trace);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tp_heap_events *events = tp_heap_events_new();
    tp_sink sink = tp_heap_events_sink(events);
    deliver(&sink, tp_cursor_over(data, size));
    check_and_free_heap(tp_heap_events_graph(events));
    tp_heap_events_free(events);

    tp_filter filter = tp_filter_all();
    tp_gc *gc = tp_gc_new(&filter);
    sink = tp_gc_sink(gc);
    deliver(&sink, tp_cursor_over(data, size));
    tp_gc_free(gc);
    return 0;
}
