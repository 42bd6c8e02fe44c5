/* Whole files and paths, with errors that name the file and the remedy. */
#pragma once

#include "common/buffer.h"
#include "tool/base/error.h"

#include <stdio.h>

/* Appends the contents of `path`, refusing more than `limit_bytes`. Works on pipes and /proc. */
bool tp_file_read(const char *path, size_t limit_bytes, tp_buffer *out, tp_error *error);

typedef struct tp_mapped_file {
    const uint8_t *bytes;
    size_t size;
} tp_mapped_file;

/* Maps a regular file for reading. Anything else is refused without waiting on it. */
bool tp_file_map(const char *path, tp_mapped_file *file, tp_error *error);
void tp_file_unmap(tp_mapped_file *file);

/* Whether two paths name one regular file. */
bool tp_file_is_same(const char *a, const char *b);

/* Opens `path` for writing; "-" is standard output. Refuses the file that `input` (or NULL) names.
 */
FILE *tp_file_create(const char *path, const char *input, tp_error *error);
/* Closes what tp_file_create opened, and reports any write that failed. */
bool tp_file_close(FILE *file, const char *path, tp_error *error);

/* A result that replaces `path` only once it is whole, so that a failure spoils no earlier file.
 * Standard output, devices and pipes are written directly. */
typedef struct tp_output_file {
    FILE *stream;
    const char *path;
    char *partial; /* the name that it has until then, or NULL */
} tp_output_file;

/* As tp_file_create. End it with one of the two below. */
bool tp_output_open(tp_output_file *output, const char *path, const char *input, tp_error *error);
bool tp_output_commit(tp_output_file *output, tp_error *error);
void tp_output_discard(tp_output_file *output);

/* Sets "PATH: cannot ACTION: cause. Remedy." from an errno value, and returns false. */
bool tp_file_fail(tp_error *error, const char *path, const char *action, int cause);

/* The part after the last slash or backslash, as traces hold the paths of any system. */
const char *tp_path_base(const char *path);
/* `path` with `ending` (such as ".html") for its extension and any compression suffix. Free it. */
char *tp_path_with_ending(const char *path, const char *ending);
