/* The description of an event's payload, shared by readers and writers. */
#pragma once

#include <stdint.h>

/* Up to TP_TYPE_BOOL8 these are NetTrace's type codes. The rest occur only in our own tables of
 * the runtime's events, and are never written. */
typedef enum tp_wire_type {
    TP_TYPE_OBJECT = 1,
    TP_TYPE_BOOL32 = 3,
    TP_TYPE_UTF16_UNIT = 4,
    TP_TYPE_I8 = 5,
    TP_TYPE_U8 = 6,
    TP_TYPE_I16 = 7,
    TP_TYPE_U16 = 8,
    TP_TYPE_I32 = 9,
    TP_TYPE_U32 = 10,
    TP_TYPE_I64 = 11,
    TP_TYPE_U64 = 12,
    TP_TYPE_F32 = 13,
    TP_TYPE_F64 = 14,
    TP_TYPE_DECIMAL = 15,
    TP_TYPE_DATETIME = 16,
    TP_TYPE_GUID = 17,
    TP_TYPE_UTF16Z = 18,
    TP_TYPE_ARRAY = 19, /* a u16 count, then the elements */
    TP_TYPE_VARINT = 20,
    TP_TYPE_VARUINT = 21,
    TP_TYPE_FIXED_ARRAY = 22,
    TP_TYPE_UTF8_UNIT = 23,
    TP_TYPE_REL_LOC = 24,
    TP_TYPE_DATA_LOC = 25,
    TP_TYPE_BOOL8 = 26,

    TP_TYPE_POINTER = 128, /* of the trace's pointer size */
    TP_TYPE_COUNTED_ARRAY, /* as long as an earlier field of the same object says */
    TP_TYPE_UTF8Z,
    TP_TYPE_UTF8_SIZED,  /* a u16 size in bytes, then the text */
    TP_TYPE_GAP16,       /* the padding of a C struct, which is not shown */
    TP_TYPE_POINTER_GAP, /* likewise: 32 bits where pointers have 64 */
} tp_wire_type;

typedef struct tp_wire_field {
    const char *name;
    tp_wire_type type;
    /* An object's members, or the one element type of any kind of array. */
    const struct tp_wire_field *children;
    uint32_t child_count;
    /* FIXED_ARRAY: its length. COUNTED_ARRAY: the index of the sibling that holds its length. */
    uint32_t length;
} tp_wire_field;
