/* From an address in known code to source lines. Feed it the whole trace, then ask.
 * Symbols are opened when first needed; one that is damaged or does not match gets a warning. */
#pragma once

#include "tool/base/error.h"
#include "tool/symbols/code_map.h"
#include "tool/symbols/symbol_search.h"

typedef struct tp_source_frame {
    const char *function; /* of an inlined frame; NULL for the code's own */
    const char *module;   /* likewise */
    const char *file;     /* as the symbols spell it; NULL if the line is unknown */
    uint32_t line;
    uint32_t last_line; /* if the code could be of any line up to this one; else 0 */
    bool is_hosted;     /* inlined, into code that only exists in order to call it */
} tp_source_frame;

enum {
    TP_MAX_INLINE_DEPTH = 32
};

typedef struct tp_lines tp_lines;

/* What made an event, which tells what its stack was doing. */
typedef enum tp_cause {
    TP_CAUSE_TIME,
    TP_CAUSE_ALLOCATION,
    TP_CAUSE_LOCK,
    TP_CAUSE_THROW,
} tp_cause;

/* The sink of `code` must see the same trace. The lists of `search` are copied. */
tp_lines *tp_lines_new(tp_code_map *code, const tp_symbol_search *search);
/* Turns to another trace, or with NULL to none. Files stay open, and what was said of lines and
 * sources still holds. The earlier code map may be freed before or after. */
void tp_lines_next_trace(tp_lines *lines, tp_code_map *code);
/* From now on, the runtime's, the frameworks' and the system's code gets no lines. Their symbols
 * are large, and slow to open. */
void tp_lines_skip_system(tp_lines *lines);
void tp_lines_free(tp_lines *lines);
tp_sink tp_lines_sink(tp_lines *lines);
/* In place of that, where frames need no lines: only hosted ones are then added. */
tp_sink tp_lines_hosts_sink(tp_lines *lines);

/* What the rest of a stack, and its event, tell about one frame. */
typedef struct tp_frame_evidence {
    bool is_call;          /* its address is a return address, not a sampled one */
    const tp_code *callee; /* of the next frame; NULL if there is none, or it is unknown */
    tp_cause cause;        /* TP_CAUSE_TIME unless the frame made the event itself */
    const char *type;      /* that it allocated or threw, or NULL */
} tp_frame_evidence;

/* Fills `frames`, innermost first, and returns how many: at least one, the code's own, which is the
 * last. `address` is already inside the instruction of interest. Strings last as long as `lines`.
 * With `evidence` NULL the lines are the map's alone, and never a range. */
size_t tp_lines_resolve(tp_lines *lines, const tp_code *code, uint64_t address,
                        const tp_frame_evidence *evidence,
                        tp_source_frame frames[TP_MAX_INLINE_DEPTH]);

typedef TP_VEC(uint32_t) tp_offsets;

/* Replaces `offsets` with those in a managed method at which the lines may change, ascending. */
void tp_lines_boundaries(tp_lines *lines, const tp_code *code, tp_offsets *offsets);

/* The rest answer for what tp_lines_resolve has been asked about. */

typedef enum tp_line_gap {
    TP_GAP_NONE,
    TP_GAP_NO_SOURCE,
    TP_GAP_PRECOMPILED,
    TP_GAP_NO_MAP, /* they were not recorded */
    TP_GAP_MAP_LOST,
    TP_GAP_RUNTIME_HAS_NO_MAPS,
    TP_GAP_MAP_CUT,
    TP_GAP_NO_PDB,
    TP_GAP_WRONG_PDB,
    TP_GAP_NO_DWARF,
    TP_GAP_PAGE,
    TP_GAP_COUNT
} tp_line_gap;

/* Why a function had no line at some address. */
tp_line_gap tp_lines_gap(tp_lines *lines, const char *module, const char *function);
/* Lets that be asked under the name by which a function is shown. */
void tp_lines_rename(tp_lines *lines, const tp_function *from, const tp_function *to);
/* A few words for a table, and a sentence with the remedy (or NULL). */
const char *tp_line_gap_label(tp_line_gap gap);
const char *tp_line_gap_remedy(tp_line_gap gap);

typedef struct tp_line_range {
    uint32_t first;
    uint32_t last;
} tp_line_range;

/* The lines of the function around a line, as far as the symbols tell. */
tp_line_range tp_lines_extent(tp_lines *lines, const char *file, uint32_t line);

typedef struct tp_inlinable_call {
    const char *callee;
    const char *file;
    uint32_t line;
} tp_inlinable_call;

typedef TP_VEC(tp_inlinable_call) tp_inlinable_calls;

/* The lines of optimised code into which the JIT was free to inline a method that is called `name`.
 * Release with TP_VEC_FREE. */
tp_inlinable_calls tp_lines_inlinable_calls(tp_lines *lines, const char *name);

typedef struct tp_source_text {
    tp_buffer text;  /* UTF-8, with a line feed wherever the compiler starts a new line */
    char *path;      /* where it is on this machine; NULL if it came out of the PDB */
    bool is_fetched; /* by Source Link, now or earlier */
    bool verified;   /* against a checksum; only PDBs have one */
    bool refused;    /* after a failure: a file is there, but it cannot be used */
} tp_source_text;

/* Finds the text of `file`, or says why not. A file that does not match its PDB is refused. */
bool tp_lines_source(tp_lines *lines, const char *file, tp_source_text *source, tp_error *error);
void tp_source_text_free(tp_source_text *source);
