/* The library's own copy of an event's definition. Records refer to it by index, so it outlives
 * its provider until no session is left that might hold one. These functions need the lock. */
#pragma once

#include <tracepipe/events.h>

#include "common/field.h"

/* Flags for the library's own events, beside the public ones. */
enum {
    /* The trace gets neither its name nor its fields, as with the events of .NET that it mimics. */
    TP_EVENT_BARE = 1 << 16,
    /* Also goes to every session that wants code named, whatever its providers. */
    TP_EVENT_NAMES_CODE = 1 << 17,
    /* Goes to every session that samples, whatever its providers, and with any stack it is given.
     */
    TP_EVENT_OF_SAMPLER = 1 << 18
};

typedef struct tp_schema_field {
    uint8_t type; /* TP_FIELD_..., of the elements if it is an array */
    bool is_array;
    uint8_t bytes; /* in the trace, if that is fixed */
    uint8_t end;   /* of an object: the index of its TP_FIELD_END */
} tp_schema_field;

typedef struct tp_event_schema {
    uint32_t index; /* from 1 */
    uint32_t flags;
    uint16_t arg_count;
    uint16_t field_count; /* without the closing TP_FIELD_END */
    /* For an event of plain numbers, whose arguments are copied as they are: the payload's size. */
    uint16_t scalar_bytes;
    bool is_scalar;
    bool has_strings;
    bool retired;
    uint8_t level;
    uint8_t version;
    uint8_t opcode;
    uint32_t id;
    uint32_t definition_bytes; /* from `fields` on, which the names follow */
    uint64_t keywords;
    tp_event_type *handle;
    struct tp_event_schema *next; /* of the same provider */
    const char *provider;
    const char *name;
    char *field_names; /* one after another, each with its terminator */
    tp_schema_field fields[];
} tp_event_schema;

bool tp_name_is_valid(const char *name);

int tp_schema_new(tp_event_schema **schema, const char *provider, const tp_event_options *options);
/* The schema of a record. */
const tp_event_schema *tp_schema_at(uint32_t index);
/* Whether the two have the same provider, name and fields. */
bool tp_schema_reads_as(const tp_event_schema *schema, const tp_event_schema *other);
/* Frees the retired ones. Only while no session exists. */
void tp_schemas_collect(void);

/* The fields as the encoder takes them; the caller frees them. NULL without memory. */
tp_wire_field *tp_schema_wire_fields(const tp_event_schema *schema, size_t *count);
