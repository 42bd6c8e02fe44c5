/* The .gcdump reader, and the analyses and the writer on whatever it accepts. */
#include "heap_check.h"
#include "tool/read/gcdump.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tp_error error;
    (void)tp_gcdump_recognize(tp_cursor_over(data, size));
    check_and_free_heap(tp_gcdump_read(tp_cursor_over(data, size), "input", &error));
    return 0;
}
