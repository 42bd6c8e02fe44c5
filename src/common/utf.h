/* Conversion between UTF-8 and UTF-16. Ill-formed input becomes U+FFFD. */
#pragma once

#include "common/buffer.h"

enum {
    TP_REPLACEMENT_CHARACTER = 0xFFFD
};

/* Decodes the character at a cursor that is not empty. */
uint32_t tp_utf8_next(tp_cursor *text);
void tp_utf8_put(tp_buffer *out, uint32_t character);

/* These two append no terminator. */
void tp_utf16_to_utf8(tp_buffer *out, tp_utf16 text);
void tp_utf8_to_utf16(tp_buffer *out, const char *text, size_t size);

/* Appends `text` as NUL-terminated UTF-16, the form of strings in events. NULL counts as "". */
void tp_buffer_utf16z(tp_buffer *out, const char *text);
/* Replaces the contents of `scratch` with `text` and returns them as a C string. */
const char *tp_utf16_cstring(tp_buffer *scratch, tp_utf16 text);
