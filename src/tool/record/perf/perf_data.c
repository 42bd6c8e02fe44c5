#include "tool/record/perf/perf_data.h"

#include <linux/perf_event.h>
#include <sys/mman.h>
#include <time.h>

enum {
    FEATURE_WORDS = 4,
    FEATURE_BUILD_IDS = 2,
    FEATURE_FOLDER = 24,
    FEATURE_COMPRESSED = 27,
    PIPE_HEADER_BYTES = 16,
    RECORD_AUXTRACE = 71, /* followed by bytes that its size leaves out */

    WORD_BYTES = 8,
    MAPPING_RANGE_BYTES = 24,  /* address, length and offset */
    MAPPING2_EXTRA_BYTES = 32, /* the file's identity, protection and flags */
    BUILD_ID_BYTES = 24,
    MARKER_PAGE_BYTES = 4096,

    TRAILER_FIELDS = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
                     PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER,
    NEEDED_FIELDS = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
};

typedef struct section {
    uint64_t offset;
    uint64_t size;
} section;

typedef struct file_header {
    char magic[WORD_BYTES];
    uint64_t size;
    uint64_t attribute_bytes;
    section attributes;
    section records;
    section unused;
    uint64_t features[FEATURE_WORDS];
} file_header;

static file_header header_of(tp_cursor file)
{
    file_header header = {0};
    tp_cursor_copy(&file, &header, TP_MIN(sizeof header, tp_cursor_left(&file)));
    return header;
}

static bool has_feature(const file_header *header, unsigned feature)
{
    return header->features[feature / 64] >> (feature % 64) & 1;
}

static section read_section(tp_cursor *bytes)
{
    section where;
    tp_cursor_copy(bytes, &where, sizeof where);
    return where;
}

static tp_cursor contents(tp_cursor file, section where)
{
    return tp_cursor_slice(file, where.offset, where.size);
}

/* One section for each feature, right after the records. */
static tp_cursor feature_table(tp_cursor file, const file_header *header)
{
    uint64_t count = 0;
    for (size_t i = 0; i < FEATURE_WORDS; i++)
        count += (uint64_t)__builtin_popcountll(header->features[i]);
    return tp_cursor_slice(file, header->records.offset + header->records.size,
                           count * sizeof(section));
}

/* The size of those of `fields` that `present` has, each being one word. */
static uint64_t bytes_of(uint64_t present, uint64_t fields)
{
    return (uint64_t)__builtin_popcountll(present & fields) * WORD_BYTES;
}

static uint64_t word_at(tp_cursor bytes, uint64_t offset)
{
    tp_cursor_skip(&bytes, offset);
    return tp_cursor_u64(&bytes);
}

/* perf makes sure that a record's id is in the same place for all events. */
static const tp_perf_layout *layout_of(const tp_perf_data *data, tp_cursor body, bool is_sample)
{
    uint64_t type = data->layouts.items[0].sample_type;
    if (data->layouts.count == 1 || !(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
        return &data->layouts.items[0];
    bool outermost = type & PERF_SAMPLE_IDENTIFIER;
    uint64_t before = outermost ? 0 : bytes_of(type, NEEDED_FIELDS | PERF_SAMPLE_ADDR);
    uint64_t after = outermost ? 0 : bytes_of(type, PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU);
    uint64_t id = word_at(body, is_sample ? before : tp_cursor_left(&body) - after - WORD_BYTES);
    return &data->layouts.items[tp_map_get(&data->layout_of_id, id)];
}

static void skip_counts(tp_cursor *body, uint64_t format)
{
    enum {
        FORMAT_LOST = 1 << 4
    }; /* newer than some kernels' headers */
    uint64_t count = format & PERF_FORMAT_GROUP ? tp_cursor_u64(body) : 1;
    tp_cursor_skip(
        body, bytes_of(format, PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
    tp_cursor_skip(body, TP_MIN(count, UINT16_MAX) *
                             (WORD_BYTES + bytes_of(format, PERF_FORMAT_ID | FORMAT_LOST)));
}

static bool read_sample(const tp_perf_data *data, tp_cursor body, tp_perf_data_record *record)
{
    const tp_perf_layout *layout = layout_of(data, body, true);
    uint64_t type = layout->sample_type;
    tp_cursor_skip(&body, bytes_of(type, PERF_SAMPLE_IDENTIFIER));
    record->kind = TP_PERF_SAMPLE;
    record->address = tp_cursor_u64(&body);
    record->pid = (uint32_t)tp_cursor_u64(&body); /* and the thread */
    record->time_ns = tp_cursor_u64(&body);
    tp_cursor_skip(&body, bytes_of(type, PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
                                             PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD));
    if (type & PERF_SAMPLE_READ)
        skip_counts(&body, layout->read_format);
    uint64_t depth = type & PERF_SAMPLE_CALLCHAIN ? tp_cursor_u64(&body) : 0;
    record->chain = tp_cursor_split(&body, TP_MIN(depth, UINT16_MAX) * WORD_BYTES);
    return !body.failed;
}

static bool read_mapping(const tp_perf_data *data, tp_cursor body, uint32_t type,
                         tp_perf_data_record *record)
{
    uint64_t trailer_bytes = bytes_of(layout_of(data, body, false)->sample_type, TRAILER_FIELDS);
    tp_cursor own = tp_cursor_split(&body, tp_cursor_left(&body) - trailer_bytes);
    record->kind = TP_PERF_MAPPING;
    record->pid = (uint32_t)tp_cursor_u64(&own);
    tp_cursor_skip(&own,
                   MAPPING_RANGE_BYTES + (type == PERF_RECORD_MMAP2 ? MAPPING2_EXTRA_BYTES : 0));
    record->path = tp_cursor_cstring(&own);
    record->trailer = body;
    record->time_ns = word_at(body, WORD_BYTES);
    return !own.failed;
}

bool tp_perf_data_next(const tp_perf_data *data, tp_cursor *rest, tp_perf_data_record *record)
{
    if (tp_cursor_left(rest) == 0)
        return false;
    tp_cursor body = *rest;
    struct perf_event_header header;
    tp_cursor_copy(&body, &header, sizeof header);
    body = tp_cursor_split(&body, (uint64_t)header.size - sizeof header);
    *record = (tp_perf_data_record){.bytes = tp_cursor_split(rest, header.size)};

    bool whole = !body.failed && header.type != RECORD_AUXTRACE;
    if (whole && header.type == PERF_RECORD_SAMPLE)
        whole = read_sample(data, body, record);
    else if (whole && (header.type == PERF_RECORD_MMAP || header.type == PERF_RECORD_MMAP2))
        whole = read_mapping(data, body, header.type, record);
    if (!whole)
        tp_cursor_fail(rest);
    return whole;
}

static bool refuse(const tp_perf_data *data, const char *why, tp_error *error)
{
    return tp_fail(error, TP_EXIT_FAILED, "%s %s", data->name, why);
}

static bool damaged(const tp_perf_data *data, const char *what, tp_error *error)
{
    return tp_fail(error, TP_EXIT_FAILED, "%s is damaged or cut short: %s. Record it again.",
                   data->name, what);
}

static bool read_layout(tp_perf_data *data, tp_cursor entry, size_t *id_room, tp_error *error)
{
    tp_cursor own = tp_cursor_split(&entry, tp_cursor_left(&entry) - sizeof(section));
    tp_cursor ids = contents(data->file, read_section(&entry));
    if (own.failed || ids.failed || tp_cursor_left(&ids) > *id_room)
        return damaged(data, "an event's description lies outside the file", error);
    *id_room -= tp_cursor_left(&ids);

    struct perf_event_attr event = {0};
    tp_cursor_copy(&own, &event, TP_MIN(sizeof event, tp_cursor_left(&own)));
    if (!event.use_clockid || event.clockid != CLOCK_MONOTONIC)
        return refuse(data, "is not on the runtime's clock. Record with `perf record -k 1`.",
                      error);
    if ((event.sample_type & NEEDED_FIELDS) != NEEDED_FIELDS || !event.sample_id_all)
        return refuse(data, "has samples without times. Record with `perf record -k 1 -T`.", error);
    while (tp_cursor_left(&ids) >= WORD_BYTES)
        *tp_map_at(&data->layout_of_id, tp_cursor_u64(&ids)) = data->layouts.count;
    TP_PUSH(data->layouts, (tp_perf_layout){event.sample_type, event.read_format});
    return true;
}

static bool check_header(const tp_perf_data *data, const file_header *header, tp_error *error)
{
    if (memcmp(header->magic, "PERFILE2", sizeof header->magic) != 0)
        return refuse(data, "is not a perf.data file. Give what `perf record` wrote.", error);
    if (header->size == PIPE_HEADER_BYTES)
        return refuse(data, "was written to a pipe. Record with `perf record -o FILE`.", error);
    if (has_feature(header, FEATURE_COMPRESSED) || has_feature(header, FEATURE_FOLDER))
        return refuse(data, "is compressed or split. Record without -z and --threads.", error);
    if (header->records.size == 0)
        return damaged(data, "perf did not finish writing it", error);
    if (data->records.failed || header->records.offset < sizeof *header)
        return damaged(data, "its records do not fit in the file", error);

    tp_cursor features = feature_table(data->file, header);
    size_t room = tp_cursor_left(&data->file);
    while (tp_cursor_left(&features) > 0) {
        section feature = read_section(&features);
        if (contents(data->file, feature).failed || feature.size > room)
            tp_cursor_fail(&features);
        room -= feature.size;
    }
    return !features.failed || damaged(data, "its closing sections do not fit in the file", error);
}

bool tp_perf_data_open(tp_perf_data *data, tp_cursor bytes, const char *name, tp_error *error)
{
    file_header header = header_of(bytes);
    *data = (tp_perf_data){.name = name, .file = bytes, .records = contents(bytes, header.records)};
    if (!check_header(data, &header, error))
        return false;

    /* A copy keeps all that precedes the records where it is. */
    tp_cursor front = tp_cursor_slice(bytes, 0, header.records.offset);
    tp_cursor attributes = contents(front, header.attributes);
    size_t id_room = tp_cursor_left(&front);
    do {
        if (!read_layout(data, tp_cursor_split(&attributes, header.attribute_bytes), &id_room,
                         error))
            return false;
    } while (tp_cursor_left(&attributes) > 0);

    tp_cursor rest = data->records;
    const uint8_t *checked = rest.at;
    for (tp_perf_data_record record; tp_perf_data_next(data, &rest, &record);)
        checked = rest.at;
    if (rest.failed)
        return tp_fail(error, TP_EXIT_FAILED,
                       "%s is damaged: the record at offset %zu cannot be read. Record it again, "
                       "without hardware tracing.",
                       name, (size_t)(checked - bytes.at));
    return true;
}

void tp_perf_data_close(tp_perf_data *data)
{
    TP_VEC_FREE(data->layouts);
    tp_map_free(&data->layout_of_id);
}

static void put_path(tp_buffer *out, const char *path)
{
    tp_buffer_text(out, path);
    tp_buffer_zeros(out, WORD_BYTES - strlen(path) % WORD_BYTES);
}

static void end_record(tp_buffer *out, size_t start)
{
    uint16_t size = (uint16_t)(out->size - start);
    tp_buffer_patch(out, start + offsetof(struct perf_event_header, size), &size, sizeof size);
}

void tp_perf_put_changed_mapping(const tp_perf_data_record *mapping, const char *path,
                                 uint64_t time_ns, tp_buffer *out)
{
    size_t start = out->size;
    tp_buffer_put(out, mapping->bytes.at,
                  (size_t)((const uint8_t *)mapping->path - mapping->bytes.at));
    put_path(out, path);
    size_t trailer = out->size;
    tp_buffer_put(out, mapping->trailer.at, tp_cursor_left(&mapping->trailer));
    tp_buffer_patch(out, trailer + WORD_BYTES, &time_ns, sizeof time_ns);
    end_record(out, start);
}

void tp_perf_put_jitdump_mapping(const tp_perf_data *data, uint32_t pid, const char *path,
                                 tp_buffer *out)
{
    size_t start = out->size;
    struct perf_event_header header = {.type = PERF_RECORD_MMAP2, .misc = PERF_RECORD_MISC_USER};
    tp_buffer_put(out, &header, sizeof header);
    tp_buffer_u32(out, pid);
    tp_buffer_u32(out, pid);
    tp_buffer_u64(out, MARKER_PAGE_BYTES); /* an address at which no code can be */
    tp_buffer_u64(out, MARKER_PAGE_BYTES);
    tp_buffer_zeros(out, WORD_BYTES + MAPPING2_EXTRA_BYTES - 2 * sizeof(uint32_t));
    tp_buffer_u32(out, PROT_READ | PROT_EXEC);
    tp_buffer_u32(out, MAP_PRIVATE);
    put_path(out, path);
    /* A trailer of zeros is what perf gives the records that it makes up itself. */
    tp_buffer_zeros(out, bytes_of(data->layouts.items[0].sample_type, TRAILER_FIELDS));
    end_record(out, start);
}

static uint64_t write_bytes(tp_cursor bytes, FILE *out)
{
    return fwrite(bytes.at, 1, tp_cursor_left(&bytes), out);
}

static uint64_t write_records(const tp_perf_data *data, const tp_perf_edit *edit, FILE *out)
{
    uint64_t size = write_bytes(edit->first_records, out);
    tp_buffer changed = {0};
    tp_cursor rest = data->records;
    for (tp_perf_data_record record; tp_perf_data_next(data, &rest, &record);) {
        if (record.kind == TP_PERF_MAPPING) {
            tp_buffer_clear(&changed);
            edit->mapping(edit->self, &record, &changed);
            record.bytes = tp_buffer_cursor(&changed);
        }
        size += write_bytes(record.bytes, out);
    }
    tp_buffer_free(&changed);
    return size;
}

static void put_build_ids(tp_cursor entries, const tp_perf_edit *edit, tp_buffer *out)
{
    while (tp_cursor_left(&entries) > 0) {
        tp_cursor fields = entries;
        struct perf_event_header header;
        tp_cursor_copy(&fields, &header, sizeof header);
        fields = tp_cursor_split(&fields, (uint64_t)header.size - sizeof header);
        tp_cursor_skip(&fields, sizeof(uint32_t) + BUILD_ID_BYTES);
        const char *path = tp_cursor_cstring(&fields);
        if (fields.failed)
            return;
        const uint8_t *entry = tp_cursor_take(&entries, header.size);
        if (edit->keeps_build_id(edit->self, path))
            tp_buffer_put(out, entry, header.size);
    }
}

static void write_features(const tp_perf_data *data, const tp_perf_edit *edit, uint64_t offset,
                           FILE *out)
{
    file_header header = header_of(data->file);
    tp_cursor table = feature_table(data->file, &header);
    offset += tp_cursor_left(&table);
    tp_buffer bodies = {0};
    for (unsigned feature = 0; tp_cursor_left(&table) > 0; feature++) {
        if (!has_feature(&header, feature))
            continue;
        tp_cursor body = contents(data->file, read_section(&table));
        size_t start = bodies.size;
        if (feature == FEATURE_BUILD_IDS)
            put_build_ids(body, edit, &bodies);
        else
            tp_buffer_put(&bodies, body.at, tp_cursor_left(&body));
        section moved = {offset + start, bodies.size - start};
        (void)fwrite(&moved, sizeof moved, 1, out);
    }
    if (bodies.failed)
        tp_out_of_memory();
    (void)write_bytes(tp_buffer_cursor(&bodies), out);
    tp_buffer_free(&bodies);
}

void tp_perf_data_write(const tp_perf_data *data, const tp_perf_edit *edit, FILE *out)
{
    file_header header = header_of(data->file);
    (void)write_bytes(tp_cursor_slice(data->file, 0, header.records.offset), out);
    header.records.size = write_records(data, edit, out);
    write_features(data, edit, header.records.offset + header.records.size, out);
    if (fseek(out, 0, SEEK_SET) == 0)
        (void)fwrite(&header, sizeof header, 1, out);
}
