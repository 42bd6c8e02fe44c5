/* Finds the text of a source file: on disk, through a path mapping, inside its PDB, or at the URL
 * that its PDB gives. */
#pragma once

#include "tool/symbols/lines.h"
#include "tool/symbols/metadata.h"
#include "tool/symbols/symbol_server.h"

typedef struct tp_document {
    const tp_metadata *pdb; /* NULL if the file is known from elsewhere, and has no checksum */
    uint32_t token;
} tp_document;

bool tp_source_file_find(tp_symbol_server *server, const char *file, tp_document document,
                         tp_source_text *source, tp_error *error);

/* Appends a file's text as UTF-8, with a line feed for each line break of the language of `path`.
 */
void tp_source_decode(tp_cursor bytes, const char *path, tp_buffer *text);
