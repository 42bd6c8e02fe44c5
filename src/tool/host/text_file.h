/* Text files as people save them. */
#pragma once

#include "common/buffer.h"
#include "tool/base/error.h"

/* Appends the text of `path` as UTF-8. A byte order mark may declare UTF-8 or UTF-16. A file with
 * NUL characters is refused, as is one of more than `limit_bytes`. */
bool tp_file_read_text(const char *path, size_t limit_bytes, tp_buffer *out, tp_error *error);
