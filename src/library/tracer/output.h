/* Where a session's bytes go. Nothing here waits for a reader. These functions need the lock. */
#pragma once

#include <tracepipe/session.h>

#include "common/buffer.h"

typedef enum tp_output_kind {
    TP_OUTPUT_KIND_MEMORY, /* the bytes stay pending */
    TP_OUTPUT_KIND_CHANNEL,
    TP_OUTPUT_KIND_CALLBACK,
    TP_OUTPUT_KIND_CLOSED
} tp_output_kind;

typedef struct tp_output {
    tp_output_kind kind;
    int channel;
    tp_output_callback write;
    void *context;
    tp_buffer pending;
    size_t pending_sent;
    uint64_t sent_bytes;
    uint64_t progress_ns; /* when the reader last took something */
    bool is_renamed;      /* the file has the process id added to its name */
    bool is_flushing;
    int error; /* once set, nothing more is sent */
} tp_output;

typedef enum tp_file_policy {
    TP_FILE_OVERWRITE,
    TP_FILE_KEEP_EXISTING, /* if the file exists, add the process id to the name */
    TP_FILE_LEAVE_NAME     /* the name is .NET's, even if it has not made the file yet */
} tp_file_policy;

/* "{pid}" in `path` becomes the process id. */
int tp_output_create_file(tp_output *output, const char *path, tp_file_policy policy);
/* Takes over a channel, or passes on the error that stands in its place. */
int tp_output_use_channel(tp_output *output, int channel);
/* Leaves the pending bytes alone. */
void tp_output_close(tp_output *output);

/* For the service. Sends what the reader takes, without the lock. True if that was everything. */
bool tp_output_flush(tp_output *output);
/* Whether the reader has left bytes waiting. */
bool tp_output_is_stalled(const tp_output *output);
/* Has the service poll when the reader is ready for more, or gone. */
void tp_output_watch(const tp_output *output);
