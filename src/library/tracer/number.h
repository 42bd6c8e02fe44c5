/* Numbers as text, in any locale and without printf, which would double the size of a Wasm build.
 */
#pragma once

#include "common/buffer.h"

void tp_number_put_integer(tp_buffer *out, uint64_t value, unsigned base);
/* A finite value, to 15 significant digits. */
void tp_number_put_real(tp_buffer *out, double value);
/* Digits in `base`, after "0x" if that is 16. False for anything else, or above 32 bits. */
bool tp_number_parse_integer(const char *text, unsigned base, uint32_t *value);
/* Decimal digits with an optional fraction; 0 for anything else. "e-3" may follow, which is how the
 * tool writes a fraction so that every .NET culture reads it alike. */
double tp_number_parse_real(const char *text);
