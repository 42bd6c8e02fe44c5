/* Portable PDBs: from IL offsets to lines, and what they know of each source file. */
#pragma once

#include "tool/base/memory.h"
#include "tool/symbols/metadata.h"

/* `name` is the file's, for the error. The result borrows `bytes`. */
bool tp_pdb_open(tp_metadata *pdb, tp_cursor bytes, const char *name, tp_error *error);

typedef struct tp_sequence_point {
    uint32_t il_offset;
    uint32_t document; /* a token */
    uint32_t line;     /* 0 for a hidden point */
    uint32_t end_line;
    bool is_brace; /* it is one character wide */
    bool is_range; /* the statement is on one of those lines; see lock_points.h */
} tp_sequence_point;

typedef TP_VEC(tp_sequence_point) tp_sequence_points;

/* Replaces `points` with those of a MethodDef, in order of IL offset. If the PDB is damaged there,
 * or lacks the method, it leaves none and returns false. */
bool tp_pdb_points(const tp_metadata *pdb, uint32_t method, tp_sequence_points *points);
/* The visible point that covers an IL offset, or NULL if the method has none. Hidden code belongs
 * to the statement before it, or else to the first. */
const tp_sequence_point *tp_pdb_point_at(const tp_sequence_points *points, uint32_t il_offset);

/* Replaces the contents of `out` with a document's path. False if it is damaged. */
bool tp_pdb_document_path(const tp_metadata *pdb, uint32_t document, tp_buffer *out);
/* Replaces the contents of `out` with a document's text, if the PDB holds that. */
bool tp_pdb_embedded_source(const tp_metadata *pdb, uint32_t document, tp_buffer *out);
/* The JSON of its Source Link; empty if it has none. */
tp_cursor tp_pdb_source_link(const tp_metadata *pdb);

/* The checksum of a PDB or of a document, in hexadecimal. Free it. */
char *tp_pdb_checksum_text(tp_cursor checksum);
