/* Writes a heap as a .gcdump, which dotnet-gcdump, PerfView and Visual Studio open. */
#pragma once

#include "tool/base/error.h"
#include "tool/model/heap_graph.h"

#include <stdio.h>

/* Fails only for a graph too large for the
 * format; failed writes show when `out` is closed. */
bool tp_gcdump_write(const tp_heap_graph *graph, FILE *out, tp_error *error);
