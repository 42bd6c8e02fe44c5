/* The paths under which perf, which checks nothing, finds the right source text or none. */
#pragma once

#include "tool/symbols/lines.h"

/* Start from `{.folder = FOLDER}`, in which sources that exist only in a PDB are unpacked. */
typedef struct tp_local_sources {
    const char *folder;
    tp_intern_table files;
    TP_VEC(char *) paths; /* by file */
    size_t missing;
    const char *first_missing;
} tp_local_sources;

void tp_local_sources_free(tp_local_sources *sources);

/* Warns of a file that does not match its PDB. The result lasts as long as `sources`. */
const char *tp_local_sources_path(tp_local_sources *sources, tp_lines *lines, const char *file);
