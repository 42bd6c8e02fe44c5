/* The stream that every reader produces and every analysis consumes. */
#pragma once

#include "common/cursor.h"
#include "common/field.h"
#include "tool/base/notes.h"

enum {
    TP_GUID_BYTES = 16
};

/* Providers that analyses look for, so that none has to compare names. */
typedef enum tp_source {
    TP_SOURCE_OTHER,
    TP_SOURCE_RUNTIME,
    TP_SOURCE_RUNDOWN,
    TP_SOURCE_PRIVATE,
    TP_SOURCE_SAMPLER,
    TP_SOURCE_EVENTPIPE,
    TP_SOURCE_OWN,              /* see common/own_events.h */
    TP_SOURCE_UNIVERSAL_SYSTEM, /* these two are matched by event name, not id */
    TP_SOURCE_UNIVERSAL_EVENTS,
} tp_source;

/* One kind of event. It lives as long as the tp_trace that lists it. */
typedef struct tp_schema {
    uint32_t index; /* dense, in order of appearance */
    tp_source source;
    const char *provider;
    const char *name; /* "" if neither the trace nor our table has one */
    uint32_t id;
    uint32_t version;
    uint64_t keywords;
    uint32_t level;
    uint32_t opcode;
    const tp_wire_field *fields;
    uint32_t field_count;
    bool from_table;     /* the name and fields are ours: the trace has none */
    uint64_t count;      /* events so far, wanted by a sink or not */
    uint64_t last_ticks; /* of the last of them, on the trace's own clock */
} tp_schema;

typedef struct tp_stack {
    const uint64_t *addresses; /* leaf first, widened to 64 bits */
    uint32_t depth;
    /* For caching work on a stack: `slot` is small and gets reused; `serial` is never 0 and never
     * repeats within a trace. Equal stacks may still have different serials. */
    uint32_t slot;
    uint64_t serial;
} tp_stack;

/* A version 6 label. */
typedef struct tp_label {
    const char *key;
    const char *text; /* NULL if it is a number */
    int64_t number;
} tp_label;

/* Everything here but the schema is borrowed, for the length of the call that delivers it. */
typedef struct tp_event {
    const tp_schema *schema;
    int64_t time_ns;         /* since the start of the trace */
    uint64_t thread;         /* the OS id of the thread that it describes */
    uint64_t capture_thread; /* the one that wrote it; its events come in time order */
    uint32_t pid;
    uint32_t processor;
    uint32_t pointer_bytes;
    const tp_stack *stack;              /* NULL if it has none, or an empty one */
    const uint8_t *activity_id;         /* TP_GUID_BYTES, or NULL */
    const uint8_t *related_activity_id; /* likewise */
    const tp_label *labels;
    uint32_t label_count;
    const uint8_t *payload;
    uint32_t payload_bytes;
} tp_event;

static inline tp_cursor tp_event_payload(const tp_event *event)
{
    return tp_cursor_over(event->payload, event->payload_bytes);
}

static inline bool tp_schema_is(const tp_schema *schema, tp_source source, uint32_t id)
{
    return schema->source == source && schema->id == id;
}

typedef struct tp_trace_header {
    const char *format; /* "nettrace" or "netperf" */
    uint32_t version;
    uint32_t pointer_bytes;
    uint32_t pid;
    uint32_t processors;
    int64_t start_unix_ns; /* the wall clock at time 0 */
    int64_t start_ticks;   /* the trace's own clock at time 0 */
    int64_t ticks_per_second;
    int64_t sample_period_ns; /* as the header claims it */
    /* Not from the file. Among several files, those of one process have the same number, so sinks
     * that see them all can tell two processes with one pid apart. */
    uint32_t instance;
} tp_trace_header;

typedef struct tp_time_range {
    int64_t from_ns;
    int64_t to_ns;
} tp_time_range;

static inline int64_t tp_time_range_ns(tp_time_range range)
{
    return range.to_ns > range.from_ns ? range.to_ns - range.from_ns : 0;
}

static inline tp_time_range tp_time_range_join(tp_time_range a, tp_time_range b)
{
    return (tp_time_range){TP_MIN(a.from_ns, b.from_ns), TP_MAX(a.to_ns, b.to_ns)};
}

/* What was read, and how far to trust it. */
typedef struct tp_trace {
    tp_trace_header header;
    tp_schema **schemas;
    size_t schema_count;
    uint64_t events;
    uint64_t lost;
    uint64_t bytes; /* after decompression */
    int64_t end_ns; /* the time of the latest event */
    /* When the process was recorded: without the time before a child began, or the closing
     * rundown. Lengths and rates come from this. */
    tp_time_range span;
    double process_ns; /* the span's length; for a query, that of each process within the filter */
    bool complete;
    const char *damage;    /* if it is not complete: what is wrong, and at which offset */
    const tp_notes *notes; /* what else a query found to say of it, or NULL */
} tp_trace;

/* A consumer of the stream. Every function may be NULL. */
typedef struct tp_sink {
    void *self;
    void (*header)(void *self, const tp_trace_header *header);
    /* Asked once for each schema. Events that no sink wants are only counted, which is much
     * faster. Without this function a sink with `event` wants them all. */
    bool (*wants)(void *self, const tp_schema *schema);
    /* In file order, unless the reader was asked to sort. */
    void (*event)(void *self, const tp_event *event);
    /* `count` events of a capture thread were dropped, at or before `time_ns`. */
    void (*loss)(void *self, uint64_t capture_thread, uint64_t count, int64_t time_ns);
    /* No later event is older than `time_ns`. */
    void (*watermark)(void *self, int64_t time_ns);
    /* A version 6 trace names a thread. */
    void (*thread_name)(void *self, uint64_t thread, const char *name);
    /* Called once, for a whole trace or a cut one. */
    void (*end)(void *self, const tp_trace *trace);
} tp_sink;
