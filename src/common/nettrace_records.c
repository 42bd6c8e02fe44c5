#include "common/nettrace_records.h"

#include "common/calendar.h"
#include "common/utf.h"

#include <errno.h>

#define YEAR_10000_UNIX_MS INT64_C(253402300800000) /* beyond .NET's DateTime */

enum {
    MAX_FIELD_DEPTH = 64,
    MAX_THREAD_NAME_BYTES = 1024,
};

tp_feature tp_nettrace_v6;

static const char *object_type(enum tp_nettrace_block kind)
{
    static const char *const types[] = {
        [TP_NETTRACE_BLOCK_TRACE] = TP_NETTRACE_TYPE_TRACE,
        [TP_NETTRACE_BLOCK_EVENTS] = TP_NETTRACE_TYPE_EVENTS,
        [TP_NETTRACE_BLOCK_METADATA] = TP_NETTRACE_TYPE_METADATA,
        [TP_NETTRACE_BLOCK_SEQUENCE_POINT] = TP_NETTRACE_TYPE_SEQUENCE_POINT,
        [TP_NETTRACE_BLOCK_STACKS] = TP_NETTRACE_TYPE_STACKS,
    };
    return types[kind];
}

static void put_sized_text(tp_buffer *out, const char *text)
{
    tp_buffer_u32(out, (uint32_t)strlen(text));
    tp_buffer_text(out, text);
}

void tp_nettrace_encode_object_start(tp_buffer *out, enum tp_nettrace_block kind,
                                     uint64_t file_offset, size_t size)
{
    static const uint8_t tags[] = {TP_NETTRACE_TAG_BEGIN_PRIVATE, TP_NETTRACE_TAG_BEGIN_PRIVATE,
                                   TP_NETTRACE_TAG_NULL};
    bool is_trace = kind == TP_NETTRACE_BLOCK_TRACE;
    uint32_t version =
        is_trace ? TP_NETTRACE_TRACE_OBJECT_VERSION : TP_NETTRACE_BLOCK_OBJECT_VERSION;
    size_t start = out->size;
    tp_buffer_put(out, tags, sizeof tags);
    tp_buffer_u32(out, version);
    tp_buffer_u32(out, version); /* the oldest reader */
    put_sized_text(out, object_type(kind));
    tp_buffer_u8(out, TP_NETTRACE_TAG_END);
    if (is_trace)
        return;
    tp_buffer_u32(out, (uint32_t)size);
    tp_buffer_zeros(out, (0 - (file_offset + out->size - start)) % TP_NETTRACE_BLOCK_ALIGNMENT);
}

void tp_nettrace_encode_magic(tp_buffer *out, uint32_t version)
{
    tp_buffer_text(out, TP_NETTRACE_MAGIC);
    if (!tp_nettrace_is_v6(version)) {
        put_sized_text(out, TP_NETTRACE_SERIALIZER);
    } else {
        const uint32_t reserved_major_minor[] = {0, version, 0};
        tp_buffer_put(out, reserved_major_minor, sizeof reserved_major_minor);
    }
}

const uint8_t *tp_nettrace_terminator(uint32_t version, size_t *size)
{
    static const uint8_t null_object[] = {TP_NETTRACE_TAG_NULL};
    static const uint8_t end_block[] = {0, 0, 0, TP_NETTRACE_BLOCK_END};
    *size = !tp_nettrace_is_v6(version) ? sizeof null_object : sizeof end_block;
    return !tp_nettrace_is_v6(version) ? null_object : end_block;
}

static void put_string(tp_buffer *out, const char *text)
{
    size_t size = text ? strlen(text) : 0;
    tp_buffer_varint(out, size);
    tp_buffer_put(out, text, size);
}

static void put_number_pair(tp_buffer *out, const char *key, uint32_t number)
{
    char digits[sizeof "4294967295"];
    char *first = digits + sizeof digits - 1;
    *first = '\0';
    do {
        *--first = (char)('0' + number % 10);
        number /= 10;
    } while (number > 0);
    put_string(out, key);
    put_string(out, first);
}

static void put_calendar_time(tp_buffer *out, int64_t unix_ms)
{
    tp_calendar_time time;
    tp_calendar_split(unix_ms >= 0 && unix_ms < YEAR_10000_UNIX_MS ? unix_ms : 0, &time);
    tp_buffer_put(out, &time, sizeof time);
}

void tp_nettrace_encode_header(tp_buffer *out, const tp_nettrace_header *header)
{
    const char *const keys[] = {TP_NETTRACE_KEY_PROCESS_ID, TP_NETTRACE_KEY_PROCESSORS,
                                TP_NETTRACE_KEY_SAMPLING_RATE};
    const uint32_t numbers[] = {header->process_id, header->processor_count,
                                header->sampling_interval_ns};
    put_calendar_time(out, header->start_unix_ms);
    tp_buffer_u64(out, header->start_ticks);
    tp_buffer_u64(out, header->ticks_per_second);
    tp_buffer_u32(out, header->pointer_size);
    if (!tp_nettrace_is_v6(header->version)) {
        tp_buffer_put(out, numbers, sizeof numbers);
        return;
    }
    tp_buffer_u32(out, (uint32_t)(TP_COUNT_OF(keys) + header->pair_count));
    for (size_t i = 0; i < TP_COUNT_OF(keys); i++)
        put_number_pair(out, keys[i], numbers[i]);
    for (size_t i = 0; i < header->pair_count; i++) {
        put_string(out, header->pairs[i].key);
        put_string(out, header->pairs[i].value);
    }
}

void tp_nettrace_encode_events_header(tp_buffer *out, uint64_t first_time, uint64_t last_time)
{
    tp_buffer_u16(out, TP_NETTRACE_EVENTS_HEADER_BYTES);
    tp_buffer_u16(out, TP_NETTRACE_EVENTS_COMPRESSED);
    tp_buffer_u64(out, first_time);
    tp_buffer_u64(out, last_time);
}

/* A size that precedes what it measures: reserve it, write, then fill it in. */
static size_t reserve_size(tp_buffer *out, size_t width)
{
    tp_buffer_zeros(out, width);
    return out->size;
}

static void fill_size(tp_buffer *out, size_t start, size_t width, size_t size)
{
    if (!out->failed)
        memcpy(out->bytes + start - width, &size, width);
}

/* The three ways in which fields have been described, oldest first. */
typedef enum {
    LAYOUT_PLAIN,
    LAYOUT_TAGGED,
    LAYOUT_V6,
    LAYOUT_NONE,
} field_layout;

static bool is_v6(field_layout layout)
{
    return layout == LAYOUT_V6 && tp_feature_is_on(&tp_nettrace_v6);
}

static bool has_element(tp_wire_type type)
{
    return type == TP_TYPE_ARRAY || type == TP_TYPE_FIXED_ARRAY || type == TP_TYPE_REL_LOC ||
           type == TP_TYPE_DATA_LOC;
}

static field_layout oldest_layout(const tp_wire_field *fields, size_t count, unsigned depth)
{
    field_layout oldest = LAYOUT_PLAIN;
    for (const tp_wire_field *field = fields; count > 0; field++, count--) {
        tp_wire_type type = field->type;
        bool known = type == TP_TYPE_OBJECT || (type >= TP_TYPE_BOOL32 && type <= TP_TYPE_BOOL8);
        if (!known || depth > MAX_FIELD_DEPTH || (has_element(type) && field->child_count != 1))
            return LAYOUT_NONE;
        field_layout own = type > TP_TYPE_ARRAY    ? LAYOUT_V6
                           : type == TP_TYPE_ARRAY ? LAYOUT_TAGGED
                                                   : LAYOUT_PLAIN;
        field_layout nested = oldest_layout(field->children, field->child_count, depth + 1);
        oldest = TP_MAX(oldest, TP_MAX(own, nested));
    }
    return oldest;
}

static void put_fields(tp_buffer *out, field_layout layout, const tp_wire_field *fields,
                       size_t count);

static void put_type(tp_buffer *out, field_layout layout, const tp_wire_field *field)
{
    uint32_t code = field->type;
    tp_buffer_put(out, &code, is_v6(layout) ? sizeof(uint8_t) : sizeof(uint32_t));
    if (has_element(field->type))
        put_type(out, layout, field->children);
    if (is_v6(layout) && field->type == TP_TYPE_FIXED_ARRAY)
        tp_buffer_u16(out, (uint16_t)field->length);
    if (field->type == TP_TYPE_OBJECT)
        put_fields(out, layout, field->children, field->child_count);
}

static void put_fields(tp_buffer *out, field_layout layout, const tp_wire_field *fields,
                       size_t count)
{
    size_t width = is_v6(layout) ? sizeof(uint16_t) : sizeof(uint32_t);
    tp_buffer_put(out, &count, width);
    for (const tp_wire_field *field = fields; count > 0; field++, count--) {
        if (layout == LAYOUT_PLAIN) {
            put_type(out, layout, field);
            tp_buffer_utf16z(out, field->name);
            continue;
        }
        size_t start = reserve_size(out, width);
        if (is_v6(layout))
            put_string(out, field->name);
        else
            tp_buffer_utf16z(out, field->name);
        put_type(out, layout, field);
        /* Only the tagged layout counts the size itself. */
        fill_size(out, start, width, out->size - start + (layout == LAYOUT_TAGGED ? width : 0));
    }
}

static void put_metadata_v4(tp_buffer *out, field_layout layout, uint32_t id,
                            const tp_nettrace_metadata *metadata)
{
    tp_buffer_u32(out, id);
    tp_buffer_utf16z(out, metadata->provider);
    tp_buffer_u32(out, metadata->id);
    tp_buffer_utf16z(out, metadata->name);
    tp_buffer_u64(out, metadata->keywords);
    tp_buffer_u32(out, metadata->version);
    tp_buffer_u32(out, metadata->level);
    put_fields(out, LAYOUT_PLAIN, metadata->fields,
               layout == LAYOUT_PLAIN ? metadata->field_count : 0);
    if (metadata->opcode) {
        tp_buffer_u32(out, sizeof metadata->opcode);
        tp_buffer_u8(out, TP_NETTRACE_METADATA_OPCODE);
        tp_buffer_u8(out, metadata->opcode);
    }
    if (layout == LAYOUT_TAGGED) {
        size_t start = reserve_size(out, sizeof(uint32_t));
        tp_buffer_u8(out, TP_NETTRACE_METADATA_FIELDS);
        put_fields(out, layout, metadata->fields, metadata->field_count);
        fill_size(out, start, sizeof(uint32_t), out->size - start - sizeof(uint8_t));
    }
}

/* Up to version 5 a record is the payload of an event whose other header fields are all zero. */
static void put_metadata_block_v4(tp_buffer *out, field_layout layout, uint32_t id,
                                  const tp_nettrace_metadata *metadata)
{
    tp_buffer record = {0};
    put_metadata_v4(&record, layout, id, metadata);
    tp_nettrace_encode_events_header(out, 0, 0);
    tp_buffer_u8(out, TP_NETTRACE_HAS_PAYLOAD_SIZE);
    tp_buffer_varint(out, 0); /* time */
    tp_buffer_varint(out, record.size);
    tp_buffer_put(out, record.bytes, record.size);
    out->failed |= record.failed;
    tp_buffer_free(&record);
}

static void put_byte_item(tp_buffer *out, enum tp_nettrace_metadata_kind kind, uint32_t value)
{
    tp_buffer_u8(out, (uint8_t)kind);
    tp_buffer_u8(out, (uint8_t)value);
}

static void put_metadata_block_v6(tp_buffer *out, uint32_t id, const tp_nettrace_metadata *metadata)
{
    tp_buffer_u16(out, 0); /* the block has no header */
    size_t row = reserve_size(out, sizeof(uint16_t));
    tp_buffer_varint(out, id);
    put_string(out, metadata->provider);
    tp_buffer_varint(out, metadata->id);
    put_string(out, metadata->name);
    put_fields(out, LAYOUT_V6, metadata->fields, metadata->field_count);

    size_t items = reserve_size(out, sizeof(uint16_t));
    tp_buffer_u8(out, TP_NETTRACE_METADATA_KEYWORDS);
    tp_buffer_u64(out, metadata->keywords);
    put_byte_item(out, TP_NETTRACE_METADATA_LEVEL, metadata->level);
    put_byte_item(out, TP_NETTRACE_METADATA_VERSION, metadata->version);
    if (metadata->opcode)
        put_byte_item(out, TP_NETTRACE_METADATA_OPCODE, metadata->opcode);
    fill_size(out, items, sizeof(uint16_t), out->size - items);
    fill_size(out, row, sizeof(uint16_t), out->size - row);
}

int tp_nettrace_encode_metadata(tp_buffer *out, uint32_t version, uint32_t id,
                                const tp_nettrace_metadata *metadata)
{
    field_layout layout = oldest_layout(metadata->fields, metadata->field_count, 0);
    if (layout > (!tp_nettrace_is_v6(version) ? LAYOUT_TAGGED : LAYOUT_V6))
        return -ENOTSUP;
    size_t start = out->size;
    if (!tp_nettrace_is_v6(version))
        put_metadata_block_v4(out, layout, id, metadata);
    else
        put_metadata_block_v6(out, id, metadata);
    return out->size - start > UINT16_MAX ? -E2BIG : 0;
}

void tp_nettrace_encode_thread(tp_buffer *out, uint64_t index, uint32_t process_id, uint64_t thread,
                               const char *name)
{
    size_t row = reserve_size(out, sizeof(uint16_t));
    tp_buffer_varint(out, index);
    tp_buffer_u8(out, TP_NETTRACE_THREAD_PROCESS_ID);
    tp_buffer_varint(out, process_id);
    tp_buffer_u8(out, TP_NETTRACE_THREAD_ID);
    tp_buffer_varint(out, thread);
    if (name && *name && strlen(name) <= MAX_THREAD_NAME_BYTES) {
        tp_buffer_u8(out, TP_NETTRACE_THREAD_NAME);
        put_string(out, name);
    }
    fill_size(out, row, sizeof(uint16_t), out->size - row);
}

static void put_label_kind(tp_buffer *out, enum tp_nettrace_label_kind kind, bool last)
{
    tp_buffer_u8(out, (uint8_t)(kind | (last ? TP_NETTRACE_LABEL_LAST : 0)));
}

void tp_nettrace_encode_labels(tp_buffer *out, const tp_nettrace_event *event)
{
    size_t left = event->label_count + !!event->activity_id + !!event->related_activity_id;
    if (event->activity_id) {
        put_label_kind(out, TP_NETTRACE_LABEL_ACTIVITY_ID, --left == 0);
        tp_buffer_put(out, event->activity_id, TP_NETTRACE_GUID_BYTES);
    }
    if (event->related_activity_id) {
        put_label_kind(out, TP_NETTRACE_LABEL_RELATED_ACTIVITY_ID, --left == 0);
        tp_buffer_put(out, event->related_activity_id, TP_NETTRACE_GUID_BYTES);
    }
    for (const tp_nettrace_label *label = event->labels; left > 0; label++) {
        put_label_kind(out, label->text ? TP_NETTRACE_LABEL_STRING : TP_NETTRACE_LABEL_INTEGER,
                       --left == 0);
        put_string(out, label->key);
        uint64_t doubled = (uint64_t)label->number << 1;
        if (label->text)
            put_string(out, label->text);
        else
            tp_buffer_varint(out, label->number < 0 ? ~doubled : doubled); /* zigzag */
    }
}
