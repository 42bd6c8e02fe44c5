/* The assemblies and native files that traced processes ran. Each build is opened once, however
 * many processes and traces name it: by its build id, or by the id that ties it to its PDB. */
#pragma once

#include "tool/symbols/dwarf_lines.h"
#include "tool/symbols/il_method.h"
#include "tool/symbols/managed_files.h"
#include "tool/symbols/pdb.h"
#include "tool/symbols/precompiled_maps.h"

typedef struct tp_binary {
    tp_module module;          /* a copy of one that names it, which outlives the trace */
    tp_managed_files *managed; /* NULL for native code */
    tp_dwarf *dwarf;           /* NULL if there is none */
    tp_symbol_server *server;

    /* The rest is read when it is first needed. */
    bool has_sought_pdb;
    tp_map methods; /* from a token to its IL and its sequence points */
    tp_precompiled_maps *precompiled;
    tp_intern_table type_names; /* these five are call_targets.c's */
    TP_VEC(uint32_t) types;     /* tokens, by name */
    tp_map targets;
    tp_map delegates;
    bool knows_delegates;
    bool warned; /* of damage */
} tp_binary;

/* Start from `{.server = server}`. */
typedef struct tp_images {
    tp_symbol_server *server;
    TP_VEC(tp_binary *) all;
    tp_intern_table builds;
    TP_VEC(tp_binary *) by_build;
    tp_intern_table searched; /* a build and a path */
    tp_intern_table strings;
    tp_arena arena;
    tp_buffer key;
} tp_images;

void tp_images_free(tp_images *images);

/* Never NULL, and lasts as long as `images`. While a build's files are missing, each new path that
 * a trace gives for it is tried. */
tp_binary *tp_images_open(tp_images *images, const tp_module *module);

/* NULL if that file was not found. */
const tp_assembly *tp_assembly_of(const tp_binary *image);
const tp_metadata *tp_pdb_of(tp_binary *image);

/* The sequence points of a MethodDef; none if the image has no PDB. They last as the image does. */
const tp_sequence_points *tp_binary_points(tp_binary *image, uint32_t method);
/* The IL of a MethodDef. Without the assembly, each sequence point stands for an instruction. */
const tp_il_method *tp_binary_il(tp_binary *image, uint32_t method);
/* Warns, once for each image, that its PDB cannot be read at a method. */
void tp_binary_warn_of_damage(tp_binary *image, uint32_t method);
