#include "tool/write/zip.h"

#include <zip.h>

enum {
    FIRST_YEAR = 1980 /* a fixed date, so that the same contents give the same file */
};

static voidpf lend_stream(voidpf stream, const void *name, int mode)
{
    (void)name;
    (void)mode;
    return stream;
}

static int keep_open(voidpf self, voidpf stream)
{
    (void)self;
    (void)stream;
    return 0;
}

bool tp_zip_write(FILE *out, const char *member, tp_cursor contents)
{
    zlib_filefunc64_def io;
    fill_fopen64_filefunc(&io);
    io.opaque = out;
    io.zopen64_file = lend_stream;
    io.zclose_file = keep_open;
    zipFile zip = ftell(out) == 0 ? zipOpen2_64("", APPEND_STATUS_CREATE, NULL, &io) : NULL;
    if (!zip)
        return false;
    zip_fileinfo info = {.tmz_date = {.tm_mday = 1, .tm_year = FIRST_YEAR}};
    bool written =
        zipOpenNewFileInZip(zip, member, &info, NULL, 0, NULL, 0, NULL, Z_DEFLATED,
                            Z_DEFAULT_COMPRESSION) == ZIP_OK &&
        zipWriteInFileInZip(zip, contents.at, (unsigned)tp_cursor_left(&contents)) == ZIP_OK;
    return zipClose(zip, NULL) == ZIP_OK && written;
}
