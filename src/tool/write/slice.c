#include "tool/write/slice.h"

#include "common/own_events.h"
#include "tool/model/runtime_events.h"
#include "tool/query/measures/sample_state.h"

#include <strings.h>

typedef enum {
    UNWANTED,
    WANTED,         /* if the filter keeps it */
    CONTEXT = 2,    /* a bit: kept at any time, on any thread */
    PER_THREAD = 4, /* a bit: kept at any time, if its first field is a chosen thread */
} role;

/* A capture thread. */
typedef struct tp_slice_writer {
    uint64_t thread;
    bool speaks_for_others; /* as a sampler's thread does */
    bool past_the_end;      /* it has written an event after the range */
} capture_thread_state;

/* The latest reading of a thread's CPU time. */
typedef struct tp_slice_clock {
    int64_t time_ns;
    uint64_t cpu_ns;
    uint64_t outside_ns; /* the part of it that was used outside the range */
} slice_clock;

static bool runtime_event_names_things(uint32_t id)
{
    return id == TP_RUNTIME_BULK_TYPE || id == TP_RUNTIME_METHOD_DETAILS ||
           id == TP_RUNTIME_IL_MAP ||
           (id >= TP_RUNTIME_FIRST_METHOD_OR_LOADER && id <= TP_RUNTIME_R2R_ENTRY &&
            id != TP_RUNTIME_JIT_START);
}

static role context_role(const tp_schema *schema)
{
    switch (schema->source) {
    case TP_SOURCE_RUNDOWN:
    case TP_SOURCE_EVENTPIPE:
    case TP_SOURCE_UNIVERSAL_SYSTEM:
        return CONTEXT;
    case TP_SOURCE_RUNTIME:
        return runtime_event_names_things(schema->id) ? CONTEXT : UNWANTED;
    case TP_SOURCE_PRIVATE:
        return schema->id == TP_PRIVATE_RICH_DEBUG_INFO ? CONTEXT : UNWANTED;
    case TP_SOURCE_OWN:
        if (schema->id == TP_OWN_THREAD_NAME || schema->id == TP_OWN_THREAD_CPU_TIME)
            return PER_THREAD;
        return schema->id == TP_OWN_SAMPLES_LOST ? UNWANTED : CONTEXT;
    default:
        return UNWANTED;
    }
}

static bool has_provider(const tp_slice *slice, const char *name)
{
    for (size_t i = 0; i < slice->provider_count; i++)
        if (tp_filter_is_named(name, slice->providers[i]))
            return true;
    return slice->provider_count == 0;
}

static bool is_sample_loss(const tp_schema *schema)
{
    return tp_schema_is(schema, TP_SOURCE_OWN, TP_OWN_SAMPLES_LOST);
}

static bool on_schema(void *self, const tp_schema *schema)
{
    tp_slice *slice = self;
    bool wanted =
        has_provider(slice, is_sample_loss(schema) ? TP_SAMPLE_PROVIDER : schema->provider);
    TP_EXTEND(slice->roles, (size_t)schema->index + 1);
    slice->roles.items[schema->index] = (uint8_t)(context_role(schema) | (wanted ? WANTED : 0));
    return true; /* even an unwanted event tells when its thread's losses happened */
}

static capture_thread_state *writer_of(tp_slice *slice, uint64_t thread)
{
    if (slice->recent_writer && slice->recent_writer->thread == thread)
        return slice->recent_writer;
    uint64_t *index = tp_map_at(&slice->writers_by_thread, thread);
    if (*index == 0) {
        TP_PUSH(slice->writers, (capture_thread_state){.thread = thread});
        *index = slice->writers.count;
    }
    return slice->recent_writer = &slice->writers.items[*index - 1];
}

/* Passes on `event` with the slice's own payload, and without a stack. */
static void pass_on_changed(tp_slice *slice, const tp_event *event)
{
    if (slice->payload.failed)
        tp_out_of_memory();
    tp_event changed = *event;
    changed.stack = NULL;
    changed.payload = slice->payload.bytes;
    changed.payload_bytes = (uint32_t)slice->payload.size;
    slice->out.event(slice->out.self, &changed);
}

/* Readers weigh a sample by the time to the next, so one that is left out must leave a mark. */
static void leave_out(tp_slice *slice, const tp_event *sample)
{
    slice->samples_left_out++;
    if (tp_is_universal_sample(sample->schema))
        return; /* each has its own weight */
    tp_cursor rest = tp_event_payload(sample);
    tp_cursor_u32(&rest);
    tp_buffer_clear(&slice->payload);
    tp_buffer_u32(&slice->payload, tp_event_selector_stand_in(slice->selector, sample));
    tp_buffer_put(&slice->payload, rest.at, tp_cursor_left(&rest));
    pass_on_changed(slice, sample);
}

/* As if the thread had run evenly between the two readings. */
static uint64_t used_outside_ns(const tp_filter *filter, const slice_clock *start,
                                const slice_clock *end)
{
    double length_ns = (double)end->time_ns - (double)start->time_ns;
    double inside_ns = (double)TP_MIN(end->time_ns, filter->to_ns) -
                       (double)TP_MAX(start->time_ns, filter->from_ns);
    uint64_t used_ns = end->cpu_ns - start->cpu_ns;
    if (inside_ns >= length_ns)
        return 0;
    return inside_ns <= 0 ? used_ns : used_ns - (uint64_t)((double)used_ns * inside_ns / length_ns);
}

/* Readers share the CPU time between two readings among the samples there. At the ends of the range
 * a few samples would get it all, so a thread's clock stands still outside it. */
static void pass_on_cpu_time(tp_slice *slice, const tp_event *event)
{
    tp_cursor rest = tp_event_payload(event);
    uint64_t thread = tp_cursor_u64(&rest);
    slice_clock now = {.time_ns = event->time_ns, .cpu_ns = tp_cursor_u64(&rest)};
    if (rest.failed) {
        slice->out.event(slice->out.self, event);
        return;
    }
    uint64_t *index = tp_map_at(&slice->clocks_by_thread, thread);
    if (*index == 0) {
        TP_PUSH(slice->clocks, now);
        *index = slice->clocks.count;
    }
    slice_clock *last = &slice->clocks.items[*index - 1];
    if (now.cpu_ns >= last->cpu_ns) /* else a new thread has the same id */
        now.outside_ns = last->outside_ns + used_outside_ns(&slice->filter, last, &now);
    *last = now;
    tp_buffer_clear(&slice->payload);
    tp_buffer_u64(&slice->payload, thread);
    tp_buffer_u64(&slice->payload, now.cpu_ns - now.outside_ns);
    tp_buffer_put(&slice->payload, rest.at, tp_cursor_left(&rest));
    pass_on_changed(slice, event);
}

/* A sample without a stack, unless it is of managed code, is a mark already. */
static bool is_mark(const tp_event *sample)
{
    tp_cursor payload = tp_event_payload(sample);
    return sample->schema->source == TP_SOURCE_SAMPLER && !sample->stack &&
           tp_cursor_u32(&payload) != TP_SAMPLE_MANAGED;
}

static void pass_on(tp_slice *slice, const tp_event *event)
{
    if (tp_schema_is(event->schema, TP_SOURCE_OWN, TP_OWN_THREAD_CPU_TIME)) {
        pass_on_cpu_time(slice, event);
        return;
    }
    if (slice->selector && tp_is_sample(event->schema) && !is_mark(event)) {
        if (!tp_event_selector_keeps(slice->selector, event)) {
            leave_out(slice, event);
            return;
        }
        slice->samples_kept++;
    }
    slice->out.event(slice->out.self, event);
}

/* Readers see that the runtime's sampler skipped a thread by its rounds over the others. A slice of
 * some threads keeps a mark for each round, or their samples would weigh the time they were away.
 */
static void mark_round(tp_slice *slice, const tp_event *sample)
{
    uint64_t *round = tp_map_at(&slice->rounds_by_thread, sample->thread);
    bool opens_round = *round == slice->round;
    *round = slice->round += opens_round;
    /* With one thread, as in a browser, every sample is a round. */
    if (!opens_round || slice->rounds_by_thread.count == 1 ||
        !tp_filter_keeps_time(&slice->filter, sample->time_ns))
        return;
    tp_event mark = *sample;
    mark.thread = TP_OWN_NO_THREAD;
    tp_buffer_clear(&slice->payload);
    tp_buffer_u32(&slice->payload, TP_SAMPLE_LEFT_OUT);
    pass_on_changed(slice, &mark);
}

static void on_event(void *self, const tp_event *event)
{
    tp_slice *slice = self;
    capture_thread_state *capture = writer_of(slice, event->capture_thread);
    capture->speaks_for_others |= (uint32_t)event->thread != (uint32_t)event->capture_thread;
    capture->past_the_end = event->time_ns >= slice->filter.to_ns;

    if (!tp_filter_keeps_process(&slice->filter, event->pid))
        return;
    unsigned roles = slice->roles.items[event->schema->index];
    slice->has_own_sampler |= tp_schema_is(event->schema, TP_SOURCE_OWN, TP_OWN_SAMPLER_INFO);
    if (slice->filter.thread_count > 0 && (roles & WANTED) && !slice->has_own_sampler &&
        tp_schema_is(event->schema, TP_SOURCE_SAMPLER, TP_SAMPLE_EVENT))
        mark_round(slice, event);
    tp_cursor payload = tp_event_payload(event);
    uint64_t thread = roles & PER_THREAD ? tp_cursor_u64(&payload) : event->thread;
    bool on_thread =
        tp_filter_keeps_thread(&slice->filter, thread) || is_sample_loss(event->schema);
    bool matches =
        (roles & WANTED) && on_thread && tp_filter_keeps_time(&slice->filter, event->time_ns);
    slice->matched += matches;
    if (matches || (roles & CONTEXT) || ((roles & PER_THREAD) && on_thread))
        pass_on(slice, event);
}

/* A loss lies between a thread's last event and `time_ns`. It is kept if it may be of this slice.
 */
static void on_loss(void *self, uint64_t capture_thread, uint64_t count, int64_t time_ns)
{
    tp_slice *slice = self;
    const capture_thread_state *capture = writer_of(slice, capture_thread);
    bool on_thread = capture->speaks_for_others ||
                     tp_filter_keeps_thread(&slice->filter, capture_thread) ||
                     tp_filter_keeps_thread(&slice->filter, (uint32_t)capture_thread);
    if (on_thread && time_ns >= slice->filter.from_ns && !capture->past_the_end)
        slice->out.loss(slice->out.self, capture_thread, count, time_ns);
}

static void on_header(void *self, const tp_trace_header *header)
{
    const tp_sink *out = &((tp_slice *)self)->out;
    out->header(out->self, header);
}

static void on_watermark(void *self, int64_t time_ns)
{
    const tp_sink *out = &((tp_slice *)self)->out;
    out->watermark(out->self, time_ns);
}

static void on_thread_name(void *self, uint64_t thread, const char *name)
{
    const tp_sink *out = &((tp_slice *)self)->out;
    out->thread_name(out->self, thread, name);
}

static void on_end(void *self, const tp_trace *trace)
{
    const tp_sink *out = &((tp_slice *)self)->out;
    out->end(out->self, trace);
}

tp_sink tp_slice_sink(tp_slice *slice)
{
    return (tp_sink){
        .self = slice,
        .header = on_header,
        .wants = on_schema,
        .event = on_event,
        .loss = on_loss,
        .watermark = on_watermark,
        .thread_name = on_thread_name,
        .end = on_end,
    };
}

void tp_slice_free(tp_slice *slice)
{
    tp_buffer_free(&slice->payload);
    TP_VEC_FREE(slice->roles);
    TP_VEC_FREE(slice->writers);
    slice->recent_writer = NULL;
    tp_map_free(&slice->writers_by_thread);
    TP_VEC_FREE(slice->clocks);
    tp_map_free(&slice->clocks_by_thread);
    tp_map_free(&slice->rounds_by_thread);
}
