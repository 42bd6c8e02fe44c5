/* Files, with errors that name the file and the remedy. Functions that return an int give 0 or an
 * errno value. */
#pragma once

#include "common/buffer.h"
#include "tool/base/error.h"
#include "tool/host/path.h"

#include <stdio.h>

typedef enum tp_file_kind {
    TP_FILE_ABSENT, /* or out of our reach */
    TP_FILE_REGULAR,
    TP_FILE_FOLDER,
    TP_FILE_STREAM, /* a pipe, a socket or a device */
} tp_file_kind;

typedef struct tp_file_info {
    tp_file_kind kind;
    uint64_t size;
    int64_t modified_unix_ns;
    uint64_t device; /* with `inode`, the same for all paths of one file */
    uint64_t inode;
} tp_file_info;

/* These follow symbolic links. */
tp_file_info tp_file_stat(const char *path);
tp_file_info tp_file_stat_open(FILE *file);
bool tp_file_exists(const char *path);
bool tp_file_is_regular(const char *path);
bool tp_file_is_folder(const char *path);
/* Whether it is a regular file that some system could run. */
bool tp_file_is_program(const char *path);
bool tp_file_is_link(const char *path);

int tp_file_remove(const char *path);
/* Replaces `to`, if it exists. */
int tp_file_rename(const char *from, const char *to);
/* Gives a file a second name, or where the file system cannot, makes a copy. */
int tp_file_link_or_copy(const char *from, const char *to);

typedef enum tp_file_mode {
    TP_FILE_READ,
    TP_FILE_APPEND,         /* creates it if it is absent */
    TP_FILE_REPLACE,        /* creates it or empties it */
    TP_FILE_CREATE,         /* fails with EEXIST if it exists */
    TP_FILE_CREATE_PRIVATE, /* the same, and other users cannot read it */
} tp_file_mode;

/* In place of fopen: binary, and not inherited by children. NULL, with errno set, on failure. */
FILE *tp_file_open(const char *path, tp_file_mode mode);
/* Opens a file, a pipe, a listening socket or "-" for tp_file_read_some. Close it with fclose. */
FILE *tp_file_open_input(const char *path);

/* These three bypass the stream's buffer. */
/* Waits for some bytes. Returns their count, 0 at the end, or a negative errno value. */
int64_t tp_file_read_some(FILE *file, void *bytes, size_t size);
/* Writes everything at `offset`, or with -1 at the current position. */
int tp_file_write_at(FILE *file, const void *bytes, size_t size, int64_t offset);
int tp_file_truncate(FILE *file, uint64_t size);
/* Whether it is a regular file whose writes go where it was positioned, unlike after `>>`. */
bool tp_file_can_overwrite(FILE *file);

/* Appends the contents of `path`, refusing more than `limit_bytes`. Works on pipes and /proc. */
bool tp_file_read(const char *path, size_t limit_bytes, tp_buffer *out, tp_error *error);

typedef struct tp_mapped_file {
    const uint8_t *bytes;
    size_t size;
} tp_mapped_file;

/* Maps a regular file for reading. Anything else is refused without waiting on it. */
bool tp_file_map(const char *path, tp_mapped_file *file, tp_error *error);
/* The same, and the bytes may be changed; the file stays as it is. */
bool tp_file_map_copy(const char *path, tp_mapped_file *file, tp_error *error);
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
    char *partial;   /* the name that it has until then, or NULL */
    bool is_unnamed; /* it gets even that name only at the end */
} tp_output_file;

/* Warns if the name of an output promises compression. */
void tp_output_warn_of_ending(const char *path);
/* As tp_file_create. End it with one of the two below. */
bool tp_output_open(tp_output_file *output, const char *path, const char *input, tp_error *error);
bool tp_output_commit(tp_output_file *output, tp_error *error);
void tp_output_discard(tp_output_file *output);

/* Sets "PATH: cannot ACTION: cause. Remedy." from an errno value, and returns false. */
bool tp_file_fail(tp_error *error, const char *path, const char *action, int cause);
/* The errno value for a result of libuv, or 0 if that is no failure. */
int tp_errno_of_uv(int64_t result);
