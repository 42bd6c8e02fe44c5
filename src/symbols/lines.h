/* From an address in known code to source lines. */
#pragma once

#include "symbols/code_map.h"

typedef struct tp_source_frame {
    const char *function; /* of an inlined frame; NULL for the code's own */
    const char *module;   /* likewise */
    const char *file;     /* as the symbols spell it; NULL if the line is unknown */
    uint32_t line;
} tp_source_frame;

enum {
    TP_MAX_INLINE_DEPTH = 32
};

typedef struct tp_lines tp_lines;

/* Fills `frames`, innermost first, and returns how many: at least one, the code's own, which is the
 * last. `address` is already inside the instruction of interest. Strings last as long as `lines`.
 */
size_t tp_lines_resolve(tp_lines *lines, const tp_code *code, uint64_t address,
                        tp_source_frame frames[TP_MAX_INLINE_DEPTH]);
