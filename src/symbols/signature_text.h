/* Spells ECMA-335 signatures as the runtime's method events do. */
#pragma once

#include "symbols/metadata.h"

typedef enum tp_element_type {
    TP_ELEMENT_POINTER = 0x0F,
    TP_ELEMENT_BY_REFERENCE = 0x10,
    TP_ELEMENT_VALUE_TYPE = 0x11,
    TP_ELEMENT_CLASS = 0x12,
    TP_ELEMENT_TYPE_VARIABLE = 0x13,
    TP_ELEMENT_ARRAY = 0x14,
    TP_ELEMENT_GENERIC_INSTANCE = 0x15,
    TP_ELEMENT_FUNCTION_POINTER = 0x1B,
    TP_ELEMENT_VECTOR = 0x1D,
    TP_ELEMENT_METHOD_VARIABLE = 0x1E,
    TP_ELEMENT_REQUIRED_MODIFIER = 0x1F,
    TP_ELEMENT_OPTIONAL_MODIFIER = 0x20,
} tp_element_type;

enum {
    TP_SIGNATURE_MAX_NESTING = 64
};

/* "System.Int32" and so on; NULL for an element that is no whole type by itself. */
const char *tp_element_type_name(uint8_t element);

/* Reads a TypeDefOrRefOrSpec as a token. */
uint32_t tp_signature_type_token(tp_cursor *signature);
/* Reads the shape that follows an array's element type, and appends it as "[,]". */
void tp_signature_array_shape(tp_cursor *signature, tp_buffer *out);

/* Appends a method's signature: "instance void  (int32,class System.String)". */
void tp_signature_method_text(const tp_metadata *metadata, tp_cursor *signature, tp_buffer *out);
