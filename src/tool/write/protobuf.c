#include "tool/write/protobuf.h"

#include "common/utf.h"

enum {
    WIRE_VARINT = 0,
    WIRE_BYTES = 2,
    WIRE_TYPE_BITS = 3
};

void tp_protobuf_number(tp_buffer *out, uint32_t field, uint64_t value)
{
    tp_buffer_varint(out, field << WIRE_TYPE_BITS | WIRE_VARINT);
    tp_buffer_varint(out, value);
}

void tp_protobuf_bytes(tp_buffer *out, uint32_t field, const void *bytes, size_t size)
{
    tp_buffer_varint(out, field << WIRE_TYPE_BITS | WIRE_BYTES);
    tp_buffer_varint(out, size);
    tp_buffer_put(out, bytes, size);
}

void tp_protobuf_text(tp_buffer *out, uint32_t field, const char *text, size_t size)
{
    tp_buffer valid = {0};
    for (tp_cursor rest = tp_cursor_over(text, size); tp_cursor_left(&rest) > 0;)
        tp_utf8_put(&valid, tp_utf8_next(&rest));
    tp_protobuf_nest(out, field, &valid);
    tp_buffer_free(&valid);
}

void tp_protobuf_nest(tp_buffer *out, uint32_t field, tp_buffer *inner)
{
    tp_protobuf_bytes(out, field, inner->bytes, inner->size);
    out->failed |= inner->failed;
    tp_buffer_clear(inner);
}
