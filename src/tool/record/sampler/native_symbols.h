/* The functions of ELF files and the vDSO, read once for all sampled processes. */
#pragma once

#include "common/elf.h"
#include "tool/base/intern.h"
#include "tool/host/file.h"
#include "tool/host/procfs.h"

#define TP_VDSO_PATH "[vdso]"
#define TP_KERNEL_PATH "[kernel]"

typedef struct tp_native_function {
    uint64_t address;
    uint64_t size;
    const char *name; /* mangled */
    bool global;
} tp_native_function;

typedef struct tp_native_image {
    TP_VEC(tp_native_function) functions; /* by address */
    tp_buffer names;
    char build_id[TP_ELF_BUILD_ID_TEXT_BYTES];
    bool is_elf;
    bool has_all_symbols;
    bool holds_runtime; /* .NET's, as a single-file app does */
    bool has_code;      /* whether the mapping that it was read for holds its code */
    uint64_t origin;    /* the virtual address of that mapping */
} tp_native_image;

/* A zeroed one is empty. */
typedef struct tp_native_symbols {
    tp_intern_table paths;  /* of mappings, kept for their users */
    tp_intern_table labels; /* likewise, of frames that are no code */
    tp_intern_table keys;
    TP_VEC(tp_native_image *) images; /* by key */
} tp_native_symbols;

void tp_native_symbols_free(tp_native_symbols *symbols);

/* Tells the file behind a mapping from others that have had its path and its inode number, as the
 * next deployment's often has. */
uint64_t tp_native_file_version(uint32_t pid, const tp_mapping *mapping);

/* Never NULL: an image that cannot be read has no functions. */
const tp_native_image *tp_native_image_of(tp_native_symbols *symbols, uint32_t pid,
                                          const tp_mapping *mapping, uint64_t file_version);

/* Sorts an image's functions, keeps one for each address, and stretches those without a size to
 * the next, unless `gaps` says that some are missing. */
void tp_native_image_index(tp_native_image *image, bool gaps);
void tp_native_image_free(tp_native_image *image);

/* The function that holds a virtual address, or NULL. */
const tp_native_function *tp_native_function_at(const tp_native_image *image, uint64_t address);

/* A path to the file behind a mapping, as its process sees it; NULL if it has since been replaced.
 * Free it. */
char *tp_native_file_path(uint32_t pid, const tp_mapping *mapping);
bool tp_native_map_file(uint32_t pid, const tp_mapping *mapping, tp_mapped_file *file);

/* Every 64-bit process has the same vDSO, so ours will do. Do not unmap it. */
tp_mapped_file tp_own_vdso(void);
