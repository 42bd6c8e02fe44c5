/* Loads the heap snapshot in a file of either kind: a .gcdump, or a trace that holds one. */
#pragma once

#include "tool/base/error.h"
#include "tool/model/heap_graph.h"

/* Whether `path` is a regular file that begins like a .gcdump. */
bool tp_heap_file_is_gcdump(const char *path);

/* Returns NULL on failure. The caller frees the graph, and should show its `defect`. */
tp_heap_graph *tp_heap_file_load(const char *path, tp_error *error);
