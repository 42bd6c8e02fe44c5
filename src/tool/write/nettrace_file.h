/* A NetTrace file that other programs can read while it grows, or after the disk has filled. */
#pragma once

#include "tool/host/file.h"

typedef struct tp_nettrace_file {
    char *path;
    FILE *stream;
    bool borrowed;
    bool rewinds; /* a regular file, in which a provisional ending can be overwritten */
    uint32_t version;
    uint64_t bytes;
    int failure; /* the errno of the first write that failed */
} tp_nettrace_file;

/* Creates `path`, unless an open stream is given for it. */
bool tp_nettrace_file_create(tp_nettrace_file *file, const char *path, FILE *given,
                             tp_error *error);

/* Writes whole blocks, and empties `blocks`. */
void tp_nettrace_file_append(tp_nettrace_file *file, tp_buffer *blocks);

bool tp_nettrace_file_check(const tp_nettrace_file *file, tp_error *error);

/* `last` ends with the terminator, or is empty if nothing was ever written. */
bool tp_nettrace_file_close(tp_nettrace_file *file, tp_buffer *last, bool complete,
                            tp_error *error);
