#include "tool/symbols/inflate.h"

#define ZLIB_CONST
#include <zlib.h>

enum {
    MAX_BYTES = 1 << 30,
    BEST_RATIO = 1032 /* that deflate can reach */
};

bool tp_inflate_exact(tp_cursor packed, uint64_t size, tp_buffer *out)
{
    size_t packed_bytes = tp_cursor_left(&packed);
    tp_buffer_clear(out);
    if (packed_bytes > MAX_BYTES || size > MAX_BYTES || size / BEST_RATIO > packed_bytes ||
        !tp_buffer_reserve(out, (size_t)size + 1))
        return false;

    z_stream stream = {.next_in = packed.at,
                       .avail_in = (uInt)packed_bytes,
                       .next_out = out->bytes,
                       .avail_out = (uInt)size + 1};
    if (inflateInit2(&stream, -MAX_WBITS) != Z_OK)
        return false;
    bool whole = inflate(&stream, Z_FINISH) == Z_STREAM_END && stream.total_out == size;
    inflateEnd(&stream);
    out->size = whole ? (size_t)size : 0;
    return whole;
}
