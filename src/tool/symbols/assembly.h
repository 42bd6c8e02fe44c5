/* A .NET assembly, as a PE file or as Webcil (bare, or wrapped in a WebAssembly module). */
#pragma once

#include "tool/symbols/metadata.h"

#define TP_CORE_LIBRARY "System.Private.CoreLib"

/* It borrows the bytes that it was opened on, and owns nothing. */
typedef struct tp_assembly {
    tp_metadata metadata;

    /* From the debug directory. */
    bool has_pdb_id;
    uint8_t pdb_id[TP_PDB_ID_BYTES];
    bool windows_pdb;        /* its PDB is not a portable one */
    tp_cursor pdb_checksum;  /* empty if absent */
    tp_cursor embedded_pdb;  /* deflated; empty if absent */
    uint32_t embedded_bytes; /* once inflated */

    tp_cursor native_header; /* of ReadyToRun code; failed if it has none */
    uint16_t machine;

    tp_cursor image; /* what the sections' offsets count from */
    tp_cursor sections;
    bool webcil;
} tp_assembly;

/* `name` is the file's, for the error. */
bool tp_assembly_open(tp_assembly *assembly, tp_cursor bytes, const char *name, tp_error *error);

/* Opens a composite ReadyToRun image, which has the code of several assemblies and no metadata
 * that matters. */
bool tp_assembly_open_composite(tp_assembly *assembly, tp_cursor bytes);

/* The bytes from a relative virtual address to the end of its section; failed if it has none. */
tp_cursor tp_assembly_at(const tp_assembly *assembly, uint32_t rva);
