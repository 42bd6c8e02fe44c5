/* A bounds-checked reader of little-endian bytes. Every external byte passes through one.
 * Reading past the end sets `failed`, empties the cursor and yields zeros, so a parser may read a
 * whole record and check once. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the codecs copy integers as they are");

#define TP_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define TP_MIN(a, b) ((a) < (b) ? (a) : (b))
#define TP_MAX(a, b) ((a) > (b) ? (a) : (b))

/* A page downloads its code, and reading its clock costs more than any shortcut here saves. */
#ifdef __wasm__
#define TP_PREFERS_SIZE true
#else
#define TP_PREFERS_SIZE false
#endif

/* A feature that a page links only if it can turn it on. Where nothing calls tp_feature_use(), the
 * link finds the flag constant and drops the code behind it. Elsewhere every feature is on. */
typedef struct tp_feature {
    bool is_used;
} tp_feature;

static inline void tp_feature_use(tp_feature *feature)
{
    if (TP_PREFERS_SIZE)
        feature->is_used = true;
}

static inline bool tp_feature_is_on(const tp_feature *feature)
{
    return !TP_PREFERS_SIZE || feature->is_used;
}

/* For a helper in a header. Where size comes first, all files share one copy of it. */
#if TP_PREFERS_SIZE
#define TP_SHARED_INLINE __attribute__((weak))
#else
#define TP_SHARED_INLINE static inline
#endif

/* As strnlen(). libc searches word by word, in code that weighs on a WebAssembly program. */
TP_SHARED_INLINE size_t tp_text_length(const char *text, size_t longest)
{
#if TP_PREFERS_SIZE
    size_t length = 0;
    while (length < longest && text[length])
        length++;
    return length;
#else
    return strnlen(text, longest);
#endif
}

/* The value of a decimal or hexadecimal digit, or 16 for any other character. */
TP_SHARED_INLINE unsigned tp_digit_value(char character)
{
    unsigned letter = (unsigned)(character | ('a' ^ 'A')) - 'a';
    if (character >= '0' && character <= '9')
        return (unsigned)(character - '0');
    return letter < 6 ? letter + 10 : 16;
}

enum {
    TP_VARINT_MORE = 0x80,
    TP_VARINT_MASK = 0x7F,
    TP_VARINT_BITS = 7,
    TP_VARINT_MAX_BYTES = 10
};

typedef struct tp_cursor {
    const uint8_t *at;
    const uint8_t *end;
    bool failed;
} tp_cursor;

/* Borrowed UTF-16LE text, without its terminator and of any alignment. */
typedef struct tp_utf16 {
    const uint8_t *bytes;
    size_t units;
} tp_utf16;

static inline tp_cursor tp_cursor_over(const void *bytes, size_t size)
{
    const uint8_t *start = bytes ? bytes : (const void *)"";
    return (tp_cursor){start, bytes ? start + size : start, false};
}

static inline size_t tp_cursor_left(const tp_cursor *cursor)
{
    return (size_t)(cursor->end - cursor->at);
}

static inline void tp_cursor_fail(tp_cursor *cursor)
{
    cursor->failed = true;
    cursor->at = cursor->end;
}

/* Returns the next `size` bytes, or NULL if there are fewer. */
TP_SHARED_INLINE const uint8_t *tp_cursor_take(tp_cursor *cursor, uint64_t size)
{
    if (size > tp_cursor_left(cursor)) {
        tp_cursor_fail(cursor);
        return NULL;
    }
    const uint8_t *bytes = cursor->at;
    if (!bytes)
        __builtin_unreachable(); /* so that analysers know that NULL means failure */
    cursor->at += size;
    return bytes;
}

static inline void tp_cursor_skip(tp_cursor *cursor, uint64_t size)
{
    (void)tp_cursor_take(cursor, size);
}

TP_SHARED_INLINE void tp_cursor_copy(tp_cursor *cursor, void *out, size_t size)
{
    const uint8_t *bytes = tp_cursor_take(cursor, size);
    if (bytes)
        memcpy(out, bytes, size);
    else
        memset(out, 0, size);
}

/* Takes the next `size` bytes as a cursor of their own. Both fail if there are fewer. */
TP_SHARED_INLINE tp_cursor tp_cursor_split(tp_cursor *cursor, uint64_t size)
{
    const uint8_t *bytes = tp_cursor_take(cursor, size);
    tp_cursor part = tp_cursor_over(bytes, bytes ? (size_t)size : 0);
    part.failed = cursor->failed;
    return part;
}

/* A cursor over `size` bytes at `offset` from the current position, which does not move. */
static inline tp_cursor tp_cursor_slice(tp_cursor cursor, uint64_t offset, uint64_t size)
{
    tp_cursor_skip(&cursor, offset);
    return tp_cursor_split(&cursor, size);
}

#define TP_CURSOR_READER(name, type)                          \
    TP_SHARED_INLINE type tp_cursor_##name(tp_cursor *cursor) \
    {                                                         \
        type value;                                           \
        tp_cursor_copy(cursor, &value, sizeof value);         \
        return value;                                         \
    }
TP_CURSOR_READER(u8, uint8_t)
TP_CURSOR_READER(u16, uint16_t)
TP_CURSOR_READER(u32, uint32_t)
TP_CURSOR_READER(u64, uint64_t)
TP_CURSOR_READER(i32, int32_t)
TP_CURSOR_READER(i64, int64_t)
TP_CURSOR_READER(f32, float)
TP_CURSOR_READER(f64, double)
#undef TP_CURSOR_READER

static inline uint64_t tp_cursor_pointer(tp_cursor *cursor, uint32_t pointer_bytes)
{
    return pointer_bytes == sizeof(uint32_t) ? tp_cursor_u32(cursor) : tp_cursor_u64(cursor);
}

/* Unsigned LEB128. */
static inline uint64_t tp_cursor_varint(tp_cursor *cursor)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && cursor->at < cursor->end; shift += TP_VARINT_BITS) {
        uint8_t byte = *cursor->at++;
        value |= (uint64_t)(byte & TP_VARINT_MASK) << shift;
        if (!(byte & TP_VARINT_MORE))
            return value;
    }
    tp_cursor_fail(cursor);
    return 0;
}

/* NUL-terminated UTF-16. */
static inline tp_utf16 tp_cursor_utf16z(tp_cursor *cursor)
{
    tp_utf16 text = {cursor->at, 0};
    while (tp_cursor_u16(cursor) != 0)
        text.units++;
    if (cursor->failed)
        text.units = 0;
    return text;
}

/* NUL-terminated bytes; "" if the terminator is missing. */
static inline const char *tp_cursor_cstring(tp_cursor *cursor)
{
    const uint8_t *nul = memchr(cursor->at, 0, tp_cursor_left(cursor));
    if (!nul) {
        tp_cursor_fail(cursor);
        return "";
    }
    const char *text = (const char *)cursor->at;
    cursor->at = nul + 1;
    return text;
}
