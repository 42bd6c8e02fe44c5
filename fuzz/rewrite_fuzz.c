/* Whatever the reader accepts, the rewriter turns into a whole trace with as many events. */
#include "tool/read/reader.h"
#include "tool/write/nettrace.h"
#include "tool/write/slice.h"

#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check(FILE *file, const tp_rewriter_totals *totals)
{
    uint8_t *bytes = tp_alloc(totals->bytes, 1);
    if (pread(fileno(file), bytes, totals->bytes, 0) != (ssize_t)totals->bytes)
        abort();
    tp_reader *reader = tp_reader_new(&(tp_reader_options){.name = "output"});
    tp_error error;
    (void)tp_reader_push(reader, bytes, totals->bytes);
    if (!tp_reader_finish(reader, &error) || !tp_reader_trace(reader)->complete ||
        tp_reader_trace(reader)->events != totals->events)
        abort();
    tp_reader_free(reader);
    free(bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    FILE *file = tmpfile();
    if (!file)
        abort();
    tp_error error;
    tp_rewriter_options options = {.path = "output", .stream = file, .version = size % 2 ? 4 : 6};
    tp_rewriter *rewriter = tp_rewriter_open(&options, &error);
    tp_slice slice = {.out = tp_rewriter_add_source(rewriter), .filter = tp_filter_all()};
    tp_sink sink = tp_slice_sink(&slice);
    tp_reader *reader = tp_reader_new(&(tp_reader_options){"input", &sink, .sink_count = 1});
    (void)tp_reader_push(reader, data, size);
    bool read = tp_reader_finish(reader, &error);

    tp_rewriter_totals totals;
    if (tp_rewriter_close(rewriter, true, &totals, &error) && read)
        check(file, &totals);
    tp_reader_free(reader);
    tp_slice_free(&slice);
    fclose(file);
    return 0;
}
