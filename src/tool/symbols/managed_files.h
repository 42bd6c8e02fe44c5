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
    tp_metadata pdb;
    tp_file_backing pdb_backing;
} tp_managed_files;

/* Never NULL. Warns of each file that it passes over. */
tp_managed_files *tp_managed_files_find(const tp_module *module, tp_symbol_server *server);
void tp_managed_files_free(tp_managed_files *files);
