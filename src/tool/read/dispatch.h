/* Hands what a parser finds to the sinks, sorted by time if that was asked for. */
#pragma once

#include "tool/base/memory.h"
#include "tool/read/reader.h"

/* A bit for each sink. */
typedef uint32_t tp_sink_set;

typedef struct tp_held_event {
    int64_t time_ns;
    uint64_t arrival; /* keeps events of equal time in file order */
    struct tp_event_copy *copy;
} tp_held_event;

typedef struct tp_dispatch {
    tp_sink sinks[TP_MAX_SINKS];
    size_t sink_count;
    tp_event_editor editor;
    bool time_order;
    bool needs_watermarks;
    TP_VEC(tp_held_event) held; /* a binary heap, oldest first */
    size_t held_bytes;
    uint64_t arrivals;
} tp_dispatch;

void tp_dispatch_init(tp_dispatch *dispatch, const tp_reader_options *options);
void tp_dispatch_free(tp_dispatch *dispatch);

void tp_dispatch_header(const tp_dispatch *dispatch, const tp_trace_header *header);
tp_sink_set tp_dispatch_who_wants(const tp_dispatch *dispatch, const tp_schema *schema);
void tp_dispatch_loss(const tp_dispatch *dispatch, uint64_t thread, uint64_t count,
                      int64_t time_ns);
void tp_dispatch_thread_name(const tp_dispatch *dispatch, uint64_t thread, const char *name);
void tp_dispatch_watermark(tp_dispatch *dispatch, int64_t time_ns);
void tp_dispatch_end(tp_dispatch *dispatch, const tp_trace *trace);

/* Keeps an event back. Its stack and labels must last until tp_dispatch_release_all. */
void tp_dispatch_hold(tp_dispatch *dispatch, tp_sink_set sinks, const tp_event *event);
void tp_dispatch_release_all(tp_dispatch *dispatch);

static inline void tp_dispatch_now(const tp_dispatch *dispatch, tp_sink_set sinks,
                                   const tp_event *event)
{
    tp_event edited;
    if (dispatch->editor.event) {
        edited = *event;
        dispatch->editor.event(dispatch->editor.self, &edited);
        event = &edited;
    }
    for (; sinks; sinks &= sinks - 1) {
        const tp_sink *sink = &dispatch->sinks[__builtin_ctz(sinks)];
        sink->event(sink->self, event);
    }
}
