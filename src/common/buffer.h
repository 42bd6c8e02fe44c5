/* Growable bytes. A zeroed buffer is empty. A failed allocation sets `failed` and drops that write
 * and all later ones, so an encoder may write a whole record and check once. */
#pragma once

#include "common/cursor.h"

typedef struct tp_buffer {
    uint8_t *bytes;
    size_t size;
    size_t capacity;
    bool failed;
} tp_buffer;

/* As realloc(), which would add 2.4 KB to a WebAssembly program that has no other use for it. */
void *tp_enlarge(void *bytes, size_t size, size_t larger_size);

void tp_buffer_free(tp_buffer *buffer);
bool tp_buffer_grow(tp_buffer *buffer, size_t extra);

/* Makes room for `extra` more bytes at `bytes + size`. */
TP_SHARED_INLINE bool tp_buffer_reserve(tp_buffer *buffer, size_t extra)
{
    if (buffer->failed)
        return false;
    return extra < buffer->capacity - buffer->size || tp_buffer_grow(buffer, extra);
}

/* Empties the buffer and forgets any failure, keeping the memory. */
static inline void tp_buffer_clear(tp_buffer *buffer)
{
    buffer->size = 0;
    buffer->failed = false;
}

TP_SHARED_INLINE void tp_buffer_put(tp_buffer *buffer, const void *bytes, size_t size)
{
    if (size == 0 || !tp_buffer_reserve(buffer, size))
        return;
    memcpy(buffer->bytes + buffer->size, bytes, size);
    buffer->size += size;
}

#define TP_BUFFER_WRITER(name, type)                                      \
    TP_SHARED_INLINE void tp_buffer_##name(tp_buffer *buffer, type value) \
    {                                                                     \
        tp_buffer_put(buffer, &value, sizeof value);                      \
    }
TP_BUFFER_WRITER(u8, uint8_t)
TP_BUFFER_WRITER(u16, uint16_t)
TP_BUFFER_WRITER(u32, uint32_t)
TP_BUFFER_WRITER(u64, uint64_t)
TP_BUFFER_WRITER(f32, float)
TP_BUFFER_WRITER(f64, double)
#undef TP_BUFFER_WRITER

/* Writes unsigned LEB128 where TP_VARINT_MAX_BYTES are known to be free; returns the end. */
TP_SHARED_INLINE uint8_t *tp_varint_encode(uint8_t *out, uint64_t value)
{
    for (; value >= TP_VARINT_MORE; value >>= TP_VARINT_BITS)
        *out++ = (uint8_t)(value | TP_VARINT_MORE);
    *out++ = (uint8_t)value;
    return out;
}

void tp_buffer_varint(tp_buffer *buffer, uint64_t value);
void tp_buffer_zeros(tp_buffer *buffer, size_t count);
/* Appends `text` without its terminator. */
void tp_buffer_text(tp_buffer *buffer, const char *text);
/* Overwrites bytes written earlier, such as a size known only afterwards. */
void tp_buffer_patch(tp_buffer *buffer, size_t offset, const void *bytes, size_t size);
/* Removes the first `count` bytes. */
void tp_buffer_consume(tp_buffer *buffer, size_t count);
/* The contents as a C string, valid until the next write; "" after a failure. */
const char *tp_buffer_cstring(tp_buffer *buffer);

static inline tp_cursor tp_buffer_cursor(const tp_buffer *buffer)
{
    return tp_cursor_over(buffer->bytes, buffer->size);
}
