/* Whatever is made of a file from DevTools must be a whole trace. */
#include "tool/read/devtools_file.h"
#include "tool/read/reader.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tp_buffer nettrace = {0};
    const char *fault = tp_devtools_convert(tp_cursor_over(data, size), &nettrace);
    if (!fault || nettrace.size > 0) {
        tp_reader *reader = tp_reader_new(&(tp_reader_options){0});
        tp_error error;
        (void)tp_reader_push(reader, nettrace.bytes, nettrace.size);
        if (!tp_reader_finish(reader, &error) || !tp_reader_trace(reader)->complete)
            abort();
        tp_reader_free(reader);
    }
    tp_buffer_free(&nettrace);
    return 0;
}
