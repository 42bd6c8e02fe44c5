#include "tool/record/sampler/unwind/pe_code.h"

enum {
    DOS_SIGNATURE = 0x5A4D,
    PE_SIGNATURE = 0x4550,
    PE_HEADER_POINTER = 0x3C,
    /* From the PE header of a 64-bit image. */
    SECTION_COUNT = 6,
    OPTIONAL_HEADER_SIZE = 20,
    OPTIONAL_HEADER = 24,
    EXCEPTION_DIRECTORY = 160,
    SECTION_BYTES = 40,
    SECTION_ADDRESS = 12,

    HEADER_BYTES = 2048,
    MAX_TABLE_BYTES = 256 << 20,
    BUNDLE_ALIGNMENT = 16,
    SEARCH_BYTES = 32 << 10,
};

static uint32_t u32_at(tp_cursor bytes, uint64_t offset)
{
    tp_cursor_skip(&bytes, offset);
    return tp_cursor_u32(&bytes);
}

static size_t read_image(void *self, uint64_t address, void *out, size_t size)
{
    const tp_pe_code *image = self;
    TP_EACH (section, image->sections) {
        uint64_t offset = address - section->address;
        if (offset < section->size)
            return image->file.read(image->file.self, section->file_offset + offset, out,
                                    (size_t)TP_MIN((uint64_t)size, section->size - offset));
    }
    return 0;
}

static const tp_pe_section *section_at(const tp_pe_code *image, uint64_t file_offset)
{
    TP_EACH (section, image->sections)
        if (file_offset - section->file_offset < section->size)
            return section;
    return NULL;
}

/* False unless an image begins at `start` and holds `file_offset`. */
static bool read_tables(tp_pe_code *image, uint64_t start, uint64_t file_offset)
{
    uint8_t bytes[HEADER_BYTES];
    tp_cursor header =
        tp_cursor_over(bytes, image->file.read(image->file.self, start, bytes, sizeof bytes));
    tp_cursor_skip(&header, u32_at(header, PE_HEADER_POINTER));
    if (u32_at(header, 0) != PE_SIGNATURE)
        return false;
    tp_cursor sections = header;
    tp_cursor_skip(&sections, OPTIONAL_HEADER + (uint16_t)u32_at(header, OPTIONAL_HEADER_SIZE));
    image->sections.count = 0;
    for (uint16_t left = (uint16_t)u32_at(header, SECTION_COUNT); left > 0 && !sections.failed;
         left--) {
        tp_cursor row = tp_cursor_split(&sections, SECTION_BYTES);
        tp_cursor_skip(&row, SECTION_ADDRESS);
        tp_pe_section section = {.address = tp_cursor_u32(&row)};
        section.size = tp_cursor_u32(&row);
        section.file_offset = start + tp_cursor_u32(&row);
        TP_PUSH(image->sections, section);
    }
    uint32_t table = u32_at(header, EXCEPTION_DIRECTORY);
    uint32_t table_bytes = u32_at(header, EXCEPTION_DIRECTORY + sizeof table);
    size_t rows = table_bytes / sizeof(tp_function_row);
    if (!section_at(image, file_offset) || rows == 0 || table_bytes > MAX_TABLE_BYTES)
        return false;
    TP_RESERVE(image->rows, rows);
    image->rows.count =
        read_image(image, table, image->rows.items, rows * sizeof(tp_function_row)) /
        sizeof(tp_function_row);
    return true;
}

void tp_pe_code_open(tp_pe_code *image, tp_byte_source file, uint64_t file_offset)
{
    *image = (tp_pe_code){.file = file};
    if (read_tables(image, 0, file_offset))
        return;
    /* A single-file app holds many images, and the one that we want is the last to begin. */
    uint16_t pairs[SEARCH_BYTES / sizeof(uint16_t)];
    for (uint64_t end = file_offset - file_offset % BUNDLE_ALIGNMENT; end > 0;) {
        size_t size = (size_t)TP_MIN(end, (uint64_t)sizeof pairs);
        end -= size;
        if (file.read(file.self, end, pairs, size) != size)
            return;
        while (size > 0) {
            size -= BUNDLE_ALIGNMENT;
            if (pairs[size / sizeof *pairs] == DOS_SIGNATURE &&
                read_tables(image, end + size, file_offset))
                return;
        }
    }
}

void tp_pe_code_free(tp_pe_code *image)
{
    TP_VEC_FREE(image->sections);
    TP_VEC_FREE(image->rows);
}

tp_unwind_rule tp_pe_rule_at(tp_pe_code *image, uint64_t file_offset, bool is_leaf)
{
    const tp_pe_section *section = section_at(image, file_offset);
    if (!section || image->rows.count == 0)
        return (tp_unwind_rule){.kind = TP_RULE_UNKNOWN};
    tp_function_table table = {
        .code = {image, read_image}, .rows = image->rows.items, .count = image->rows.count};
    return tp_x64_managed_rule(&table, section->address + (file_offset - section->file_offset),
                               is_leaf);
}
