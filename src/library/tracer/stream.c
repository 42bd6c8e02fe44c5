#include "library/tracer/stream.h"

#include <errno.h>
#include <stdlib.h>

#include "library/os/profiling.h"
#include "library/tracer/builtin.h"
#include "library/tracer/number.h"
#include "library/tracer/payload.h"

#define CAPTURE_ID_STEP (UINT64_C(1) << 32) /* above every thread id */

enum {
    DEFAULT_VERSION = 4,
    MAX_OTHER_THREADS = 1024,
    REFUSED = -1 /* in place of a metadata id */
};

void tp_stream_check(tp_stream *stream, int result)
{
    if (result == -ENOMEM)
        stream->error = result;
}

static uint64_t *insert(tp_stream *stream, tp_map *map, uint64_t key)
{
    uint64_t *value = stream->error ? NULL : tp_map_insert(map, key);
    if (!value)
        stream->error = -ENOMEM;
    return value;
}

static bool has_thread_table(const tp_stream *stream)
{
    return tp_nettrace_is_v6(stream->version);
}

static void describe_process(tp_stream *stream, const tp_os_process *process)
{
    tp_buffer command_line = {0};
    tp_os_command_line(&command_line);
    const tp_arg args[] = {tp_arg_str(tp_buffer_cstring(&command_line)), tp_arg_str(process->os),
                           tp_arg_str(process->architecture)};
    tp_stream_write(stream, tp_builtin(TP_BUILTIN_PROCESS_INFO), args);
    tp_buffer_free(&command_line);
}

void tp_stream_open(tp_stream *stream, tp_buffer *out, uint32_t format_version, uint64_t start_ns)
{
    const tp_os_process process = tp_os_describe_process();
    const tp_nettrace_header header = {
        .version = format_version ? format_version : DEFAULT_VERSION,
        .pointer_size = sizeof(void *),
        .start_unix_ms = tp_os_unix_ms(),
        .start_ticks = start_ns,
        .ticks_per_second = TP_NS_PER_SECOND,
        .process_id = process.id,
        .processor_count = process.processor_count,
        .sampling_interval_ns = (uint32_t)tp_os_sampler_period_ns(),
    };
    *stream = (tp_stream){.encoder = tp_nettrace_writer_new(&header, out),
                          .version = header.version,
                          .floor_ns = start_ns};
    if (!stream->encoder)
        stream->error = -ENOMEM;
    stream->own_capture_id = tp_stream_new_capture_id(stream, process.id + CAPTURE_ID_STEP);
    describe_process(stream, &process);
}

void tp_stream_close(tp_stream *stream)
{
    tp_nettrace_writer_free(stream->encoder);
    tp_map_free(&stream->metadata_ids);
    tp_map_free(&stream->id_holders);
    tp_map_free(&stream->capture_ids);
    tp_map_free(&stream->other_threads);
    tp_buffer_free(&stream->packed);
    tp_buffer_free(&stream->widened);
    *stream = (tp_stream){.error = stream->error};
}

/* False if an event that reads differently has that id in this trace. */
static bool claim_id(tp_stream *stream, const tp_event_schema *schema, uint32_t id)
{
    const char either_case = 'a' ^ 'A';
    uint64_t key = tp_hash_mix(0, id);
    for (const char *letter = schema->provider; *letter; letter++)
        key = tp_hash_mix(key, (uint8_t)(*letter | either_case));
    uint64_t *holder = insert(stream, &stream->id_holders, key);
    if (holder && *holder == 0)
        *holder = schema->index;
    return !holder || tp_schema_reads_as(schema, tp_schema_at((uint32_t)*holder));
}

/* TraceEvent decodes all events of one provider and id alike, whatever their versions. So a second
 * event with an id moves to a spare one, and says so in its name, where every tool shows it. */
static void identify(tp_stream *stream, const tp_event_schema *schema,
                     tp_nettrace_metadata *metadata, tp_buffer *name)
{
    for (uint32_t spare = TP_MAX_EVENT_ID; !claim_id(stream, schema, metadata->id);)
        metadata->id = spare--;
    tp_buffer_text(name, schema->name);
    if (metadata->id != schema->id) {
        tp_buffer_text(name, "_DUPLICATE_ID_");
        tp_number_put_integer(name, schema->id, 10);
    }
    metadata->name = tp_buffer_cstring(name);
}

static int describe(tp_stream *stream, const tp_event_schema *schema)
{
    tp_nettrace_metadata metadata = {.provider = schema->provider,
                                     .id = schema->id,
                                     .version = schema->version,
                                     .level = schema->level,
                                     .keywords = schema->keywords,
                                     .opcode = schema->opcode};
    if (schema->flags & TP_EVENT_BARE)
        return tp_nettrace_write_metadata(stream->encoder, &metadata);
    tp_buffer name = {0};
    identify(stream, schema, &metadata, &name);
    tp_wire_field *fields = tp_schema_wire_fields(schema, &metadata.field_count);
    metadata.fields = fields;
    int result =
        fields && !name.failed ? tp_nettrace_write_metadata(stream->encoder, &metadata) : -ENOMEM;
    free(fields);
    tp_buffer_free(&name);
    return result;
}

uint32_t tp_stream_metadata_id(tp_stream *stream, const tp_event_schema *schema)
{
    uint64_t *id = insert(stream, &stream->metadata_ids, schema->index);
    if (!id)
        return 0;
    if (*id == 0) {
        int result = describe(stream, schema);
        tp_stream_check(stream, result);
        *id = result > 0 ? (uint64_t)result : (uint64_t)REFUSED;
    }
    return *id == (uint64_t)REFUSED ? 0 : (uint32_t)*id;
}

static bool claim_capture_id(tp_stream *stream, uint64_t id)
{
    uint64_t *claims = insert(stream, &stream->capture_ids, id);
    return !claims || (*claims)++ == 0;
}

uint64_t tp_stream_new_capture_id(tp_stream *stream, uint64_t thread)
{
    while (thread == 0 || !claim_capture_id(stream, thread))
        thread += CAPTURE_ID_STEP;
    if (has_thread_table(stream))
        tp_map_remove(&stream->other_threads, thread);
    return thread;
}

void tp_stream_note_thread(tp_stream *stream, uint64_t thread)
{
    if (has_thread_table(stream) && !tp_map_find(&stream->capture_ids, thread))
        insert(stream, &stream->other_threads, thread);
}

bool tp_stream_write_packed(tp_stream *stream, const tp_event_schema *schema,
                            tp_nettrace_event *event)
{
    if (schema->has_strings) {
        tp_buffer_clear(&stream->widened);
        tp_payload_widen(schema, tp_cursor_over(event->payload, event->payload_bytes),
                         &stream->widened);
        if (stream->widened.failed)
            return false;
        event->payload = stream->widened.bytes;
        event->payload_bytes = stream->widened.size;
    }
    if (stream->error || event->metadata_id == 0)
        return false;
    int result = tp_nettrace_write_event(stream->encoder, event);
    tp_stream_check(stream, result);
    return result == 0;
}

void tp_stream_write(tp_stream *stream, const tp_event_type *event, const tp_arg *args)
{
    const tp_event_schema *schema = event->state;
    size_t size = tp_payload_pack(schema, args, NULL, 0);
    tp_buffer_clear(&stream->packed);
    bool is_packed = size <= TP_PAYLOAD_MAX_PACKED_BYTES &&
                     tp_buffer_reserve(&stream->packed, size) &&
                     tp_payload_pack(schema, args, stream->packed.bytes, size) == size;
    tp_nettrace_event record = {
        .time = stream->floor_ns,
        .thread = TP_NO_THREAD,
        .capture_thread = stream->own_capture_id,
        .metadata_id = tp_stream_metadata_id(stream, schema),
        .payload = stream->packed.bytes,
        .payload_bytes = size,
    };
    if (!(is_packed && tp_stream_write_packed(stream, schema, &record)) && !stream->error)
        tp_stream_check(stream,
                        tp_nettrace_write_loss(stream->encoder, 0, stream->own_capture_id, 1));
    stream->needs_point = true;
}

/* A thread that is still alive simply gets a new row with its next event. */
static void forget_other_threads(tp_stream *stream)
{
    size_t position = 0;
    for (const tp_map_entry *entry; (entry = tp_map_next(&stream->other_threads, &position));)
        tp_stream_check(stream, tp_nettrace_write_thread_end(stream->encoder, 0, entry->key));
    tp_map_clear(&stream->other_threads);
}

void tp_stream_sequence_point(tp_stream *stream, uint64_t time_ns)
{
    if (stream->error)
        return;
    tp_stream_check(stream, tp_nettrace_write_sequence_point(stream->encoder, time_ns));
    stream->floor_ns = time_ns;
    stream->bytes_since_point = 0;
    stream->needs_point = false;
    if (has_thread_table(stream) && stream->other_threads.count > MAX_OTHER_THREADS)
        forget_other_threads(stream);
}

void tp_stream_end(tp_stream *stream)
{
    if (!stream->error)
        tp_stream_check(stream, tp_nettrace_write_end(stream->encoder));
}
