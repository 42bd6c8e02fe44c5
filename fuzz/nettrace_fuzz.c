/* Reads the input whole and again in pieces, which must find the same, and lists every event. */
#include "tool/read/reader.h"
#include "tool/write/event_list.h"

#include <stdlib.h>

enum {
    MAX_PIECE_BYTES = 97
};

static void list_event(void *self, const tp_event *event)
{
    tp_event_list_write(self, event);
}

static tp_trace read_in_pieces(const uint8_t *data, size_t size, size_t piece,
                               const tp_reader_options *options)
{
    tp_reader *reader = tp_reader_new(options);
    size_t at = 0;
    while (at < size && tp_reader_push(reader, data + at, TP_MIN(piece, size - at)))
        at += piece;
    tp_error error;
    tp_reader_finish(reader, &error);
    /* How far a decompressor gets before a fault depends on the pieces. */
    tp_trace trace =
        tp_reader_details_of(reader).compression ? (tp_trace){0} : *tp_reader_trace(reader);
    tp_reader_free(reader);
    return trace;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static FILE *nowhere;
    if (!nowhere)
        nowhere = fopen("/dev/null", "we");
    tp_code_map *code = tp_code_map_new();
    tp_event_list *list = tp_event_list_new(nowhere, (tp_event_format)(size % 3), true);
    tp_event_list_name_by(list, code);
    tp_sink sink = {.self = list, .event = list_event};
    tp_reader_options listing = {.sinks = &sink, .sink_count = 1, .time_order = size % 2};

    tp_trace whole = read_in_pieces(data, size, size, &listing);
    tp_trace split =
        read_in_pieces(data, size, 1 + size % MAX_PIECE_BYTES, &(tp_reader_options){0});
    if (whole.events != split.events || whole.lost != split.lost ||
        whole.complete != split.complete)
        abort();
    tp_event_list_free(list);
    tp_code_map_free(code);
    return 0;
}
