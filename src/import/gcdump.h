/* Reads the .gcdump files of dotnet-gcdump, PerfView and tracepipe. */
#pragma once

#include "base/error.h"
#include "model/heap_graph.h"

/* Whether a file that begins with `start` is a .gcdump. 64 bytes are enough to tell. */
bool tp_gcdump_recognize(tp_cursor start);

/* Returns NULL on failure. `name` is for messages. The graph borrows nothing from `file`. */
tp_heap_graph *tp_gcdump_read(tp_cursor file, const char *name, tp_error *error);
