#include "tool/symbols/debug_file.h"

#include "tool/base/memory.h"

#include <zlib.h>

#define DEBUG_FOLDER "/usr/lib/debug"

typedef struct {
    char build_id[TP_ELF_BUILD_ID_TEXT_BYTES];
    uint32_t checksum; /* decides where there is no build id */
} identity;

static bool matches(const tp_mapped_file *file, const identity *wanted)
{
    tp_elf elf;
    if (!tp_elf_open(&elf, file->bytes, file->size) || !tp_elf_symbol_table(&elf).complete)
        return false;
    if (!*wanted->build_id)
        return crc32_z(0, file->bytes, file->size) == wanted->checksum;
    char build_id[TP_ELF_BUILD_ID_TEXT_BYTES];
    tp_elf_build_id(&elf, build_id);
    return strcmp(build_id, wanted->build_id) == 0;
}

/* Frees `path`. */
static bool try_path(char *path, const identity *wanted, tp_mapped_file *file)
{
    tp_error ignored;
    bool mapped = tp_file_map_copy(path, file, &ignored);
    free(path);
    if (mapped && matches(file, wanted))
        return true;
    if (mapped)
        tp_file_unmap(file);
    return false;
}

bool tp_debug_file_map(const tp_elf *elf, const char *root, const char *path, tp_mapped_file *file)
{
    identity wanted;
    tp_elf_build_id(elf, wanted.build_id);
    /* The link is a name, padding, and a checksum. */
    tp_cursor link = tp_elf_section(elf, ".gnu_debuglink", NULL);
    const char *name = tp_path_base(tp_cursor_cstring(&link));
    tp_cursor_skip(&link, tp_cursor_left(&link) % sizeof wanted.checksum);
    wanted.checksum = tp_cursor_u32(&link);

    const char *id = wanted.build_id;
    if (*id && try_path(tp_format("%s" DEBUG_FOLDER "/.build-id/%.2s/%s.debug", root, id, id + 2),
                        &wanted, file))
        return true;
    int folder = (int)(tp_path_base(path) - path);
    return *name &&
           (try_path(tp_format("%s%.*s%s", root, folder, path, name), &wanted, file) ||
            try_path(tp_format("%s%.*s.debug/%s", root, folder, path, name), &wanted, file) ||
            try_path(tp_format("%s" DEBUG_FOLDER "%.*s%s", root, folder, path, name), &wanted,
                     file));
}
