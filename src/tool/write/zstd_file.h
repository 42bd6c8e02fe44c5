/* Compression of a file of any size. */
#pragma once

#include <stdbool.h>

/* Creates `to`, for its owner alone, and returns once it would survive a power cut. A file that is
 * zstd already is copied. After a failure `to` may exist. Any thread may call it. */
bool tp_zstd_compress_file(const char *from, const char *to);
