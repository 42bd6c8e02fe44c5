/* Decodes an event's fields by its schema, when somebody asks. */
#pragma once

#include "common/buffer.h"
#include "tool/base/json.h"
#include "tool/model/event.h"

typedef enum tp_value_kind {
    TP_VALUE_UNSIGNED, /* pointers too */
    TP_VALUE_SIGNED,
    TP_VALUE_REAL,
    TP_VALUE_BOOL,
    TP_VALUE_UTF8, /* strings, characters and arrays of characters */
    TP_VALUE_UTF16,
    TP_VALUE_GUID,
    TP_VALUE_TIME, /* `integer` counts 100 ns from the year 1601 */
    TP_VALUE_DECIMAL,
} tp_value_kind;

/* A field that is no object or array. It borrows from the event. */
typedef struct tp_value {
    tp_value_kind kind;
    tp_wire_type type;
    uint64_t integer; /* sign-extended, if it is signed */
    double real;      /* set for every kind of number */
    const uint8_t *bytes;
    size_t size;
} tp_value;

/* `name` is NULL for an element of an array. Each `begin` gets its `end`, even in a payload that
 * breaks off. The members of an object without a name appear as its parent's. Any may be NULL. */
typedef struct tp_payload_visitor {
    void *self;
    void (*value)(void *self, const char *name, const tp_value *value);
    void (*begin)(void *self, const char *name, bool is_array);
    void (*end)(void *self, bool is_array);
} tp_payload_visitor;

typedef struct tp_payload_outcome {
    bool whole;     /* every field of the schema was there */
    tp_cursor rest; /* the bytes that no field explains */
} tp_payload_outcome;

tp_payload_outcome tp_payload_visit(const tp_event *event, const tp_payload_visitor *visitor);

/* Finds the first value of this name, at any depth of objects but outside arrays. */
bool tp_payload_find(const tp_event *event, const char *name, tp_value *value);
/* These give 0 or "" for a field that is absent. The text replaces the contents of `scratch`. */
uint64_t tp_payload_integer(const tp_event *event, const char *name);
double tp_payload_real(const tp_event *event, const char *name);
const char *tp_payload_text(const tp_event *event, const char *name, tp_buffer *scratch);

/* Appends any value as UTF-8: numbers in decimal, times in ISO 8601. */
void tp_value_text(const tp_value *value, tp_buffer *out);
void tp_guid_text(const uint8_t *guid, tp_buffer *out);
void tp_hex_text(const uint8_t *bytes, size_t size, tp_buffer *out);

/* Writes the fields as an object. 64-bit integers, pointers, NaN and infinities are strings. */
tp_payload_outcome tp_payload_json(const tp_event *event, tp_json *json, const char *key,
                                   tp_buffer *scratch);
