#include "tool/read/heap_file.h"

#include "tool/host/file.h"
#include "tool/read/gcdump.h"
#include "tool/read/heap_events.h"
#include "tool/read/reader.h"

bool tp_heap_file_is_gcdump(const char *path)
{
    /* Opening a pipe only to look at it would cost its writer the connection. */
    tp_mapped_file file;
    tp_error ignored;
    if (!tp_file_is_regular(path) || !tp_file_map(path, &file, &ignored))
        return false;
    bool recognized = tp_gcdump_recognize(tp_cursor_over(file.bytes, file.size));
    tp_file_unmap(&file);
    return recognized;
}

static tp_heap_graph *load_gcdump(const char *path, tp_error *error)
{
    tp_mapped_file file;
    if (!tp_file_map(path, &file, error))
        return NULL;
    tp_heap_graph *graph = tp_gcdump_read(tp_cursor_over(file.bytes, file.size), path, error);
    tp_file_unmap(&file);
    return graph;
}

/* A trace, or a .gcdump that is compressed or comes through a pipe. */
static tp_heap_graph *load_stream(const char *path, tp_error *error)
{
    tp_heap_events *events = tp_heap_events_new();
    tp_sink sink = tp_heap_events_sink(events);
    tp_buffer gcdump = {0};
    tp_reader *reader = tp_reader_new(
        &(tp_reader_options){.name = path, .sinks = &sink, .sink_count = 1, .gcdump = &gcdump});
    tp_heap_graph *graph = NULL;
    bool ok = tp_reader_read_file(reader, path, error);
    if (ok && gcdump.size > 0) {
        graph = tp_gcdump_read(tp_cursor_over(gcdump.bytes, gcdump.size), path, error);
    } else if (ok) {
        graph = tp_heap_events_graph(events);
        if (!graph)
            tp_error_set(error, TP_EXIT_FAILED,
                         "%s: this trace holds no heap snapshot. Take one with `tracepipe heap "
                         "collect`.",
                         path);
    }
    tp_buffer_free(&gcdump);
    tp_reader_free(reader);
    tp_heap_events_free(events);
    return graph;
}

tp_heap_graph *tp_heap_file_load(const char *path, tp_error *error)
{
    return tp_heap_file_is_gcdump(path) ? load_gcdump(path, error) : load_stream(path, error);
}
