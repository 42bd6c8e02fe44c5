/* Finds the text of a source file: on disk, through a path mapping, or inside its PDB. */
#pragma once

#include "tool/symbols/lines.h"
#include "tool/symbols/metadata.h"

typedef struct tp_document {
    const tp_metadata *pdb; /* NULL if the file is known from elsewhere, and has no checksum */
    uint32_t token;
} tp_document;

bool tp_source_file_find(const tp_symbol_search *search, const char *file, tp_document document,
                         tp_source_text *source, tp_error *error);
