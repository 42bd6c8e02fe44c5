/* What the heap verbs share: loading a snapshot, and printing how far to trust it and its paths. */
#pragma once

#include "common/buffer.h"
#include "tool/base/error.h"
#include "tool/base/notes.h"
#include "tool/cli/table.h"
#include "tool/query/heap/summary.h"

/* Wherever `path` is NULL, a snapshot of the verb's TARGET stands in for the file. */

/* A partial graph gets a warning, or is an error under --strict. Returns NULL on failure. */
tp_heap_graph *tp_heap_load(const tp_args *args, const char *path, tp_error *error);
/* The same, for the .gcdump that has already been read from `path`. */
tp_heap_graph *tp_heap_load_bytes(const tp_args *args, const char *path, const tp_buffer *gcdump,
                                  tp_error *error);

/* All that the verbs need of a snapshot, without the memory that its graph takes. */
typedef struct tp_snapshot {
    tp_heap_summary summary; /* release with tp_heap_summary_free */
    const char *defect;      /* lives as long as the paths */
    double sampling;
} tp_snapshot;

tp_snapshot tp_snapshot_of(const tp_heap_graph *graph, tp_heap_paths *paths);
bool tp_snapshot_load(tp_snapshot *snapshot, const tp_args *args, const char *path,
                      tp_heap_paths *paths, tp_error *error);

/* Each reason to doubt the figures, for the text, the JSON and the page. `name` is what to call it.
 */
tp_notes tp_snapshot_notes(const tp_snapshot *snapshot, const char *name);

/* "complete", "objects", "bytes" and more. */
void tp_snapshot_json(const tp_snapshot *snapshot, tp_json *json);
/* Prints the notes under a text report. */
void tp_snapshot_print_caveats(const tp_snapshot *snapshot, const char *path);

/* One step a line, the root first. */
void tp_heap_print_path(tp_heap_paths *paths, uint32_t path);
/* An array of the first `limit` totals, each with its path as an array of steps. */
void tp_heap_paths_json(tp_heap_paths *paths, const tp_heap_totals *totals, size_t limit,
                        tp_json *json, const char *key);
/* For each type, the root of its first path in `ranked`, or NULL. The caller frees the array. */
const char **tp_heap_main_roots(tp_heap_paths *paths, const tp_heap_totals *ranked);
