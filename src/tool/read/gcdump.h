/* Reads the .gcdump files of dotnet-gcdump, PerfView and tracepipe. */
#pragma once

#include "tool/base/error.h"
#include "tool/model/heap_graph.h"

enum {
    TP_GCDUMP_TELLING_BYTES = 64
};

/* Whether a file is a .gcdump, of which `start` holds at least TP_GCDUMP_TELLING_BYTES, or all. */
bool tp_gcdump_recognize(tp_cursor start);

/* Returns NULL on failure. `name` is for messages. The graph borrows nothing from `file`. */
tp_heap_graph *tp_gcdump_read(tp_cursor file, const char *name, tp_error *error);
