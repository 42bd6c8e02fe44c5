#include "library/tracer/payload.h"

#include "common/utf.h"

typedef struct packer {
    const tp_schema_field *fields;
    uint8_t *out;
    size_t capacity;
    size_t size;
} packer;

static bool is_too_large(const packer *pack)
{
    return pack->size > TP_PAYLOAD_MAX_PACKED_BYTES;
}

static inline void put(packer *pack, const void *bytes, size_t size)
{
    if (size > 0 && pack->size + size <= pack->capacity)
        memcpy(pack->out + pack->size, bytes, size);
    pack->size += size;
}

static void put_string(packer *pack, const char *text, size_t longest)
{
    uint32_t size =
        text ? (uint32_t)tp_text_length(text, TP_MIN(longest, (size_t)TP_PAYLOAD_MAX_PACKED_BYTES))
             : 0;
    put(pack, &size, sizeof size);
    put(pack, text, size);
}

static void put_bool(packer *pack, bool value)
{
    uint32_t word = value;
    put(pack, &word, sizeof word);
}

static void put_value(packer *pack, const tp_schema_field *field, const tp_arg *arg)
{
    static const tp_activity zeros;
    if (field->type == TP_FIELD_STR) {
        put_string(pack, arg->as.data, arg->count);
    } else if (field->type == TP_FIELD_GUID) {
        put(pack, arg->as.data ? arg->as.data : &zeros, sizeof zeros);
    } else if (field->type == TP_FIELD_F32) {
        float value = (float)arg->as.f64;
        put(pack, &value, sizeof value);
    } else if (!TP_PREFERS_SIZE && pack->size + sizeof arg->as.u64 <= pack->capacity) {
        memcpy(pack->out + pack->size, &arg->as.u64, sizeof arg->as.u64); /* spares a call */
        pack->size += field->bytes;
    } else {
        put(pack, &arg->as.u64, field->bytes);
    }
}

static const tp_arg *put_fields(packer *pack, size_t first, size_t end, const tp_arg *args);

static void put_array(packer *pack, size_t index, const tp_arg *arg)
{
    const tp_schema_field *field = &pack->fields[index];
    if (arg->as.data && arg->count > UINT16_MAX) {
        pack->size += TP_PAYLOAD_MAX_PACKED_BYTES + 1;
        return;
    }
    uint16_t count = arg->as.data ? (uint16_t)arg->count : 0;
    put(pack, &count, sizeof count);
    if (field->bytes != 0 && field->type != TP_FIELD_BOOL) {
        put(pack, arg->as.data, (size_t)count * field->bytes);
        return;
    }
    const tp_arg *members = arg->as.data;
    for (size_t at = 0; at < count && !is_too_large(pack); at++) {
        if (field->type == TP_FIELD_OBJECT)
            members = put_fields(pack, index + 1, field->end, members);
        else if (field->type == TP_FIELD_STR)
            put_string(pack, ((const char *const *)arg->as.data)[at], SIZE_MAX);
        else
            put_bool(pack, ((const bool *)arg->as.data)[at]);
    }
}

/* Returns the first argument that it did not use. */
static const tp_arg *put_fields(packer *pack, size_t first, size_t end, const tp_arg *args)
{
    for (size_t at = first; at < end && !is_too_large(pack); at++) {
        const tp_schema_field *field = &pack->fields[at];
        if (field->is_array) {
            put_array(pack, at, args++);
            if (field->type == TP_FIELD_OBJECT)
                at = field->end;
        } else if (field->type != TP_FIELD_OBJECT && field->type != TP_FIELD_END) {
            put_value(pack, field, args++);
        }
    }
    return args;
}

size_t tp_payload_pack(const tp_event_schema *schema, const tp_arg *args, uint8_t *out,
                       size_t capacity)
{
    packer pack = {schema->fields, out, capacity, 0};
    put_fields(&pack, 0, schema->field_count, args);
    return pack.size;
}

static void widen_string(tp_cursor *packed, tp_buffer *out)
{
    uint32_t size = tp_cursor_u32(packed);
    const char *text = (const char *)tp_cursor_take(packed, size);
    /* Text that changed while it was being copied may hold a terminator by now. */
    if (text)
        tp_utf8_to_utf16(out, text, tp_text_length(text, size));
    tp_buffer_u16(out, 0);
}

static void widen_fields(const tp_schema_field *fields, size_t first, tp_cursor *packed,
                         tp_buffer *out)
{
    for (size_t at = first; fields[at].type != TP_FIELD_END; at++) {
        const tp_schema_field *field = &fields[at];
        size_t count = 1;
        if (field->is_array) {
            count = tp_cursor_u16(packed);
            tp_buffer_u16(out, (uint16_t)count);
        }
        if (field->type == TP_FIELD_OBJECT) {
            while (count-- > 0)
                widen_fields(fields, at + 1, packed, out);
            at = field->end;
        } else if (field->type == TP_FIELD_STR) {
            while (count-- > 0)
                widen_string(packed, out);
        } else {
            const uint8_t *bytes = tp_cursor_take(packed, count * field->bytes);
            tp_buffer_put(out, bytes, bytes ? count * field->bytes : 0);
        }
    }
}

void tp_payload_widen(const tp_event_schema *schema, tp_cursor packed, tp_buffer *out)
{
    widen_fields(schema->fields, 0, &packed, out);
}
