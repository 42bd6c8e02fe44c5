/* The fields of a protobuf message, appended to a buffer. */
#pragma once

#include "common/buffer.h"

void tp_protobuf_number(tp_buffer *out, uint32_t field, uint64_t value);
void tp_protobuf_bytes(tp_buffer *out, uint32_t field, const void *bytes, size_t size);
/* A string field, which readers refuse unless it is UTF-8. What is not becomes U+FFFD. */
void tp_protobuf_text(tp_buffer *out, uint32_t field, const char *text, size_t size);
/* Moves `inner` into a field of `out`. */
void tp_protobuf_nest(tp_buffer *out, uint32_t field, tp_buffer *inner);
