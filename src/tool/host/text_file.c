#include "tool/host/text_file.h"

#include "tool/base/text.h"
#include "tool/host/file.h"

bool tp_file_read_text(const char *path, size_t limit_bytes, tp_buffer *out, tp_error *error)
{
    tp_buffer bytes = {0};
    bool ok = tp_file_read(path, limit_bytes, &bytes, error);
    if (ok)
        tp_text_decode(out, tp_buffer_cursor(&bytes));
    tp_buffer_free(&bytes);
    if (ok && strlen(tp_buffer_cstring(out)) < out->size)
        return tp_fail(error, TP_EXIT_FAILED,
                       "%s is not text, or is UTF-16 without a byte order mark. Save it as UTF-8.",
                       path);
    return ok;
}
