/* The assemblies and native files that traced processes ran. Each build is opened once, however
 * many processes and traces name it: by its build id, or by the id that ties it to its PDB. */
#pragma once

#include "tool/symbols/dwarf_lines.h"
#include "tool/symbols/managed_files.h"
#include "tool/symbols/pdb.h"

typedef struct tp_image {
    tp_module module;          /* a copy of one that names it, which outlives the trace */
    tp_managed_files *managed; /* NULL for native code */
    tp_dwarf *dwarf;           /* NULL if there is none */
    tp_map points;             /* from a method's token to its tp_sequence_points */
    bool warned;               /* of damage */
} tp_image;

/* Start from `{.server = server}`. */
typedef struct tp_images {
    tp_symbol_server *server;
    TP_VEC(tp_image *) all;
    tp_intern_table builds;
    TP_VEC(tp_image *) by_build;
    tp_intern_table searched; /* a build and a path */
    tp_intern_table strings;
    tp_buffer key;
} tp_images;

void tp_images_free(tp_images *images);

/* Never NULL, and lasts as long as `images`. While a build's files are missing, each new path that
 * a trace gives for it is tried. */
tp_image *tp_images_open(tp_images *images, const tp_module *module);

/* NULL if that file was not found. */
const tp_assembly *tp_assembly_of(const tp_image *image);
const tp_metadata *tp_pdb_of(const tp_image *image);

/* The sequence points of a MethodDef; none if the image has no PDB. They last as the image does. */
const tp_sequence_points *tp_image_points(tp_image *image, uint32_t method);
/* Warns, once for each image, that its PDB cannot be read at a method. */
void tp_image_warn_of_damage(tp_image *image, uint32_t method);
