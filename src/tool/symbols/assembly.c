#include "tool/symbols/assembly.h"

#include "tool/model/event.h"

enum {
    DOS_MAGIC = 0x5A4D, /* "MZ" */
    DOS_PE_OFFSET = 0x3C,
    PE_MAGIC = 0x4550,
    COFF_BYTES_BEFORE_OPTIONAL_SIZE = 12, /* after the section count */
    OPTIONAL_MAGIC_64 = 0x20B,
    DIRECTORIES_OFFSET_32 = 96,
    DIRECTORIES_OFFSET_64 = 112,
    DIRECTORY_EXPORTS = 0,
    DIRECTORY_DEBUG = 6,
    DIRECTORY_CLI = 14,
    PE_SECTION_BYTES = 40,
    PE_SECTION_NAME_BYTES = 8,
    CLI_METADATA_OFFSET = 8,
    CLI_NATIVE_HEADER_OFFSET = 64,
    EXPORTED_ADDRESSES_OFFSET = 28,

    DEBUG_ENTRY_BYTES = 28,
    MAX_DEBUG_ENTRIES = 64,
    DEBUG_CODEVIEW = 2,
    DEBUG_EMBEDDED_PDB = 17,
    DEBUG_PDB_CHECKSUM = 19,
    PORTABLE_MINOR_VERSION = 0x504D,
    CODEVIEW_MAGIC = 0x53445352, /* "RSDS" */
    EMBEDDED_MAGIC = 0x4244504D, /* "MPDB" */

    WEBCIL_MAGIC = 0x4C496257, /* "WbIL" */
    WEBCIL_LATEST_VERSION = 1,
    WEBCIL_SECTION_BYTES = 16,

    WASM_MAGIC = 0x6D736100,
    WASM_HEADER_BYTES = 8,
    WASM_DATA_SECTION = 11,
    WASM_SEGMENT_PASSIVE = 1,
    WASM_PAYLOAD_SEGMENT = 1,
};

typedef struct directory {
    uint32_t rva;
    uint32_t size;
} directory;

typedef struct directories {
    directory cli;
    directory debug;
    directory exports;
} directories;

static directory read_directory(tp_cursor *bytes)
{
    uint32_t rva = tp_cursor_u32(bytes);
    return (directory){rva, tp_cursor_u32(bytes)};
}

tp_cursor tp_assembly_at(const tp_assembly *assembly, uint32_t rva)
{
    tp_cursor sections = assembly->sections;
    while (tp_cursor_left(&sections) > 0) {
        tp_cursor section =
            tp_cursor_split(&sections, assembly->webcil ? WEBCIL_SECTION_BYTES : PE_SECTION_BYTES);
        tp_cursor_skip(&section, assembly->webcil ? 0 : PE_SECTION_NAME_BYTES);
        tp_cursor_skip(&section, sizeof(uint32_t)); /* size in memory */
        uint32_t start = tp_cursor_u32(&section);
        uint32_t size = tp_cursor_u32(&section);
        uint32_t offset = tp_cursor_u32(&section);
        if (rva >= start && rva - start < size)
            return tp_cursor_slice(assembly->image, (uint64_t)offset + (rva - start),
                                   size - (rva - start));
    }
    tp_cursor_fail(&sections);
    return sections;
}

static tp_cursor contents(const tp_assembly *assembly, directory where)
{
    return tp_cursor_slice(tp_assembly_at(assembly, where.rva), 0, where.size);
}

/* What the address at an offset in `bytes` points to. */
static tp_cursor follow(const tp_assembly *assembly, tp_cursor bytes, uint32_t offset)
{
    tp_cursor_skip(&bytes, offset);
    uint32_t rva = tp_cursor_u32(&bytes);
    return tp_assembly_at(assembly, rva);
}

static bool read_pe_headers(tp_assembly *assembly, directories *found)
{
    tp_cursor dos = tp_cursor_slice(assembly->image, DOS_PE_OFFSET, sizeof(uint32_t));
    tp_cursor header = assembly->image;
    tp_cursor_skip(&header, tp_cursor_u32(&dos));
    if (tp_cursor_u32(&header) != PE_MAGIC)
        return false;
    assembly->machine = tp_cursor_u16(&header);
    uint64_t section_count = tp_cursor_u16(&header);
    tp_cursor_skip(&header, COFF_BYTES_BEFORE_OPTIONAL_SIZE);
    uint16_t optional_bytes = tp_cursor_u16(&header);
    tp_cursor_skip(&header, sizeof(uint16_t)); /* characteristics */
    tp_cursor optional = tp_cursor_split(&header, optional_bytes);
    assembly->sections = tp_cursor_split(&header, section_count * PE_SECTION_BYTES);

    tp_cursor table = optional;
    bool wide = tp_cursor_u16(&optional) == OPTIONAL_MAGIC_64;
    tp_cursor_skip(&table, wide ? DIRECTORIES_OFFSET_64 : DIRECTORIES_OFFSET_32);
    for (unsigned index = 0; index <= DIRECTORY_CLI; index++) {
        directory entry = read_directory(&table);
        if (index == DIRECTORY_EXPORTS)
            found->exports = entry;
        if (index == DIRECTORY_DEBUG)
            found->debug = entry;
        if (index == DIRECTORY_CLI)
            found->cli = entry;
    }
    return !header.failed;
}

static bool read_webcil_headers(tp_assembly *assembly, directories *found)
{
    tp_cursor header = assembly->image;
    uint32_t magic = tp_cursor_u32(&header);
    uint16_t version = tp_cursor_u16(&header);
    tp_cursor_skip(&header, sizeof(uint16_t)); /* minor version */
    uint64_t section_count = tp_cursor_u16(&header);
    tp_cursor_skip(&header, sizeof(uint16_t)); /* relocation section */
    found->cli = read_directory(&header);
    found->debug = read_directory(&header);
    if (version >= 1)
        tp_cursor_skip(&header, sizeof(uint32_t)); /* table base */
    assembly->sections = tp_cursor_split(&header, section_count * WEBCIL_SECTION_BYTES);
    assembly->webcil = true;
    return magic == WEBCIL_MAGIC && version <= WEBCIL_LATEST_VERSION && !header.failed;
}

static tp_cursor read_wasm_segment(tp_cursor *section)
{
    if (tp_cursor_varint(section) != WASM_SEGMENT_PASSIVE) {
        tp_cursor_skip(section, 1); /* its address: an opcode, an operand and `end` */
        (void)tp_cursor_varint(section);
        tp_cursor_skip(section, 1);
    }
    uint64_t size = tp_cursor_varint(section);
    return tp_cursor_split(section, size);
}

static tp_cursor unwrap_wasm(tp_cursor module)
{
    tp_cursor_skip(&module, WASM_HEADER_BYTES);
    while (!module.failed) {
        uint8_t id = tp_cursor_u8(&module);
        uint64_t size = tp_cursor_varint(&module);
        tp_cursor section = tp_cursor_split(&module, size);
        if (id == WASM_DATA_SECTION && tp_cursor_varint(&section) > WASM_PAYLOAD_SEGMENT) {
            (void)read_wasm_segment(&section); /* the payload's size */
            return read_wasm_segment(&section);
        }
    }
    return module;
}

static void read_codeview(tp_assembly *assembly, tp_cursor data, uint32_t stamp, bool portable)
{
    /* A ReadyToRun image also has an entry for its native code, which is never portable. */
    bool settled = assembly->has_pdb_id && !assembly->windows_pdb;
    if (settled || tp_cursor_u32(&data) != CODEVIEW_MAGIC)
        return;
    tp_cursor_copy(&data, assembly->pdb_id, TP_GUID_BYTES);
    memcpy(assembly->pdb_id + TP_GUID_BYTES, &stamp, sizeof stamp);
    assembly->has_pdb_id = !data.failed;
    assembly->windows_pdb = !portable;
}

static void read_debug_entry(tp_assembly *assembly, tp_cursor entry)
{
    tp_cursor_skip(&entry, sizeof(uint32_t)); /* characteristics */
    uint32_t stamp = tp_cursor_u32(&entry);
    tp_cursor_skip(&entry, sizeof(uint16_t)); /* major version */
    uint16_t minor_version = tp_cursor_u16(&entry);
    uint32_t type = tp_cursor_u32(&entry);
    uint32_t size = tp_cursor_u32(&entry);
    tp_cursor data = contents(assembly, (directory){tp_cursor_u32(&entry), size});

    if (type == DEBUG_CODEVIEW) {
        read_codeview(assembly, data, stamp, minor_version == PORTABLE_MINOR_VERSION);
    } else if (type == DEBUG_EMBEDDED_PDB && tp_cursor_u32(&data) == EMBEDDED_MAGIC) {
        assembly->embedded_bytes = tp_cursor_u32(&data);
        assembly->embedded_pdb = data;
    } else if (type == DEBUG_PDB_CHECKSUM) {
        (void)tp_cursor_cstring(&data); /* the algorithm, which the length tells too */
        assembly->pdb_checksum = data;
    }
}

static bool damaged(const char *name, const char *problem, tp_error *error)
{
    return tp_fail(error, TP_EXIT_FAILED, "%s is damaged: %s. Copy it again from the build.", name,
                   problem);
}

bool tp_assembly_open(tp_assembly *assembly, tp_cursor bytes, const char *name, tp_error *error)
{
    tp_cursor none = tp_cursor_over(NULL, 0);
    tp_cursor start = bytes;
    uint32_t magic = tp_cursor_u32(&start);
    bool pe = (uint16_t)magic == DOS_MAGIC;
    *assembly = (tp_assembly){.image = magic == WASM_MAGIC ? unwrap_wasm(bytes) : bytes,
                              .sections = none,
                              .pdb_checksum = none,
                              .embedded_pdb = none};

    directories found = {0};
    bool readable = pe ? read_pe_headers(assembly, &found) : read_webcil_headers(assembly, &found);
    if (!readable && (pe || magic == WEBCIL_MAGIC))
        return damaged(name, "its headers are incomplete", error);
    if (!readable || found.cli.rva == 0)
        return tp_fail(error, TP_EXIT_FAILED,
                       "%s is not a .NET assembly. Give the .dll or Webcil file that ran.", name);

    tp_cursor cli = contents(assembly, found.cli);
    assembly->native_header = follow(assembly, cli, CLI_NATIVE_HEADER_OFFSET);
    tp_cursor_skip(&cli, CLI_METADATA_OFFSET);
    tp_cursor metadata = contents(assembly, read_directory(&cli));
    if (cli.failed || metadata.failed)
        return damaged(name, "its metadata lies outside the file", error);

    tp_cursor debug = found.debug.size > 0 ? contents(assembly, found.debug) : none;
    if (debug.failed)
        return damaged(name, "its debug directory lies outside the file", error);
    for (unsigned i = 0; i < MAX_DEBUG_ENTRIES && tp_cursor_left(&debug) > 0; i++)
        read_debug_entry(assembly, tp_cursor_split(&debug, DEBUG_ENTRY_BYTES));
    return tp_metadata_open(&assembly->metadata, metadata, name, error);
}

/* Its one export is its header. */
bool tp_assembly_open_composite(tp_assembly *assembly, tp_cursor bytes)
{
    tp_cursor none = tp_cursor_over(NULL, 0);
    *assembly = (tp_assembly){
        .metadata = {.strings = none, .user_strings = none, .blobs = none, .guids = none},
        .image = bytes,
        .sections = none,
        .pdb_checksum = none,
        .embedded_pdb = none};
    directories found = {0};
    if (!read_pe_headers(assembly, &found) || found.exports.rva == 0)
        return false;
    tp_cursor addresses =
        follow(assembly, contents(assembly, found.exports), EXPORTED_ADDRESSES_OFFSET);
    assembly->native_header = follow(assembly, addresses, 0);
    return !assembly->native_header.failed;
}
