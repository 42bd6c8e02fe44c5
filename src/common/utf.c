#include "common/utf.h"

enum {
    HIGH_SURROGATE = 0xD800,
    LOW_SURROGATE = 0xDC00,
    SURROGATES_END = 0xE000,
    SURROGATE_BITS = 10,
    FIRST_SUPPLEMENTARY = 0x10000,
    LAST_CHARACTER = 0x10FFFF,
    CONTINUATION = 0x80,
    CONTINUATION_MASK = 0x3F,
    CONTINUATION_BITS = 6,
    MAX_CONTINUATIONS = 3,
};

/* By the number of continuation bytes. */
static const uint8_t LEAD_MARK[] = {0x00, 0xC0, 0xE0, 0xF0};
static const uint32_t SMALLEST[] = {0, 0x80, 0x800, FIRST_SUPPLEMENTARY};

static bool is_surrogate(uint32_t character)
{
    return character >= HIGH_SURROGATE && character < SURROGATES_END;
}

uint32_t tp_utf8_next(tp_cursor *text)
{
    uint32_t lead = tp_cursor_u8(text);
    if (lead < CONTINUATION)
        return lead;
    int continuations = MAX_CONTINUATIONS;
    while (lead < LEAD_MARK[continuations])
        continuations--;
    if (continuations == 0)
        return TP_REPLACEMENT_CHARACTER;
    uint32_t character = lead - LEAD_MARK[continuations];
    for (int i = 0; i < continuations; i++) {
        if (tp_cursor_left(text) == 0 || (*text->at & ~CONTINUATION_MASK) != CONTINUATION)
            return TP_REPLACEMENT_CHARACTER;
        character = character << CONTINUATION_BITS | (tp_cursor_u8(text) & CONTINUATION_MASK);
    }
    if (character < SMALLEST[continuations] || character > LAST_CHARACTER ||
        is_surrogate(character))
        return TP_REPLACEMENT_CHARACTER;
    return character;
}

void tp_utf8_put(tp_buffer *out, uint32_t character)
{
    int continuations = 0;
    while (continuations < MAX_CONTINUATIONS && character >= SMALLEST[continuations + 1])
        continuations++;
    int shift = continuations * CONTINUATION_BITS;
    tp_buffer_u8(out, (uint8_t)(LEAD_MARK[continuations] | character >> shift));
    while ((shift -= CONTINUATION_BITS) >= 0)
        tp_buffer_u8(out, (uint8_t)(CONTINUATION | (character >> shift & CONTINUATION_MASK)));
}

static uint32_t utf16_next(tp_cursor *text)
{
    uint32_t unit = tp_cursor_u16(text);
    if (!is_surrogate(unit))
        return unit;
    tp_cursor ahead = *text;
    uint32_t low = tp_cursor_u16(&ahead);
    if (unit >= LOW_SURROGATE || low < LOW_SURROGATE || low >= SURROGATES_END)
        return TP_REPLACEMENT_CHARACTER;
    *text = ahead;
    return FIRST_SUPPLEMENTARY + ((unit - HIGH_SURROGATE) << SURROGATE_BITS) + low - LOW_SURROGATE;
}

/* Copies the ASCII at the start of `units`. In a trace that is nearly always all of it. */
static void copy_ascii(tp_buffer *out, tp_cursor *units)
{
    const uint8_t *from = units->at;
    size_t count = tp_cursor_left(units) / sizeof(uint16_t);
    if (!tp_buffer_reserve(out, count))
        return;
    uint8_t *to = out->bytes + out->size;
    size_t copied = 0;
    for (uint16_t unit; copied < count; to[copied++] = (uint8_t)unit) {
        memcpy(&unit, from + copied * sizeof unit, sizeof unit);
        if (unit >= CONTINUATION)
            break;
    }
    out->size += copied;
    tp_cursor_skip(units, copied * sizeof(uint16_t));
}

void tp_utf16_to_utf8(tp_buffer *out, tp_utf16 text)
{
    tp_cursor units = tp_cursor_over(text.bytes, text.units * sizeof(uint16_t));
    if (!TP_PREFERS_SIZE)
        copy_ascii(out, &units);
    while (tp_cursor_left(&units) > 0)
        tp_utf8_put(out, utf16_next(&units));
}

/* As copy_ascii(), the other way. */
static void widen_ascii(tp_buffer *out, tp_cursor *bytes)
{
    const uint8_t *from = bytes->at;
    size_t count = tp_cursor_left(bytes);
    if (!tp_buffer_reserve(out, count * sizeof(uint16_t)))
        return;
    uint8_t *to = out->bytes + out->size;
    size_t copied = 0;
    for (; copied < count && from[copied] < CONTINUATION; copied++)
        memcpy(to + copied * sizeof(uint16_t), &(uint16_t){from[copied]}, sizeof(uint16_t));
    out->size += copied * sizeof(uint16_t);
    tp_cursor_skip(bytes, copied);
}

void tp_utf8_to_utf16(tp_buffer *out, const char *text, size_t size)
{
    tp_cursor bytes = tp_cursor_over(text, size);
    if (!TP_PREFERS_SIZE)
        widen_ascii(out, &bytes);
    while (tp_cursor_left(&bytes) > 0) {
        uint32_t character = tp_utf8_next(&bytes);
        if (character >= FIRST_SUPPLEMENTARY) {
            character -= FIRST_SUPPLEMENTARY;
            tp_buffer_u16(out, (uint16_t)(HIGH_SURROGATE + (character >> SURROGATE_BITS)));
            character = LOW_SURROGATE + character % (1U << SURROGATE_BITS);
        }
        tp_buffer_u16(out, (uint16_t)character);
    }
}

void tp_buffer_utf16z(tp_buffer *out, const char *text)
{
    if (text)
        tp_utf8_to_utf16(out, text, strlen(text));
    tp_buffer_u16(out, 0);
}

const char *tp_utf16_cstring(tp_buffer *scratch, tp_utf16 text)
{
    tp_buffer_clear(scratch);
    tp_utf16_to_utf8(scratch, text);
    return tp_buffer_cstring(scratch);
}
