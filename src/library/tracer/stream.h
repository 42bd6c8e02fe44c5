/* A session's NetTrace stream: the encoder, with what it has been told so far. Times are monotonic
 * nanoseconds. A failure is kept in `error` and silences later calls. These need the lock. */
#pragma once

#include "common/map.h"
#include "common/nettrace_writer.h"
#include "library/tracer/schema.h"

typedef struct tp_stream {
    tp_nettrace_writer *encoder;
    int error;
    uint32_t version;
    tp_map metadata_ids;     /* by schema index */
    tp_map id_holders;       /* schema indexes, by a hash of provider and event id */
    tp_map capture_ids;      /* a set */
    tp_map other_threads;    /* a set: those in the table that are no capture thread */
    tp_buffer packed;        /* scratch */
    tp_buffer widened;       /* scratch */
    uint64_t floor_ns;       /* no event to come is earlier; a reader has passed on all before it */
    uint64_t own_capture_id; /* of the events that bypass the thread buffers */
    size_t bytes_since_point;
    bool needs_point; /* a reader is holding events or losses back until a sequence point */
} tp_stream;

/* Writes the header and a description of the process. */
void tp_stream_open(tp_stream *stream, tp_buffer *out, uint32_t format_version, uint64_t start_ns);
void tp_stream_close(tp_stream *stream);
/* Keeps the first error among the encoder's results. */
void tp_stream_check(tp_stream *stream, int result);

/* Describes the event first if it is new. 0 if the format cannot. */
uint32_t tp_stream_metadata_id(tp_stream *stream, const tp_event_schema *schema);
/* A number for a thread buffer's sequence: the id of its first thread, made unique. */
uint64_t tp_stream_new_capture_id(tp_stream *stream, uint64_t thread);
/* Notes that events of `thread` follow, so that it can be forgotten later. */
void tp_stream_note_thread(tp_stream *stream, uint64_t thread);

/* Writes an event whose payload is still packed. False if it is too large, or after a failure. */
bool tp_stream_write_packed(tp_stream *stream, const tp_event_schema *schema,
                            tp_nettrace_event *event);
/* Writes one of the library's own events at once, ahead of every event still in a thread buffer. */
void tp_stream_write(tp_stream *stream, const tp_event_type *event, const tp_arg *args);

void tp_stream_sequence_point(tp_stream *stream, uint64_t time_ns);
void tp_stream_end(tp_stream *stream);
