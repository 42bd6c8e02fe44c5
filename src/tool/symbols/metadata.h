/* ECMA-335 metadata, of an assembly or a Portable PDB: every table and heap, read in place.
 * Rows are named by tokens. A row, column or heap index that does not exist reads as 0, "" or a
 * failed cursor. */
#pragma once

#include "common/buffer.h"
#include "tool/base/error.h"
#include "tool/symbols/metadata_tables.h"

enum {
    TP_MD_MAX_COLUMNS = 9,
    TP_MD_TABLE_SHIFT = 24,
    TP_MD_ROW_MASK = 0xFFFFFF,
    TP_PDB_ID_BYTES = 20, /* a GUID and a time stamp */
};

typedef struct tp_md_layout {
    const uint8_t *cells;
    uint32_t rows;
    uint8_t offsets[TP_MD_MAX_COLUMNS + 1]; /* of each column; the last is the size of a row */
} tp_md_layout;

/* It borrows the bytes that it was opened on, and owns nothing. */
typedef struct tp_metadata {
    tp_cursor strings;
    tp_cursor user_strings;
    tp_cursor blobs;
    tp_cursor guids;
    const uint8_t *pdb_id; /* NULL unless it is a PDB */
    tp_md_layout tables[TP_MD_TABLE_COUNT];
} tp_metadata;

/* `bytes` start at the metadata root. `name` is the file's, for the error. */
bool tp_metadata_open(tp_metadata *metadata, tp_cursor bytes, const char *name, tp_error *error);

static inline uint32_t tp_token(tp_md_table table, uint32_t row)
{
    return (uint32_t)table << TP_MD_TABLE_SHIFT | (row & TP_MD_ROW_MASK);
}

static inline uint32_t tp_token_table(uint32_t token)
{
    return token >> TP_MD_TABLE_SHIFT;
}

/* Rows count from 1; row 0 is the nil token. */
static inline uint32_t tp_token_row(uint32_t token)
{
    return token & TP_MD_ROW_MASK;
}

static inline uint32_t tp_metadata_rows(const tp_metadata *metadata, tp_md_table table)
{
    return metadata->tables[table].rows;
}

bool tp_metadata_has(const tp_metadata *metadata, uint32_t token);

/* A constant or a heap index as it is; a table index or a coded index as a token. */
uint32_t tp_metadata_cell(const tp_metadata *metadata, uint32_t token, unsigned column);
/* What a cell points to in its heap. A GUID is 16 bytes, or NULL. */
const char *tp_metadata_string(const tp_metadata *metadata, uint32_t token, unsigned column);
tp_cursor tp_metadata_blob(const tp_metadata *metadata, uint32_t token, unsigned column);
const uint8_t *tp_metadata_guid(const tp_metadata *metadata, uint32_t token, unsigned column);

tp_cursor tp_metadata_blob_at(const tp_metadata *metadata, uint32_t index);
/* The operand of `ldstr`. */
tp_utf16 tp_metadata_user_string(const tp_metadata *metadata, uint32_t token);

/* The TypeDef that declares a MethodDef, or 0. */
uint32_t tp_metadata_declaring_type(const tp_metadata *metadata, uint32_t method);
/* The type around a nested TypeDef or TypeRef, or 0. */
uint32_t tp_metadata_enclosing_type(const tp_metadata *metadata, uint32_t type);
/* These append "Namespace.Outer+Inner", and that with ".Method", as the runtime's events do. */
void tp_metadata_type_name(const tp_metadata *metadata, uint32_t type, tp_buffer *out);
void tp_metadata_method_name(const tp_metadata *metadata, uint32_t method, tp_buffer *out);

/* The compressed integers of signatures and other blobs. */
uint32_t tp_blob_unsigned(tp_cursor *blob);
int32_t tp_blob_signed(tp_cursor *blob);
