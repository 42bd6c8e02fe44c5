/* Turns the bytes of a trace, in any version and any compression, into calls on sinks. */
#pragma once

#include "common/buffer.h"
#include "tool/base/error.h"
#include "tool/model/event.h"

enum {
    TP_MAX_SINKS = 32
};

typedef struct tp_reader tp_reader;

/* Changes what the sinks get. Its results must last until its next call. */
typedef struct tp_event_editor {
    void *self;
    void (*event)(void *self, tp_event *event);
    const char *(*thread_name)(void *self, const char *name);
} tp_event_editor;

typedef struct tp_reader_options {
    const char *name;     /* of the input, for messages */
    const tp_sink *sinks; /* copied; each event reaches them in this order */
    size_t sink_count;
    bool time_order;        /* deliver events sorted by time, at the cost of holding some back */
    int64_t offset_ns;      /* added to every time; the header then describes that earlier time 0 */
    tp_event_editor editor; /* or zeroed */
    uint32_t instance;      /* for the header */
    /* If given, an input that proves to be a .gcdump is no error: its plain bytes are put here. */
    tp_buffer *gcdump;
} tp_reader_options;

tp_reader *tp_reader_new(const tp_reader_options *options);
void tp_reader_free(tp_reader *reader);

/* Takes the next bytes, split anywhere. Returns false once more would be of no use. */
bool tp_reader_push(tp_reader *reader, const void *bytes, size_t size);

/* Delivers the events held back for sorting: for a live stream that has fallen quiet. */
void tp_reader_flush(tp_reader *reader);

/* Makes tp_reader_read_file stop early, as a success; for a sink that has seen enough. */
void tp_reader_stop(tp_reader *reader);

/* For a sink that prints to the terminal, where a progress line would get in its way. */
void tp_reader_hide_progress(tp_reader *reader);

/* Ends the input and calls the sinks' `end`. A cut or damaged trace that yielded something is a
 * success, with `complete` false; an input that yielded nothing is an error. */
bool tp_reader_finish(tp_reader *reader, tp_error *error);

/* Pushes all of a file, pipe or socket ("-" is standard input), showing progress on a terminal,
 * and finishes. */
bool tp_reader_read_file(tp_reader *reader, const char *path, tp_error *error);

/* Reads no more of a file than its header. Zeroes `header` if there is none to read. */
void tp_reader_peek_header(const char *path, tp_trace_header *header);

/* Valid until the reader is freed. */
const tp_trace *tp_reader_trace(const tp_reader *reader);

typedef struct tp_reader_details {
    const char *compression; /* "gzip", "zstd", "zip" or NULL */
    uint64_t missing_stacks; /* events that refer to a stack which the trace lacks */
} tp_reader_details;

tp_reader_details tp_reader_details_of(const tp_reader *reader);
