/* Readers sort the events between two sequence points, and forget stacks at each, so a long file
 * needs them. One may be written only when no source can still deliver an event older than the
 * newest in the file. Sources that take turns never get there unaided, so when a point is overdue
 * the rewriter sets a barrier, and holds newer events back until every source has passed it. */
#include "tool/write/nettrace.h"

#include "common/nettrace_writer.h"
#include "tool/base/intern.h"
#include "tool/base/units.h"
#include "tool/write/nettrace_file.h"

#include <errno.h>

enum {
    WRITE_BYTES = 256 << 10,
    POINT_DUE_BYTES = 1 << 20,
    POINT_OVERDUE_BYTES = 8 << 20,
    MAX_HELD_BYTES = 32 << 20,
    /* A runtime sends its events every 100 ms, so one that is silent this long has none. */
    QUIET_NS = 700 * TP_NS_PER_MS,
    MAX_HOLD_NS = TP_NS_PER_S,
    /* Two sessions on one thread are two sequences, told apart by the source's number up here. */
    SOURCE_SHIFT = 32,
    /* No event has this metadata id. Among the held events it marks a loss, of `time` events. */
    HELD_LOSS = 0,
};

typedef struct {
    tp_rewriter *rewriter;
    uint64_t capture_offset;
    uint32_t pid;
    int64_t origin_ns; /* its time 0 on the file's clock, as all other times here are */
    int64_t watermark_ns;
    int64_t heard_ns;              /* the rewriter's newest_ns when it last delivered an event */
    TP_VEC(uint32_t) metadata_ids; /* by schema index; 0 until it is written */
} source;

struct tp_rewriter {
    tp_nettrace_file file;
    tp_buffer blocks;
    tp_nettrace_writer *writer; /* NULL until there is a header */
    uint32_t pid;
    TP_VEC(source *) sources;
    TP_VEC(tp_nettrace_label) labels;
    tp_map thread_names; /* to ids in `names`, until an event tells the thread's process */
    tp_intern_table names;
    tp_rewriter_totals totals;

    int64_t watermark_ns; /* the lowest of the sources' */
    int64_t newest_ns;    /* of all events, written or held */
    int64_t point_ns;     /* of the last sequence point */
    uint64_t point_bytes; /* the size of the file at the last point, or attempt at one */

    int64_t barrier_ns; /* INT64_MAX while there is none */
    TP_VEC(tp_nettrace_event) held;
    tp_arena held_data;
    tp_map held_threads; /* the capture threads of those events */
    unsigned flushes_held;
};

static void require(int result)
{
    if (result == -ENOMEM)
        tp_out_of_memory();
}

/* Wraps, since a damaged trace can hold any times. */
static int64_t add_times(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

static bool longer_than(int64_t from_ns, int64_t to_ns, uint64_t limit_ns)
{
    return to_ns > from_ns && (uint64_t)to_ns - (uint64_t)from_ns > limit_ns;
}

int64_t tp_trace_origin_ns(const tp_trace_header *header)
{
    __extension__ __int128 scaled = (__int128)header->start_ticks * TP_NS_PER_S;
    return header->ticks_per_second > 0 ? (int64_t)(scaled / header->ticks_per_second) : 0;
}

static void start_file(tp_rewriter *rewriter, const tp_trace_header *header)
{
    if (rewriter->totals.version == 0)
        rewriter->totals.version = header->version >= 6 ? 6 : 4;
    rewriter->file.version = rewriter->totals.version;
    rewriter->pid = header->pid;
    tp_nettrace_header fields = {
        .version = rewriter->totals.version,
        .pointer_size = header->pointer_bytes,
        .start_unix_ms = header->start_unix_ns / TP_NS_PER_MS,
        .start_ticks = (uint64_t)tp_trace_origin_ns(header),
        .ticks_per_second = TP_NS_PER_S,
        .process_id = header->pid,
        .processor_count = header->processors,
        .sampling_interval_ns = (uint32_t)header->sample_period_ns,
        .long_payloads = true,
    };
    rewriter->writer = tp_nettrace_writer_new(&fields, &rewriter->blocks);
    if (!rewriter->writer)
        tp_out_of_memory();
    tp_nettrace_file_append(&rewriter->file, &rewriter->blocks);
}

static uint64_t bytes_since_point(const tp_rewriter *rewriter)
{
    return rewriter->file.bytes + rewriter->blocks.size - rewriter->point_bytes;
}

static void write_point(tp_rewriter *rewriter, int64_t time_ns)
{
    require(tp_nettrace_write_sequence_point(rewriter->writer, (uint64_t)time_ns));
    rewriter->point_ns = time_ns;
    rewriter->point_bytes = rewriter->file.bytes + rewriter->blocks.size;
}

static void write_loss(tp_rewriter *rewriter, uint32_t pid, uint64_t thread, uint64_t count)
{
    rewriter->totals.lost += count;
    require(tp_nettrace_write_loss(rewriter->writer, pid, thread,
                                   (uint32_t)TP_MIN(count, (uint64_t)UINT32_MAX)));
}

static void write_event(tp_rewriter *rewriter, const tp_nettrace_event *event)
{
    int result = tp_nettrace_write_event(rewriter->writer, event);
    if (result == 0) {
        rewriter->totals.events++;
    } else {
        require(result);
        write_loss(rewriter, event->process_id, event->capture_thread, 1);
    }
    if (rewriter->blocks.size >= WRITE_BYTES)
        tp_nettrace_file_append(&rewriter->file, &rewriter->blocks);
}

static void lift_barrier(tp_rewriter *rewriter, bool with_point)
{
    if (with_point)
        write_point(rewriter, rewriter->barrier_ns);
    else
        rewriter->point_bytes = rewriter->file.bytes + rewriter->blocks.size;
    rewriter->barrier_ns = INT64_MAX;
    TP_EACH (event, rewriter->held) {
        if (event->metadata_id == HELD_LOSS)
            write_loss(rewriter, event->process_id, event->capture_thread, event->time);
        else
            write_event(rewriter, event);
    }
    rewriter->held.count = 0;
    tp_arena_free(&rewriter->held_data);
    tp_map_clear(&rewriter->held_threads);
}

/* Whether each source has passed the barrier, or is silent and so presumably has. */
static bool barrier_seems_passed(tp_rewriter *rewriter)
{
    TP_EACH (each, rewriter->sources)
        if ((*each)->watermark_ns < rewriter->barrier_ns &&
            !longer_than((*each)->heard_ns, rewriter->newest_ns, QUIET_NS))
            return false;
    return true;
}

static const void *keep(tp_rewriter *rewriter, const void *bytes, size_t size)
{
    return bytes && size > 0 ? tp_arena_copy(&rewriter->held_data, bytes, size) : NULL;
}

static const tp_nettrace_label *keep_labels(tp_rewriter *rewriter, const tp_nettrace_event *event)
{
    tp_arena *arena = &rewriter->held_data;
    tp_nettrace_label *labels =
        tp_arena_copy(arena, event->labels, event->label_count * sizeof *labels);
    for (size_t i = 0; i < event->label_count; i++) {
        labels[i].key = tp_arena_text(arena, labels[i].key);
        labels[i].text = labels[i].text ? tp_arena_text(arena, labels[i].text) : NULL;
    }
    return labels;
}

static void hold_event(tp_rewriter *rewriter, const tp_nettrace_event *event)
{
    tp_nettrace_event copy = *event;
    copy.frames = keep(rewriter, event->frames, event->frame_count * sizeof *event->frames);
    copy.payload = keep(rewriter, event->payload, event->payload_bytes);
    copy.activity_id = keep(rewriter, event->activity_id, TP_GUID_BYTES);
    copy.related_activity_id = keep(rewriter, event->related_activity_id, TP_GUID_BYTES);
    copy.labels = event->label_count ? keep_labels(rewriter, event) : NULL;
    TP_PUSH(rewriter->held, copy);
    tp_map_at(&rewriter->held_threads, event->capture_thread);

    size_t bytes = rewriter->held.count * sizeof copy + rewriter->held_data.total_bytes;
    if (bytes > MAX_HELD_BYTES ||
        longer_than(rewriter->barrier_ns, rewriter->newest_ns, MAX_HOLD_NS))
        lift_barrier(rewriter, barrier_seems_passed(rewriter));
}

static uint32_t write_metadata(tp_rewriter *rewriter, const tp_schema *schema)
{
    tp_nettrace_metadata metadata = {
        .provider = schema->provider,
        .id = schema->id,
        .version = schema->version,
        .level = schema->level,
        .keywords = schema->keywords,
    };
    if (!schema->from_table) {
        metadata.name = schema->name;
        metadata.opcode = (uint8_t)schema->opcode;
        metadata.fields = schema->fields;
        metadata.field_count = schema->field_count;
    }
    int id = tp_nettrace_write_metadata(rewriter->writer, &metadata);
    if (id == -ENOTSUP || id == -E2BIG) {
        rewriter->totals.undescribed_types++;
        metadata.field_count = 0;
        id = tp_nettrace_write_metadata(rewriter->writer, &metadata);
    }
    if (id == -E2BIG) {
        metadata.provider = metadata.name = "";
        id = tp_nettrace_write_metadata(rewriter->writer, &metadata);
    }
    require(id);
    return (uint32_t)id;
}

static uint32_t metadata_id(source *from, const tp_schema *schema)
{
    TP_EXTEND(from->metadata_ids, (size_t)schema->index + 1);
    uint32_t *id = &from->metadata_ids.items[schema->index];
    if (*id == 0)
        *id = write_metadata(from->rewriter, schema);
    return *id;
}

static void add_labels(tp_rewriter *rewriter, const tp_event *event, tp_nettrace_event *out)
{
    if (rewriter->totals.version < 6) {
        rewriter->totals.unlabelled_events++;
        return;
    }
    rewriter->labels.count = 0;
    for (const tp_label *label = event->labels; label < event->labels + event->label_count; label++)
        TP_PUSH(rewriter->labels, (tp_nettrace_label){label->key, label->text, label->number});
    out->labels = rewriter->labels.items;
    out->label_count = event->label_count;
}

static void name_thread(tp_rewriter *rewriter, const tp_event *event)
{
    const uint64_t *id = tp_map_find(&rewriter->thread_names, event->thread);
    if (!id)
        return;
    require(tp_nettrace_write_thread(rewriter->writer, event->pid, event->thread,
                                     tp_intern_lookup(&rewriter->names, (uint32_t)*id)));
    tp_map_remove(&rewriter->thread_names, event->thread);
}

static void on_event(void *self, const tp_event *event)
{
    source *from = self;
    tp_rewriter *rewriter = from->rewriter;
    int64_t time_ns = add_times(from->origin_ns, event->time_ns);
    if (time_ns < rewriter->point_ns) {
        time_ns = rewriter->point_ns;
        rewriter->totals.delayed++;
    }
    from->heard_ns = rewriter->newest_ns = TP_MAX(rewriter->newest_ns, time_ns);
    from->pid = event->pid;
    rewriter->totals.foreign_events += rewriter->totals.version < 6 && event->pid != rewriter->pid;

    tp_nettrace_event out = {
        .time = (uint64_t)time_ns,
        .thread = event->thread,
        .capture_thread = event->capture_thread + from->capture_offset,
        .process_id = event->pid,
        .processor = event->processor,
        .metadata_id = metadata_id(from, event->schema),
        .sorted = time_ns <= rewriter->watermark_ns,
        .frames = event->stack ? event->stack->addresses : NULL,
        .frame_count = event->stack ? event->stack->depth : 0,
        .activity_id = event->activity_id,
        .related_activity_id = event->related_activity_id,
        .payload = event->payload,
        .payload_bytes = event->payload_bytes,
    };
    if (rewriter->names.entries.count > 0)
        name_thread(rewriter, event);
    if (event->label_count > 0)
        add_labels(rewriter, event, &out);
    if (time_ns > rewriter->barrier_ns) {
        hold_event(rewriter, &out);
        return;
    }
    write_event(rewriter, &out);
    if (bytes_since_point(rewriter) >= POINT_OVERDUE_BYTES && rewriter->barrier_ns == INT64_MAX)
        rewriter->barrier_ns = rewriter->newest_ns;
}

static void advance(source *from, int64_t watermark_ns)
{
    tp_rewriter *rewriter = from->rewriter;
    from->watermark_ns = TP_MAX(from->watermark_ns, watermark_ns);
    rewriter->watermark_ns = INT64_MAX;
    TP_EACH (each, rewriter->sources)
        rewriter->watermark_ns = TP_MIN(rewriter->watermark_ns, (*each)->watermark_ns);

    if (rewriter->barrier_ns != INT64_MAX) {
        if (rewriter->watermark_ns >= rewriter->barrier_ns)
            lift_barrier(rewriter, true);
    } else if (rewriter->watermark_ns >= rewriter->newest_ns &&
               bytes_since_point(rewriter) >= POINT_DUE_BYTES) {
        write_point(rewriter, rewriter->newest_ns);
    }
}

static void on_watermark(void *self, int64_t time_ns)
{
    source *from = self;
    advance(from, add_times(from->origin_ns, time_ns));
}

static void on_end(void *self, const tp_trace *trace)
{
    (void)trace;
    advance(self, INT64_MAX);
}

static void on_header(void *self, const tp_trace_header *header)
{
    source *from = self;
    from->origin_ns = tp_trace_origin_ns(header);
    from->pid = header->pid;
    if (!from->rewriter->writer)
        start_file(from->rewriter, header);
}

static void on_loss(void *self, uint64_t capture_thread, uint64_t count, int64_t time_ns)
{
    (void)time_ns;
    source *from = self;
    tp_rewriter *rewriter = from->rewriter;
    uint64_t thread = capture_thread + from->capture_offset;
    /* A loss must keep its place among its thread's events, or readers would pair across it. */
    if (tp_map_find(&rewriter->held_threads, thread))
        TP_PUSH(rewriter->held, (tp_nettrace_event){.metadata_id = HELD_LOSS,
                                                    .time = count,
                                                    .capture_thread = thread,
                                                    .process_id = from->pid});
    else
        write_loss(rewriter, from->pid, thread, count);
}

static void on_thread_name(void *self, uint64_t thread, const char *name)
{
    tp_rewriter *rewriter = ((source *)self)->rewriter;
    *tp_map_at(&rewriter->thread_names, thread) = tp_intern_text(&rewriter->names, name);
}

tp_sink tp_rewriter_add_source(tp_rewriter *rewriter)
{
    source *added = tp_alloc(1, sizeof *added);
    added->rewriter = rewriter;
    added->capture_offset = (uint64_t)rewriter->sources.count << SOURCE_SHIFT;
    added->watermark_ns = rewriter->watermark_ns = INT64_MIN;
    added->heard_ns = rewriter->newest_ns;
    TP_PUSH(rewriter->sources, added);
    return (tp_sink){
        .self = added,
        .header = on_header,
        .event = on_event,
        .loss = on_loss,
        .watermark = on_watermark,
        .thread_name = on_thread_name,
        .end = on_end,
    };
}

tp_rewriter *tp_rewriter_open(const tp_rewriter_options *options, tp_error *error)
{
    tp_nettrace_file file;
    if (!tp_nettrace_file_create(&file, options->path, options->stream, error))
        return NULL;
    tp_rewriter *rewriter = tp_alloc(1, sizeof *rewriter);
    rewriter->file = file;
    rewriter->totals.version = options->version;
    rewriter->newest_ns = rewriter->point_ns = INT64_MIN;
    rewriter->barrier_ns = INT64_MAX;
    if (options->header)
        start_file(rewriter, options->header);
    return rewriter;
}

bool tp_rewriter_flush(tp_rewriter *rewriter, tp_error *error)
{
    enum {
        MAX_FLUSHES_HELD = 20
    };
    /* Events must not wait for ever at a barrier behind which every source has fallen silent. */
    rewriter->flushes_held = rewriter->held.count > 0 ? rewriter->flushes_held + 1 : 0;
    if (rewriter->flushes_held > MAX_FLUSHES_HELD)
        lift_barrier(rewriter, false);
    if (rewriter->writer)
        require(tp_nettrace_writer_flush(rewriter->writer));
    tp_nettrace_file_append(&rewriter->file, &rewriter->blocks);
    return tp_nettrace_file_check(&rewriter->file, error);
}

tp_rewriter_totals tp_rewriter_get_totals(const tp_rewriter *rewriter)
{
    tp_rewriter_totals totals = rewriter->totals;
    totals.bytes = rewriter->file.bytes;
    return totals;
}

bool tp_rewriter_close(tp_rewriter *rewriter, bool complete, tp_rewriter_totals *totals,
                       tp_error *error)
{
    lift_barrier(rewriter, false);
    if (rewriter->writer)
        require(tp_nettrace_write_end(rewriter->writer));
    bool written = tp_nettrace_file_close(&rewriter->file, &rewriter->blocks, complete, error);
    if (totals)
        *totals = tp_rewriter_get_totals(rewriter);

    TP_EACH (each, rewriter->sources) {
        TP_VEC_FREE((*each)->metadata_ids);
        free(*each);
    }
    TP_VEC_FREE(rewriter->sources);
    TP_VEC_FREE(rewriter->labels);
    TP_VEC_FREE(rewriter->held);
    tp_map_free(&rewriter->held_threads);
    tp_map_free(&rewriter->thread_names);
    tp_intern_free(&rewriter->names);
    tp_nettrace_writer_free(rewriter->writer);
    tp_buffer_free(&rewriter->blocks);
    free(rewriter);
    return written;
}
