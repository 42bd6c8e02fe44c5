#include "tool/symbols/bundle.h"

#include "tool/symbols/inflate.h"

#include <elf.h>

enum {
    FIRST_VERSION_WITH_SETTINGS = 2,
    SETTINGS_BYTES = 40, /* where two JSON files lie, and flags */
    FIRST_VERSION_WITH_COMPRESSION = 6,
};

/* Every host holds this, after the offset of its manifest: 0 unless it is a bundle. */
static const uint8_t marker[] = {0x8B, 0x12, 0x02, 0xB9, 0x6A, 0x61, 0x20, 0x38, 0x72, 0x7B, 0x93,
                                 0x02, 0x14, 0xD7, 0xA0, 0x32, 0x13, 0xF5, 0xB9, 0xE6, 0xEF, 0xAE,
                                 0x33, 0x18, 0xEE, 0x3B, 0x2D, 0xCE, 0x24, 0xB3, 0x6A, 0xAE};

/* Saves searching every program in a folder: a linker puts the section headers last. */
static bool may_be_bundle(tp_cursor file)
{
    size_t size = tp_cursor_left(&file);
    Elf64_Ehdr header;
    tp_cursor_copy(&file, &header, sizeof header);
    if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return memcmp(header.e_ident, "MZ", 2) == 0;
    return header.e_shoff + (uint64_t)header.e_shnum * header.e_shentsize != size;
}

static tp_cursor read_string(tp_cursor *manifest)
{
    uint64_t size = tp_cursor_varint(manifest);
    return tp_cursor_split(manifest, size);
}

bool tp_bundle_open(tp_bundle *bundle, tp_cursor file)
{
    if (!may_be_bundle(file))
        return false;
    const uint8_t *found = memmem(file.at, tp_cursor_left(&file), marker, sizeof marker);
    if (!found)
        return false;
    uint64_t position = (uint64_t)(found - file.at);
    tp_cursor pointer = tp_cursor_slice(file, position - sizeof(uint64_t), sizeof(uint64_t));
    uint64_t manifest_offset = tp_cursor_u64(&pointer);

    *bundle = (tp_bundle){.file = file, .entries = file};
    tp_cursor_skip(&bundle->entries, manifest_offset);
    bundle->version = tp_cursor_u32(&bundle->entries);
    tp_cursor_skip(&bundle->entries, sizeof(uint32_t)); /* minor version */
    bundle->entry_count = tp_cursor_u32(&bundle->entries);
    (void)read_string(&bundle->entries); /* its id */
    if (bundle->version >= FIRST_VERSION_WITH_SETTINGS)
        tp_cursor_skip(&bundle->entries, SETTINGS_BYTES);
    return manifest_offset != 0;
}

static bool has_name(tp_cursor path, const char *name)
{
    size_t length = strlen(name);
    size_t path_length = tp_cursor_left(&path);
    if (path_length < length || memcmp(path.end - length, name, length) != 0)
        return false;
    return path_length == length || path.at[path_length - length - 1] == '/';
}

tp_bundle_result tp_bundle_find(const tp_bundle *bundle, const char *name, tp_buffer *storage,
                                tp_cursor *contents)
{
    tp_cursor entries = bundle->entries;
    for (uint32_t i = 0; i < bundle->entry_count && !entries.failed; i++) {
        uint64_t offset = tp_cursor_u64(&entries);
        uint64_t size = tp_cursor_u64(&entries);
        uint64_t packed_size =
            bundle->version >= FIRST_VERSION_WITH_COMPRESSION ? tp_cursor_u64(&entries) : 0;
        tp_cursor_skip(&entries, 1); /* its kind */
        if (!has_name(read_string(&entries), name))
            continue;

        *contents = tp_cursor_slice(bundle->file, offset, packed_size ? packed_size : size);
        if (contents->failed || (packed_size && !tp_inflate_exact(*contents, size, storage)))
            return TP_BUNDLE_DAMAGED;
        if (packed_size)
            *contents = tp_buffer_cursor(storage);
        return TP_BUNDLE_FOUND;
    }
    return entries.failed ? TP_BUNDLE_DAMAGED : TP_BUNDLE_ABSENT;
}
