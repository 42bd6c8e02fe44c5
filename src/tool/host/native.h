/* What the portable files of this folder need from each system. Not for other folders. */
#pragma once

#include "tool/host/file.h"

#ifdef _WIN32
#define TP_PATH_SEPARATORS "/\\"
#else
#define TP_PATH_SEPARATORS "/"
#endif

enum {
    TP_MAX_FOLDER_BYTES = 4096
};

/* Returns 0 or an errno value. */
int tp_native_create_folder(const char *path, bool is_private);

/* Maps the first `size` bytes of an open file, copy on write. NULL, with errno set, on failure. */
void *tp_native_map(FILE *file, size_t size, bool is_writable);
void tp_native_unmap(const void *bytes, size_t size);
/* Opens for reading, without waiting for a pipe's writer. */
FILE *tp_native_open_now(const char *path);

/* Whether the path alone shows a device or a pipe, which looking at might open. */
bool tp_native_is_device(const char *path);

bool tp_native_is_writable(const char *path);
void tp_native_copy_permissions(const char *path, FILE *replacement);

/* A file in the folder of `path` that has no name yet, and so vanishes with a tool that is killed.
 * NULL where the system cannot make one. */
FILE *tp_native_create_unnamed(const char *path);
/* Returns 0 or an errno value. */
int tp_native_name_file(FILE *unnamed, const char *path);
