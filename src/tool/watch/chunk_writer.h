/* Cuts the streams of one process into chunks, by the time of each event. A chunk stays open for a
 * while after its end, for the events that are still on their way. */
#pragma once

#include "tool/model/event.h"
#include "tool/watch/chunk_store.h"

typedef struct tp_chunk_writer_options {
    tp_chunk_store *store;
    uint64_t process; /* the watcher's number for it */
    uint32_t pid;
    const char *label; /* for file names; copied */
    int64_t length_ns;
    uint64_t max_bytes; /* a chunk that grows past this ends early */
    void *self;
    /* Has the OS sampler, if there is one, deliver the names that it still owes. */
    void (*request_names)(void *self);
} tp_chunk_writer_options;

typedef struct tp_chunk_losses {
    uint64_t dropped_events;   /* by the target, whose buffer was full */
    uint64_t dropped_samples;  /* by the kernel */
    uint64_t unwritten_events; /* by us, for a disk that failed */
} tp_chunk_losses;

typedef struct tp_chunk_writer tp_chunk_writer;

/* The first chunk starts now. Losses are added to `*losses`. */
tp_chunk_writer *tp_chunk_writer_new(const tp_chunk_writer_options *options,
                                     tp_chunk_losses *losses);

/* A sink for one more stream, valid until its `end`. The stream delivers its header first. */
tp_sink tp_chunk_writer_add_source(tp_chunk_writer *writer, bool is_sampler);

/* Writes out what has come, and closes the chunks that are over. Call it every 50 ms or so. While
 * `awaits_names`, as during the first rundown, none is closed. */
void tp_chunk_writer_advance(tp_chunk_writer *writer, bool awaits_names);

/* Closes every chunk, the last as cut short unless `complete`, and frees the writer. */
void tp_chunk_writer_close(tp_chunk_writer *writer, bool complete);
