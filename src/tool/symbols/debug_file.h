/* Finds the separate file that holds a stripped ELF file's symbols and lines. */
#pragma once

#include "common/elf.h"
#include "tool/host/file.h"

/* Looks where gdb does, by build id and by .gnu_debuglink, under `root` ("" for this machine's),
 * and maps the first file that matches `elf`, whose path is `path`. */
bool tp_debug_file_map(const tp_elf *elf, const char *root, const char *path, tp_mapped_file *file);
