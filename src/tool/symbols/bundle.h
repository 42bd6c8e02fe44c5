/* A single-file app: a native host with the app's files appended to it. */
#pragma once

#include "common/buffer.h"

/* It borrows the bytes that it was opened on, and owns nothing. */
typedef struct tp_bundle {
    tp_cursor file;
    tp_cursor entries;
    uint32_t entry_count;
    uint32_t version;
} tp_bundle;

/* False if `file` is no bundle. An ordinary ELF program is told by its header alone. */
bool tp_bundle_open(tp_bundle *bundle, tp_cursor file);

typedef enum tp_bundle_result {
    TP_BUNDLE_FOUND,
    TP_BUNDLE_ABSENT,
    TP_BUNDLE_DAMAGED
} tp_bundle_result;

/* Finds a file by its name without folders. A compressed one is inflated into `storage`. */
tp_bundle_result tp_bundle_find(const tp_bundle *bundle, const char *name, tp_buffer *storage,
                                tp_cursor *contents);
