#include "tool/watch/chunk_file.h"

#include "common/own_events.h"
#include "common/providers.h"
#include "tool/base/log.h"
#include "tool/base/units.h"

#include <uv.h>

enum {
    NETTRACE_VERSION = 4
};

/* They share a stream with the names, whose schemas they follow. */
#define MARK(position, text, event)                                               \
    {                                                                             \
        .index = TP_NAME_CACHE_MAX_SCHEMAS + (position), .source = TP_SOURCE_OWN, \
        .provider = TP_OWN_PROVIDER, .name = (text), .id = (event),               \
        .level = TP_PROVIDER_LEVEL_INFO                                           \
    }
static const tp_schema START_SCHEMA = MARK(0, "ChunkBegins", TP_OWN_CHUNK_BEGINS);
static const tp_schema END_SCHEMA = MARK(1, "ChunkEnds", TP_OWN_CHUNK_ENDS);

static tp_sink add_stream(tp_chunk_file *chunk)
{
    tp_sink sink = tp_rewriter_add_source(chunk->rewriter);
    sink.header(sink.self, &chunk->header);
    return sink;
}

/* A time as the file has it. One from outside the chunk is moved to its edge. */
static int64_t time_in_file(const tp_chunk_file *chunk, int64_t time_ns)
{
    return TP_MAX(TP_MIN(time_ns, chunk->end_ns - 1), chunk->start_ns) - chunk->start_ns;
}

static void write_name(void *self, const tp_event *event)
{
    const tp_chunk_file *chunk = self;
    tp_event timed = *event;
    timed.time_ns = time_in_file(chunk, event->time_ns);
    chunk->names.event(chunk->names.self, &timed);
}

static tp_name_output name_output(tp_chunk_file *chunk, int64_t time_ns)
{
    return (tp_name_output){.sink = {.self = chunk, .event = write_name},
                            .start_ns = chunk->start_ns,
                            .time_ns = TP_MIN(time_ns, chunk->end_ns - 1)};
}

static void write_preamble(tp_chunk_file *chunk)
{
    tp_name_output out = name_output(chunk, chunk->newest_ns);
    chunk->preamble_count =
        tp_name_cache_write_preamble(chunk->context->names, chunk->preamble_count, &out);
}

static void write_mark(tp_chunk_file *chunk, const tp_schema *schema, int64_t time_ns)
{
    write_name(chunk, &(tp_event){.schema = schema,
                                  .time_ns = time_ns,
                                  .thread = TP_OWN_NO_THREAD,
                                  .capture_thread = TP_OWN_NO_THREAD,
                                  .pid = chunk->context->pid,
                                  .pointer_bytes = chunk->header.pointer_bytes});
}

static void note_failure(tp_chunk_context *context, const tp_error *error)
{
    if (!context->is_failing)
        tp_log_warning("%s Events are counted as lost until that works again.", error->message);
    context->is_failing = true;
}

static void count_unwritten(tp_chunk_context *context, uint64_t events)
{
    context->untold_losses += events;
    context->losses->unwritten_events += events;
}

static void start_file(tp_chunk_file *chunk)
{
    tp_chunk_context *context = chunk->context;
    chunk->newest_ns = chunk->start_ns;
    chunk->header = (tp_trace_header){.format = "nettrace",
                                      .version = NETTRACE_VERSION,
                                      .pointer_bytes = sizeof(void *),
                                      .pid = context->pid,
                                      .processors = uv_available_parallelism(),
                                      .start_unix_ns = chunk->start_ns + context->unix_offset_ns,
                                      .start_ticks = chunk->start_ns,
                                      .ticks_per_second = TP_NS_PER_S,
                                      .sample_period_ns = TP_NS_PER_MS};
    tp_error error;
    chunk->stored =
        tp_chunk_store_create(context->store, context->label, chunk->header.start_unix_ns, &error);
    if (chunk->stored) {
        chunk->stored->process = context->process;
        chunk->stored->start_ns = chunk->start_ns;
        tp_rewriter_options options = {
            .path = chunk->stored->path, .version = NETTRACE_VERSION, .header = &chunk->header};
        chunk->rewriter = tp_rewriter_open(&options, &error);
    }
    if (!chunk->rewriter) {
        note_failure(context, &error);
        if (chunk->stored)
            tp_chunk_store_close(context->store, chunk->stored);
        chunk->stored = NULL;
        return;
    }
    chunk->names = add_stream(chunk);
    TP_EACH (stream, chunk->streams)
        if (stream->is_live)
            stream->sink = add_stream(chunk);
    write_mark(chunk, &START_SCHEMA, chunk->start_ns);
    write_preamble(chunk);
    tp_name_output out = name_output(chunk, chunk->start_ns);
    tp_name_cache_write_session_states(context->names, &out);
}

static void end_file(tp_chunk_file *chunk, bool complete)
{
    tp_chunk_context *context = chunk->context;
    tp_rewriter_totals totals;
    tp_error error;
    if (!tp_rewriter_close(chunk->rewriter, complete, &totals, &error)) {
        note_failure(context, &error);
        count_unwritten(context, chunk->unflushed_events);
    }
    chunk->stored->end_ns = TP_MIN(chunk->end_ns, tp_now_ns());
    chunk->stored->bytes = totals.bytes;
    tp_chunk_store_close(context->store, chunk->stored);
    chunk->stored = NULL;
    chunk->rewriter = NULL;
    chunk->preamble_count = chunk->unflushed_events = 0;
    tp_mentions_free(&chunk->mentions);
    chunk->mentions = (tp_mentions){0};
}

tp_chunk_file *tp_chunk_file_open(tp_chunk_context *context, int64_t start_ns, int64_t end_ns)
{
    tp_chunk_file *chunk = tp_alloc(1, sizeof *chunk);
    *chunk = (tp_chunk_file){.start_ns = start_ns, .end_ns = end_ns, .context = context};
    start_file(chunk);
    return chunk;
}

/* The sink of a source, or NULL while there is no file. */
static const tp_sink *sink_of(const tp_chunk_file *chunk, size_t slot)
{
    bool has_sink =
        chunk->rewriter && slot < chunk->streams.count && chunk->streams.items[slot].is_live;
    return has_sink ? &chunk->streams.items[slot].sink : NULL;
}

void tp_chunk_file_add_source(tp_chunk_file *chunk, size_t slot)
{
    TP_EXTEND(chunk->streams, slot + 1);
    chunk->streams.items[slot].is_live = true;
    if (chunk->rewriter)
        chunk->streams.items[slot].sink = add_stream(chunk);
}

void tp_chunk_file_end_source(tp_chunk_file *chunk, size_t slot)
{
    const tp_sink *sink = sink_of(chunk, slot);
    if (sink)
        sink->end(sink->self, NULL);
    if (slot < chunk->streams.count)
        chunk->streams.items[slot].is_live = false;
}

void tp_chunk_file_write(tp_chunk_file *chunk, size_t slot, const tp_event *event, bool is_sampler)
{
    const tp_sink *sink = sink_of(chunk, slot);
    if (!sink) {
        count_unwritten(chunk->context, 1);
        return;
    }
    write_preamble(chunk);
    tp_event timed = *event;
    timed.time_ns = time_in_file(chunk, event->time_ns);
    timed.pid = chunk->context->pid;
    chunk->newest_ns = TP_MAX(chunk->newest_ns, chunk->start_ns + timed.time_ns);
    chunk->unflushed_events++;
    tp_mentions_add(&chunk->mentions, event, is_sampler);
    sink->event(sink->self, &timed);
}

void tp_chunk_file_write_loss(tp_chunk_file *chunk, size_t slot, uint64_t thread, uint64_t count)
{
    const tp_sink *sink = sink_of(chunk, slot);
    if (sink)
        sink->loss(sink->self, thread, count, 0);
    else
        chunk->context->untold_losses += count;
}

/* Names are written at the newest time that any source has reached, so they hold none back. */
void tp_chunk_file_watermark(tp_chunk_file *chunk, size_t slot, int64_t time_ns)
{
    const tp_sink *sink = sink_of(chunk, slot);
    if (!sink || time_ns < chunk->start_ns)
        return;
    int64_t in_file_ns = time_in_file(chunk, TP_MIN(time_ns, tp_now_ns()));
    chunk->newest_ns = TP_MAX(chunk->newest_ns, chunk->start_ns + in_file_ns);
    chunk->names.watermark(chunk->names.self, in_file_ns);
    sink->watermark(sink->self, in_file_ns);
}

static void restart(tp_chunk_file *chunk)
{
    int64_t now_ns = tp_now_ns();
    if (now_ns >= chunk->end_ns)
        return;
    chunk->start_ns += (now_ns - chunk->start_ns) / TP_NS_PER_MS * TP_NS_PER_MS;
    start_file(chunk);
}

/* Returns whether all that the chunk has is on the disk. */
static bool flush_file(tp_chunk_file *chunk)
{
    tp_chunk_context *context = chunk->context;
    if (context->untold_losses)
        chunk->names.loss(chunk->names.self, TP_OWN_NO_THREAD, context->untold_losses, 0);
    tp_error error;
    if (!tp_rewriter_flush(chunk->rewriter, &error))
        return false;
    chunk->stored->bytes = tp_chunk_file_bytes(chunk);
    chunk->unflushed_events = context->untold_losses = 0;
    context->is_failing = false;
    return true;
}

void tp_chunk_file_flush(tp_chunk_file *chunk, bool awaits_names)
{
    if (!chunk->rewriter) {
        restart(chunk);
        return;
    }
    write_preamble(chunk);
    tp_name_output out = name_output(chunk, chunk->newest_ns);
    if (!awaits_names)
        tp_name_cache_write(chunk->context->names, &chunk->mentions, &out);
    if (!flush_file(chunk))
        end_file(chunk, false);
}

uint64_t tp_chunk_file_bytes(const tp_chunk_file *chunk)
{
    return chunk->rewriter ? tp_rewriter_get_totals(chunk->rewriter).bytes : 0;
}

/* The stock tools apply a name only to the events before it, so all are written again. */
static void write_closing_names(tp_chunk_file *chunk)
{
    write_preamble(chunk);
    tp_name_output out = name_output(chunk, chunk->end_ns);
    out.is_last = true;
    tp_mentions_reset(&chunk->mentions);
    tp_name_cache_write(chunk->context->names, &chunk->mentions, &out);
}

void tp_chunk_file_close(tp_chunk_file *chunk, bool complete)
{
    if (chunk->rewriter) {
        write_closing_names(chunk);
        write_mark(chunk, &END_SCHEMA, chunk->end_ns);
        end_file(chunk, flush_file(chunk) && complete);
    }
    TP_VEC_FREE(chunk->streams);
    free(chunk);
}
