/* A FILE whose output can be read back. */
#pragma once

#include <stdio.h>

typedef struct tp_memory_stream {
    FILE *file;
    char *text;
    size_t size;
} tp_memory_stream;

/* `stream` must not move while it is open. */
void tp_memory_stream_open(tp_memory_stream *stream);
/* What was written since the last call. It has no terminator, and lasts until the next write. */
char *tp_memory_stream_take(tp_memory_stream *stream, size_t *size);
void tp_memory_stream_close(tp_memory_stream *stream);
