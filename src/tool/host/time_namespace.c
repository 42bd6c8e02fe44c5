#include "tool/host/time_namespace.h"

#include "tool/base/memory.h"
#include "tool/base/units.h"
#include "tool/host/file.h"

int64_t tp_time_namespace_offset_ns(uint32_t pid)
{
    const size_t max_bytes = 256;
    char *path = tp_format("/proc/%u/timens_offsets", pid);
    tp_buffer text = {0};
    tp_error ignored;
    (void)tp_file_read(path, max_bytes, &text, &ignored);
    /* The first line is "monotonic SECONDS NANOSECONDS". */
    const char *numbers = strchr(tp_buffer_cstring(&text), ' ');
    int64_t offset_ns = 0;
    if (numbers) {
        char *rest;
        offset_ns = strtoll(numbers, &rest, 10) * TP_NS_PER_S;
        offset_ns += strtoll(rest, NULL, 10);
    }
    tp_buffer_free(&text);
    free(path);
    return offset_ns;
}
