/* The folder of one `watch`: its lock, and names by which it knows its own files.
 *
 * A name is TIME-LABEL-NUMBER-CHECK and an ending. CHECK is a hash of the rest and of the folder's
 * random id, so a file that somebody copied, renamed or brought from elsewhere is never ours. */
#pragma once

#include "tool/base/error.h"
#include "tool/host/file.h"

typedef struct tp_watch_folder {
    char *chunks;    /* DIR/chunks */
    char *incidents; /* DIR/incidents */
    FILE *lock;
    uint64_t id;
    uint64_t next_number;
} tp_watch_folder;

/* Creates what is missing. Fails if another `watch` has the folder. Close it in either case. */
bool tp_watch_folder_open(tp_watch_folder *folder, const char *path, tp_error *error);
void tp_watch_folder_close(tp_watch_folder *folder);

/* These two return what the caller frees. */
char *tp_watch_folder_new_stem(tp_watch_folder *folder, int64_t unix_ns, const char *label);
char *tp_watch_folder_path(const tp_watch_folder *folder, const char *parent, const char *stem,
                           const char *ending);

/* The stem of a file of ours with this ending, which the caller frees; or NULL. Sets `*number`, and
 * sees to it that new names get higher ones. */
char *tp_watch_folder_recognise(tp_watch_folder *folder, const char *path, const char *ending,
                                uint64_t *number);
