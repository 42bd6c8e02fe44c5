#include "common/buffer.h"

#include <stdlib.h>

enum {
    FIRST_CAPACITY = 64
};

void tp_buffer_free(tp_buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (tp_buffer){0};
}

void *tp_enlarge(void *bytes, size_t size, size_t larger_size)
{
    if (!TP_PREFERS_SIZE)
        return realloc(bytes, larger_size);
    void *larger = malloc(larger_size);
    if (larger && bytes) {
        memcpy(larger, bytes, size);
        free(bytes);
    }
    return larger;
}

bool tp_buffer_grow(tp_buffer *buffer, size_t extra)
{
    if (buffer->size > SIZE_MAX / 4 || extra > SIZE_MAX / 4) {
        buffer->failed = true;
        return false;
    }
    size_t capacity = TP_MAX(buffer->capacity * 2, buffer->size + extra + FIRST_CAPACITY);
    uint8_t *bytes = tp_enlarge(buffer->bytes, buffer->capacity, capacity);
    if (!bytes) {
        buffer->failed = true;
        return false;
    }
    buffer->bytes = bytes;
    buffer->capacity = capacity;
    return true;
}

void tp_buffer_varint(tp_buffer *buffer, uint64_t value)
{
    if (tp_buffer_reserve(buffer, TP_VARINT_MAX_BYTES))
        buffer->size =
            (size_t)(tp_varint_encode(buffer->bytes + buffer->size, value) - buffer->bytes);
}

void tp_buffer_zeros(tp_buffer *buffer, size_t count)
{
    if (!tp_buffer_reserve(buffer, count))
        return;
    memset(buffer->bytes + buffer->size, 0, count);
    buffer->size += count;
}

void tp_buffer_text(tp_buffer *buffer, const char *text)
{
    tp_buffer_put(buffer, text, strlen(text));
}

void tp_buffer_patch(tp_buffer *buffer, size_t offset, const void *bytes, size_t size)
{
    if (size > 0 && offset <= buffer->size && size <= buffer->size - offset)
        memcpy(buffer->bytes + offset, bytes, size);
}

void tp_buffer_consume(tp_buffer *buffer, size_t count)
{
    count = TP_MIN(count, buffer->size);
    buffer->size -= count;
    if (count > 0)
        memmove(buffer->bytes, buffer->bytes + count, buffer->size);
}

const char *tp_buffer_cstring(tp_buffer *buffer)
{
    if (!tp_buffer_reserve(buffer, 1))
        return "";
    buffer->bytes[buffer->size] = 0;
    return (const char *)buffer->bytes;
}
