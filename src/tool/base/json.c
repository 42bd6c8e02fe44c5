#include "tool/base/json.h"

#include "common/utf.h"
#include "tool/base/units.h"

#include <math.h>

enum {
    NUMBER_BYTES = 32,
    ASCII_DELETE = 0x7F,
    LAST_CONTROL = 0x9F
};

static void put_quoted(FILE *out, const char *text, size_t size)
{
    putc_unlocked('"', out);
    for (tp_cursor rest = tp_cursor_over(text, size); tp_cursor_left(&rest) > 0;) {
        const uint8_t *start = rest.at;
        uint32_t character = tp_utf8_next(&rest);
        if (character == '"' || character == '\\') {
            putc_unlocked('\\', out);
            putc_unlocked((int)character, out);
        } else if (character >= ' ' && character < ASCII_DELETE && character != '<') {
            putc_unlocked((int)character, out);
        } else if (character <= LAST_CONTROL || character == TP_REPLACEMENT_CHARACTER) {
            fprintf(out, "\\u%04x", character);
        } else {
            fwrite_unlocked(start, 1, (size_t)(rest.at - start), out);
        }
    }
    putc_unlocked('"', out);
}

static void begin_value(tp_json *json, const char *key)
{
    if (json->needs_comma)
        putc_unlocked(',', json->out);
    if (key) {
        put_quoted(json->out, key, strlen(key));
        putc_unlocked(':', json->out);
    }
}

static void end_value(tp_json *json)
{
    json->needs_comma = json->depth > 0;
    if (json->depth == 0)
        putc_unlocked('\n', json->out);
}

static void begin_container(tp_json *json, const char *key, char bracket)
{
    begin_value(json, key);
    putc_unlocked(bracket, json->out);
    json->depth++;
    json->needs_comma = false;
}

static void end_container(tp_json *json, char bracket)
{
    putc_unlocked(bracket, json->out);
    json->depth--;
    end_value(json);
}

void tp_json_begin_object(tp_json *json, const char *key)
{
    begin_container(json, key, '{');
}

void tp_json_end_object(tp_json *json)
{
    end_container(json, '}');
}

void tp_json_begin_array(tp_json *json, const char *key)
{
    begin_container(json, key, '[');
}

void tp_json_end_array(tp_json *json)
{
    end_container(json, ']');
}

void tp_json_raw(tp_json *json, const char *key, const char *value)
{
    begin_value(json, key);
    for (; *value; value++)
        putc_unlocked(*value, json->out);
    end_value(json);
}

void tp_json_string_sized(tp_json *json, const char *key, const char *text, size_t size)
{
    begin_value(json, key);
    put_quoted(json->out, text, size);
    end_value(json);
}

void tp_json_string(tp_json *json, const char *key, const char *text)
{
    if (text)
        tp_json_string_sized(json, key, text, strlen(text));
    else
        tp_json_raw(json, key, "null");
}

/* Not printf: exports write tens of millions of these. */
static void put_integer(tp_json *json, const char *key, uint64_t magnitude, bool negative)
{
    char text[NUMBER_BYTES];
    char *start = text + sizeof text;
    *--start = '\0';
    do
        *--start = (char)('0' + magnitude % 10);
    while ((magnitude /= 10) > 0);
    if (negative)
        *--start = '-';
    tp_json_raw(json, key, start);
}

void tp_json_int(tp_json *json, const char *key, int64_t value)
{
    put_integer(json, key, value < 0 ? -(uint64_t)value : (uint64_t)value, value < 0);
}

void tp_json_uint(tp_json *json, const char *key, uint64_t value)
{
    put_integer(json, key, value, false);
}

void tp_json_number(tp_json *json, const char *key, double value)
{
    tp_json_raw(json, key, isfinite(value) ? tp_show_exactly(value).text : "null");
}

void tp_json_bool(tp_json *json, const char *key, bool value)
{
    tp_json_raw(json, key, value ? "true" : "false");
}
