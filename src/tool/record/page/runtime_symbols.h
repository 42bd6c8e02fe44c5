/* The names of the functions in a .NET runtime's WebAssembly module, which has none of its own. */
#pragma once

#include "tool/base/arena.h"
#include "tool/base/memory.h"

/* Starts zeroed. */
typedef struct tp_runtime_symbols {
    tp_map names; /* by function index */
    tp_arena texts;
} tp_runtime_symbols;

void tp_runtime_symbols_free(tp_runtime_symbols *symbols);

/* Adds Emscripten's symbol map, whose lines are "INDEX:NAME". */
void tp_runtime_symbols_add(tp_runtime_symbols *symbols, const char *map);
/* Adds the map of the module with that hash, from a project in or just under the current folder, or
 * from an installed runtime pack of that version. */
void tp_runtime_symbols_add_local(tp_runtime_symbols *symbols, const char *version,
                                  tp_cursor sha256);

/* NULL if it is unknown. */
const char *tp_runtime_symbols_find(const tp_runtime_symbols *symbols, uint64_t index);
