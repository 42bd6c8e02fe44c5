/* Lines and inlined frames of native code, from DWARF through libdw. */
#pragma once

#include "tool/symbols/code_map.h"
#include "tool/symbols/symbol_server.h"

typedef struct tp_dwarf tp_dwarf;

/* Opens the DWARF of the very build that ran: in the file itself, or in a separate debug file.
 * NULL if there is none. Warns of each file that it passes over. */
tp_dwarf *tp_dwarf_find(const tp_module *module, tp_symbol_server *server);
void tp_dwarf_free(tp_dwarf *dwarf);

/* Strings last as long as the tp_dwarf. */
typedef struct tp_dwarf_frame {
    const char *function; /* may be mangled; NULL if unknown */
    const char *folder;   /* to which `file` is relative, or NULL */
    const char *file;     /* NULL if unknown */
    uint32_t line;
    uint32_t first_line; /* of the function, or 0 */
} tp_dwarf_frame;

/* Fills `frames`, innermost first, for an ELF virtual address. Returns 0 if it is not covered. */
size_t tp_dwarf_resolve(tp_dwarf *dwarf, uint64_t address, tp_dwarf_frame *frames, size_t capacity);
