/* Compression of something that is whole in memory. */
#pragma once

#include "common/buffer.h"

/* Appends `bytes` to `out` as one gzip member. */
void tp_gzip(tp_buffer *out, const void *bytes, size_t size);
