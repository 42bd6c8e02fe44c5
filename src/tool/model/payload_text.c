/* Field values as text and as JSON. */
#include "tool/model/payload.h"

#include "common/utf.h"
#include "tool/base/memory.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <time.h>

enum {
    NUMBER_BYTES = 48,
    TIME_TICKS_PER_S = 10000000,
    DECIMAL_SCALE_SHIFT = 16,
    DECIMAL_SCALE_MASK = 0x1F,
};

__extension__ typedef unsigned __int128 uint128;

/* Not printf: a listing writes millions of these. */
static void put_integer(tp_buffer *out, uint64_t magnitude, bool negative)
{
    char text[NUMBER_BYTES];
    char *start = text + sizeof text;
    do
        *--start = (char)('0' + magnitude % 10);
    while ((magnitude /= 10) > 0);
    if (negative)
        *--start = '-';
    tp_buffer_put(out, start, (size_t)(text + sizeof text - start));
}

/* The fewest digits, from a sensible start, that read back as the same number. */
static void put_real(tp_buffer *out, double real, bool single)
{
    if (!isfinite(real)) {
        tp_buffer_text(out, isnan(real) ? "NaN" : real > 0 ? "Infinity" : "-Infinity");
        return;
    }
    char text[NUMBER_BYTES];
    int digits = single ? FLT_DIG : DBL_DIG;
    do
        snprintf(text, sizeof text, "%.*g", digits++, real);
    while (digits <= DBL_DECIMAL_DIG && (single ? strtof(text, NULL) : strtod(text, NULL)) != real);
    tp_buffer_text(out, text);
}

static void put_time(tp_buffer *out, uint64_t ticks)
{
    const int64_t seconds_from_1601_to_1970 = 11644473600;
    time_t seconds = (time_t)(ticks / TIME_TICKS_PER_S) - seconds_from_1601_to_1970;
    struct tm parts;
    char text[NUMBER_BYTES];
    strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
    tp_buffer_printf(out, "%s.%07" PRIu64 "Z", text, ticks % TIME_TICKS_PER_S);
}

/* System.Decimal: a sign and a power of ten, then the high 32 and low 64 bits of an integer. */
static void put_decimal(tp_buffer *out, tp_cursor bytes)
{
    int32_t flags = tp_cursor_i32(&bytes);
    uint128 digits = (uint128)tp_cursor_u32(&bytes) << 64;
    digits |= tp_cursor_u64(&bytes);
    int scale = (int)((uint32_t)flags >> DECIMAL_SCALE_SHIFT & DECIMAL_SCALE_MASK);
    char text[NUMBER_BYTES];
    char *start = text + sizeof text;
    for (int place = 0; place <= scale || digits > 0; place++, digits /= 10) {
        if (place == scale && scale > 0)
            *--start = '.';
        *--start = (char)('0' + (int)(digits % 10));
    }
    if (flags < 0)
        *--start = '-';
    tp_buffer_put(out, start, (size_t)(text + sizeof text - start));
}

void tp_hex_text(const uint8_t *bytes, size_t size, tp_buffer *out)
{
    static const char digits[] = "0123456789abcdef";
    for (size_t i = 0; i < size; i++) {
        tp_buffer_u8(out, (uint8_t)digits[bytes[i] / 16]);
        tp_buffer_u8(out, (uint8_t)digits[bytes[i] % 16]);
    }
}

void tp_guid_text(const uint8_t *guid, tp_buffer *out)
{
    /* The first three groups are little-endian; -1 is a hyphen. */
    static const int8_t order[] = {3,  2, 1, 0,  -1, 5,  4,  -1, 7,  6,
                                   -1, 8, 9, -1, 10, 11, 12, 13, 14, 15};
    for (size_t i = 0; i < sizeof order; i++) {
        if (order[i] < 0)
            tp_buffer_u8(out, '-');
        else
            tp_hex_text(&guid[order[i]], 1, out);
    }
}

/* Fixed-length and located text is often padded with NULs. */
static void put_text(tp_buffer *out, const tp_value *value)
{
    size_t start = out->size;
    if (value->kind == TP_VALUE_UTF8)
        tp_buffer_put(out, value->bytes, value->size);
    else
        tp_utf16_to_utf8(out, (tp_utf16){value->bytes, value->size / 2});
    while (out->size > start && out->bytes[out->size - 1] == '\0')
        out->size--;
}

void tp_value_text(const tp_value *value, tp_buffer *out)
{
    bool negative = value->kind == TP_VALUE_SIGNED && (int64_t)value->integer < 0;
    switch (value->kind) {
    case TP_VALUE_UNSIGNED:
    case TP_VALUE_SIGNED:
        put_integer(out, negative ? -value->integer : value->integer, negative);
        break;
    case TP_VALUE_REAL:
        put_real(out, value->real, value->type == TP_TYPE_F32);
        break;
    case TP_VALUE_BOOL:
        tp_buffer_text(out, value->integer ? "true" : "false");
        break;
    case TP_VALUE_UTF8:
    case TP_VALUE_UTF16:
        put_text(out, value);
        break;
    case TP_VALUE_GUID:
        tp_guid_text(value->bytes, out);
        break;
    case TP_VALUE_TIME:
        put_time(out, value->integer);
        break;
    case TP_VALUE_DECIMAL:
        put_decimal(out, tp_cursor_over(value->bytes, value->size));
        break;
    }
}

typedef struct json_writer {
    tp_json *json;
    tp_buffer *scratch;
} json_writer;

/* Whether JavaScript reads the value whole without quotes around it. */
static bool is_json_literal(const tp_value *value)
{
    if (value->kind == TP_VALUE_REAL)
        return isfinite(value->real);
    return value->kind == TP_VALUE_BOOL ||
           (value->type >= TP_TYPE_I8 && value->type <= TP_TYPE_U32);
}

static void json_value(void *self, const char *name, const tp_value *value)
{
    json_writer *writer = self;
    tp_buffer_clear(writer->scratch);
    tp_value_text(value, writer->scratch);
    const char *text = tp_buffer_cstring(writer->scratch);
    if (writer->scratch->failed)
        tp_out_of_memory();
    if (is_json_literal(value))
        tp_json_raw(writer->json, name, text);
    else
        tp_json_string_sized(writer->json, name, text, writer->scratch->size);
}

static void json_begin(void *self, const char *name, bool is_array)
{
    (is_array ? tp_json_begin_array : tp_json_begin_object)(((json_writer *)self)->json, name);
}

static void json_end(void *self, bool is_array)
{
    (is_array ? tp_json_end_array : tp_json_end_object)(((json_writer *)self)->json);
}

tp_payload_outcome tp_payload_json(const tp_event *event, tp_json *json, const char *key,
                                   tp_buffer *scratch)
{
    json_writer writer = {json, scratch};
    tp_json_begin_object(json, key);
    tp_payload_outcome outcome =
        tp_payload_visit(event, &(tp_payload_visitor){&writer, json_value, json_begin, json_end});
    tp_json_end_object(json);
    return outcome;
}
