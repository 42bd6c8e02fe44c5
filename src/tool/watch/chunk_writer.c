#include "tool/watch/chunk_writer.h"

#include "common/own_events.h"
#include "tool/base/units.h"
#include "tool/watch/chunk_file.h"

/* A runtime sends its events every 100 ms. */
static const int64_t lateness_ns = 700LL * TP_NS_PER_MS;
/* If we have fallen behind, a chunk that still gets events is not over. */
static const int64_t quiet_ns = 200LL * TP_NS_PER_MS;
static const int64_t flush_period_ns = 500LL * TP_NS_PER_MS;
static const int64_t patience_for_names_ns = 60LL * TP_NS_PER_S;
/* A stream that starts further from now than this has a clock of its own. */
static const int64_t foreign_clock_ns = 10LL * TP_NS_PER_S;
/* The two clocks drift apart by less than this unless somebody sets the date. */
static const int64_t clock_step_ns = 20LL * TP_NS_PER_MS;

enum {
    MAX_OPEN_CHUNKS = 16
};

typedef struct chunk_source {
    tp_chunk_writer *writer;
    size_t slot;
    bool is_sampler;
    bool has_header;
    int64_t origin_ns; /* its time 0 on our clock */
} chunk_source;

struct tp_chunk_writer {
    tp_chunk_writer_options options;
    tp_chunk_context context;
    TP_VEC(chunk_source *) sources; /* by slot; NULL where one has ended */
    TP_VEC(tp_chunk_file *) open;   /* oldest first, without gaps, and never empty */
    int64_t now_ns;                 /* as of the last advance */
    int64_t started_ns;
    int64_t next_flush_ns;
};

static tp_chunk_file *latest(const tp_chunk_writer *writer)
{
    return writer->open.items[writer->open.count - 1];
}

/* A header has whole milliseconds of the date, so chunks start on those, and line up exactly. */
static int64_t on_millisecond(const tp_chunk_writer *writer, int64_t time_ns)
{
    return time_ns - (time_ns + writer->context.unix_offset_ns) % TP_NS_PER_MS;
}

static void follow_date(tp_chunk_writer *writer)
{
    int64_t step_ns = tp_now_unix_ns() - tp_now_ns() - writer->context.unix_offset_ns;
    if (llabs(step_ns) > clock_step_ns)
        writer->context.unix_offset_ns += step_ns - step_ns % TP_NS_PER_MS;
}

/* After a long stall, one chunk covers it all. */
static void open_chunk(tp_chunk_writer *writer, int64_t start_ns, int64_t covered_ns)
{
    int64_t length_ns = writer->options.length_ns;
    int64_t end_ns = start_ns + ((covered_ns - start_ns) / length_ns + 1) * length_ns;
    follow_date(writer);
    tp_chunk_file *chunk = tp_chunk_file_open(&writer->context, start_ns, end_ns);
    TP_EACH (source, writer->sources)
        if (*source && (*source)->has_header)
            tp_chunk_file_add_source(chunk, (*source)->slot);
    TP_PUSH(writer->open, chunk);
}

/* The oldest chunk takes what is too late for its own, and the latest what is in the future. */
static tp_chunk_file *chunk_at(tp_chunk_writer *writer, int64_t time_ns)
{
    TP_EACH (chunk, writer->open)
        if (time_ns < (*chunk)->end_ns)
            return *chunk;
    int64_t now_ns = tp_now_ns();
    tp_chunk_file *last = latest(writer);
    if (now_ns >= last->end_ns && writer->open.count < MAX_OPEN_CHUNKS)
        open_chunk(writer, last->end_ns, TP_MIN(time_ns, now_ns));
    else if (now_ns >= last->end_ns)
        last->end_ns = on_millisecond(writer, now_ns + writer->options.length_ns);
    return latest(writer);
}

static int64_t time_of(const chunk_source *source, int64_t time_ns)
{
    return (int64_t)((uint64_t)source->origin_ns + (uint64_t)time_ns);
}

static void on_header(void *self, const tp_trace_header *header)
{
    chunk_source *source = self;
    int64_t now_ns = tp_now_ns();
    int64_t origin_ns = tp_trace_origin_ns(header);
    bool is_foreign =
        origin_ns < now_ns - foreign_clock_ns || origin_ns > now_ns + foreign_clock_ns;
    source->origin_ns = is_foreign && !source->is_sampler ? now_ns : origin_ns;
    source->has_header = true;
    TP_EACH (chunk, source->writer->open)
        tp_chunk_file_add_source(*chunk, source->slot);
}

static void on_event(void *self, const tp_event *event)
{
    chunk_source *source = self;
    tp_chunk_writer *writer = source->writer;
    tp_event timed = *event;
    timed.time_ns = time_of(source, event->time_ns);
    if (!tp_name_cache_add(writer->context.names, &timed, source->is_sampler))
        return;
    if (tp_schema_is(event->schema, TP_SOURCE_OWN, TP_OWN_SAMPLES_LOST)) {
        tp_cursor payload = tp_event_payload(event);
        writer->context.losses->dropped_samples += tp_cursor_u64(&payload);
    }
    tp_chunk_file *chunk = chunk_at(writer, timed.time_ns);
    chunk->heard_ns = writer->now_ns;
    tp_chunk_file_write(chunk, source->slot, &timed, source->is_sampler);
}

static void on_loss(void *self, uint64_t capture_thread, uint64_t count, int64_t time_ns)
{
    chunk_source *source = self;
    source->writer->context.losses->dropped_events += count;
    tp_chunk_file_write_loss(chunk_at(source->writer, time_of(source, time_ns)), source->slot,
                             capture_thread, count);
}

static void on_watermark(void *self, int64_t time_ns)
{
    const chunk_source *source = self;
    TP_EACH (chunk, source->writer->open)
        tp_chunk_file_watermark(*chunk, source->slot, time_of(source, time_ns));
}

static void on_end(void *self, const tp_trace *trace)
{
    (void)trace;
    chunk_source *source = self;
    TP_EACH (chunk, source->writer->open)
        tp_chunk_file_end_source(*chunk, source->slot);
    source->writer->sources.items[source->slot] = NULL;
    free(source);
}

tp_sink tp_chunk_writer_add_source(tp_chunk_writer *writer, bool is_sampler)
{
    size_t slot = 0;
    while (slot < writer->sources.count && writer->sources.items[slot])
        slot++;
    TP_EXTEND(writer->sources, slot + 1);
    chunk_source *source = writer->sources.items[slot] = tp_alloc(1, sizeof *source);
    *source = (chunk_source){.writer = writer, .slot = slot, .is_sampler = is_sampler};
    return (tp_sink){.self = source,
                     .header = on_header,
                     .event = on_event,
                     .loss = on_loss,
                     .watermark = on_watermark,
                     .end = on_end};
}

tp_chunk_writer *tp_chunk_writer_new(const tp_chunk_writer_options *options,
                                     tp_chunk_losses *losses)
{
    tp_chunk_writer *writer = tp_alloc(1, sizeof *writer);
    writer->options = *options;
    writer->options.length_ns -= options->length_ns % TP_NS_PER_MS;
    writer->now_ns = writer->started_ns = tp_now_ns();
    writer->context = (tp_chunk_context){.store = options->store,
                                         .process = options->process,
                                         .pid = options->pid,
                                         .label = tp_strdup(options->label),
                                         .unix_offset_ns = tp_now_unix_ns() - writer->now_ns,
                                         .names = tp_name_cache_new(),
                                         .losses = losses};
    open_chunk(writer, on_millisecond(writer, writer->now_ns), writer->now_ns);
    return writer;
}

static bool oldest_is_over(const tp_chunk_writer *writer)
{
    const tp_chunk_file *chunk = writer->open.items[0];
    return writer->open.count > 1 && writer->now_ns > chunk->end_ns + lateness_ns &&
           writer->now_ns > chunk->heard_ns + quiet_ns;
}

static void close_chunks_that_are_over(tp_chunk_writer *writer)
{
    if (!oldest_is_over(writer))
        return;
    writer->options.request_names(writer->options.self);
    do {
        tp_chunk_file_close(writer->open.items[0], true);
        TP_DROP_FRONT(writer->open, 1);
    } while (oldest_is_over(writer));
    tp_name_cache_expire_sampled(writer->context.names, tp_now_ns());
    tp_name_cache_forget(writer->context.names, writer->open.items[0]->start_ns);
}

static void end_early_if_large(tp_chunk_writer *writer)
{
    tp_chunk_file *chunk = latest(writer);
    if (tp_chunk_file_bytes(chunk) > writer->options.max_bytes)
        chunk->end_ns = TP_MIN(chunk->end_ns, on_millisecond(writer, tp_now_ns()) + TP_NS_PER_MS);
}

void tp_chunk_writer_advance(tp_chunk_writer *writer, bool awaits_names)
{
    writer->now_ns = tp_now_ns();
    end_early_if_large(writer);
    chunk_at(writer, writer->now_ns);
    if (!awaits_names || writer->now_ns > writer->started_ns + patience_for_names_ns)
        close_chunks_that_are_over(writer);
    if (writer->now_ns < writer->next_flush_ns)
        return;
    writer->next_flush_ns = writer->now_ns + flush_period_ns;
    TP_EACH (chunk, writer->open)
        tp_chunk_file_flush(*chunk, awaits_names);
}

void tp_chunk_writer_close(tp_chunk_writer *writer, bool complete)
{
    tp_chunk_file *last = latest(writer);
    last->end_ns = TP_MIN(last->end_ns, tp_now_ns());
    TP_EACH (chunk, writer->open)
        tp_chunk_file_close(*chunk, complete || *chunk != last);
    TP_EACH (source, writer->sources)
        free(*source);
    TP_VEC_FREE(writer->sources);
    TP_VEC_FREE(writer->open);
    tp_name_cache_free(writer->context.names);
    free(writer->context.label);
    free(writer);
}
