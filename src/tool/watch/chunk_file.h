/* One chunk while it is recorded: its events, and then the names of what they mention. If the disk
 * fails, the file ends there, and the rest of the chunk's time goes to a new one when it can. Times
 * are on the monotonic clock. */
#pragma once

#include "tool/watch/chunk_writer.h"
#include "tool/watch/name_cache.h"
#include "tool/write/nettrace.h"

/* What the chunks of one process share. */
typedef struct tp_chunk_context {
    tp_chunk_store *store;
    uint64_t process;
    uint32_t pid;
    char *label;
    int64_t unix_offset_ns; /* the date minus the monotonic clock */
    tp_name_cache *names;
    tp_chunk_losses *losses;
    uint64_t untold_losses; /* events that reached no file, and that no file shows as lost yet */
    bool is_failing;
} tp_chunk_context;

typedef struct tp_chunk_stream {
    bool is_live;
    tp_sink sink; /* of the rewriter, while there is one */
} tp_chunk_stream;

typedef struct tp_chunk_file {
    int64_t start_ns;
    int64_t end_ns; /* may be moved, but not before an event that it has */
    int64_t heard_ns;

    tp_chunk_context *context;
    tp_stored_chunk *stored; /* NULL while there is no file */
    tp_rewriter *rewriter;   /* likewise */
    tp_trace_header header;
    TP_VEC(tp_chunk_stream) streams; /* by slot */
    tp_sink names;
    tp_mentions mentions;
    size_t preamble_count;
    int64_t newest_ns;
    uint64_t unflushed_events;
} tp_chunk_file;

tp_chunk_file *tp_chunk_file_open(tp_chunk_context *context, int64_t start_ns, int64_t end_ns);
/* Hands it to the store, and frees it. */
void tp_chunk_file_close(tp_chunk_file *chunk, bool complete);

void tp_chunk_file_add_source(tp_chunk_file *chunk, size_t slot);
void tp_chunk_file_end_source(tp_chunk_file *chunk, size_t slot);
void tp_chunk_file_write(tp_chunk_file *chunk, size_t slot, const tp_event *event, bool is_sampler);
void tp_chunk_file_write_loss(tp_chunk_file *chunk, size_t slot, uint64_t thread, uint64_t count);
void tp_chunk_file_watermark(tp_chunk_file *chunk, size_t slot, int64_t time_ns);

/* Leaves a file that could be read, with names unless they are still to come, if we were killed. */
void tp_chunk_file_flush(tp_chunk_file *chunk, bool awaits_names);
uint64_t tp_chunk_file_bytes(const tp_chunk_file *chunk);
