#include "tool/write/gzip.h"

#include "tool/base/memory.h"

#define ZLIB_CONST
#include <zlib.h>

enum {
    LEVEL = 4, /* on our columns of numbers, higher levels cost much and save little */
    GZIP_WINDOW_BITS = MAX_WBITS + 16,
    MEMORY_LEVEL = 8,
    STEP_BYTES = 1 << 20,
    OS_UNIX = 3, /* on every system, so that all write the same bytes */
};

void tp_gzip(tp_buffer *out, const void *bytes, size_t size)
{
    z_stream stream = {.next_in = bytes};
    if (deflateInit2(&stream, LEVEL, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        tp_out_of_memory();
    gz_header header = {.os = OS_UNIX};
    deflateSetHeader(&stream, &header);
    for (int status = Z_OK; status != Z_STREAM_END;) {
        if (!tp_buffer_reserve(out, STEP_BYTES))
            tp_out_of_memory();
        size_t left = size - (size_t)(stream.next_in - (const Bytef *)bytes);
        stream.avail_in = left < STEP_BYTES ? (uInt)left : STEP_BYTES;
        stream.next_out = out->bytes + out->size;
        stream.avail_out = STEP_BYTES;
        status = deflate(&stream, stream.avail_in == left ? Z_FINISH : Z_NO_FLUSH);
        out->size += STEP_BYTES - stream.avail_out;
    }
    deflateEnd(&stream);
}
