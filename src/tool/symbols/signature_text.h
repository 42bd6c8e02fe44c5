/* Spells ECMA-335 signatures as the runtime's method events do. */
#pragma once

#include "tool/symbols/signature.h"

/* "System.Int32" and so on; NULL for an element that is no whole type by itself. */
const char *tp_element_type_name(uint8_t element);

/* Reads a TypeDefOrRefOrSpec as a token. */
uint32_t tp_signature_type_token(tp_cursor *signature);
/* Reads the shape that follows an array's element type, and appends it as "[,]". */
void tp_signature_array_shape(tp_cursor *signature, tp_buffer *out);

/* Appends a method's signature: "instance void  (int32,class System.String)". */
void tp_signature_method_text(const tp_metadata *metadata, tp_cursor *signature, tp_buffer *out);
