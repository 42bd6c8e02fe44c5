/* Finds the assembly and the PDB of a module that ran. Only those of the very same build count. */
#pragma once

#include "tool/host/file.h"
#include "tool/symbols/assembly.h"
#include "tool/symbols/code_map.h"
#include "tool/symbols/symbol_server.h"

/* What parsed bytes rest on: a file, or something unpacked from one. */
typedef struct tp_file_backing {
    tp_mapped_file mapped;
    tp_buffer unpacked;
} tp_file_backing;

typedef struct tp_managed_files {
    const tp_module *module;
    char *assembly_path; /* NULL if none was found */
    tp_assembly assembly;
    tp_file_backing assembly_backing;
    char *pdb_path; /* likewise; the assembly's if the PDB is embedded */
    bool has_refused_pdb;
    tp_metadata pdb;
    tp_file_backing pdb_backing;
    char *composite_path; /* likewise */
    tp_assembly composite;
    tp_file_backing composite_backing;
} tp_managed_files;

/* Each of these warns of the files that it passes over. */

/* Looks for both files. Never NULL. */
tp_managed_files *tp_managed_files_find(const tp_module *module, tp_symbol_server *server);
/* The same in two steps, as a PDB may have to be downloaded. */
tp_managed_files *tp_managed_files_find_assembly(const tp_module *module, tp_symbol_server *server);
void tp_managed_files_find_pdb(tp_managed_files *files, tp_symbol_server *server);
/* Looks for the composite image, by its file's name, that holds the assembly's precompiled code. */
void tp_managed_files_find_composite(tp_managed_files *files, const char *name,
                                     tp_symbol_server *server);
void tp_managed_files_free(tp_managed_files *files);
