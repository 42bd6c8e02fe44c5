/* Streams gzip, zstd or zip input to a consumer, in constant memory. Other input passes through. */
#pragma once

#include "common/cursor.h"

/* Takes the next plain bytes; false stops the stream. */
typedef bool tp_byte_consumer(void *self, const uint8_t *bytes, size_t size);

typedef struct tp_decompressor tp_decompressor;

tp_decompressor *tp_decompressor_new(tp_byte_consumer *consume, void *self);
void tp_decompressor_free(tp_decompressor *stream);

/* Before the first push: from a zip, take the first PE file rather than the first trace. */
void tp_decompressor_want_assembly(tp_decompressor *stream);

/* Returns false once more would be of no use. */
bool tp_decompressor_push(tp_decompressor *stream, const uint8_t *bytes, size_t size);
/* Ends the input. Returns what was wrong with it and at which offset, or NULL. */
const char *tp_decompressor_finish(tp_decompressor *stream);

/* "gzip", "zstd", "zip" or NULL, once the first bytes have arrived. */
const char *tp_decompressor_name(const tp_decompressor *stream);
