#include "tool/write/zstd_file.h"

#include "tool/host/disk.h"
#include "tool/host/file.h"

#include <zstd.h>

enum {
    COMPRESSION_LEVEL = 3,
    BLOCK_BYTES = 32 << 10,
};

static bool compress_to(FILE *out, tp_cursor bytes)
{
    ZSTD_CCtx *context = ZSTD_createCCtx();
    if (!context)
        return false;
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    ZSTD_inBuffer input = {bytes.at, tp_cursor_left(&bytes), 0};
    uint8_t block[BLOCK_BYTES];
    size_t left;
    bool ok;
    do {
        ZSTD_outBuffer output = {block, sizeof block, 0};
        left = ZSTD_compressStream2(context, &output, &input, ZSTD_e_end);
        ok = !ZSTD_isError(left) && fwrite(block, 1, output.pos, out) == output.pos;
    } while (ok && left > 0);
    ZSTD_freeCCtx(context);
    return ok;
}

bool tp_zstd_compress_file(const char *from, const char *to)
{
    tp_mapped_file input;
    tp_error ignored;
    if (!tp_file_map(from, &input, &ignored))
        return false;
    tp_cursor bytes = tp_cursor_over(input.bytes, input.size);
    tp_cursor magic = bytes;
    FILE *out = tp_file_open(to, TP_FILE_CREATE_PRIVATE);
    bool ok = out && (tp_cursor_u32(&magic) == ZSTD_MAGICNUMBER
                          ? fwrite(input.bytes, 1, input.size, out) == input.size
                          : compress_to(out, bytes));
    ok = ok && tp_file_sync(out) == 0;
    if (out)
        ok = fclose(out) == 0 && ok;
    tp_file_unmap(&input);
    return ok;
}
