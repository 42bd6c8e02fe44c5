/* The symbol table of a Native AOT program, whose runtime names neither its code nor its types. */
#pragma once

#include "common/elf.h"
#include "tool/symbols/code_map.h"
#include "tool/symbols/symbol_search.h"

typedef struct tp_aot_symbols tp_aot_symbols;

/* Looks in the search's folders and where the program ran, for a file with its build id. NULL if
 * none has symbols. `search` may be NULL. */
tp_aot_symbols *tp_aot_symbols_open(const tp_module *program, const tp_symbol_search *search);
void tp_aot_symbols_free(tp_aot_symbols *symbols);

/* Where the program's own file was found, or would be beside its symbols. */
const char *tp_aot_symbols_program(const tp_aot_symbols *symbols);
/* Iterate over it with tp_elf_next_function. */
tp_elf_symbols tp_aot_symbols_table(const tp_aot_symbols *symbols);
/* The mangled name of the type at a virtual address, or NULL. */
const char *tp_aot_symbols_type(tp_aot_symbols *symbols, uint64_t address);
