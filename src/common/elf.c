#include "common/elf.h"

#include <elf.h>

enum {
    NOTE_ALIGNMENT = 4
};

static bool section_at(const tp_elf *elf, size_t index, Elf64_Shdr *section)
{
    tp_cursor entry =
        tp_cursor_slice(elf->sections, (uint64_t)index * sizeof *section, sizeof *section);
    tp_cursor_copy(&entry, section, sizeof *section);
    return !entry.failed;
}

static bool segment_at(const tp_elf *elf, size_t index, Elf64_Phdr *segment)
{
    tp_cursor entry =
        tp_cursor_slice(elf->segments, (uint64_t)index * sizeof *segment, sizeof *segment);
    tp_cursor_copy(&entry, segment, sizeof *segment);
    return !entry.failed;
}

static tp_cursor contents(const tp_elf *elf, const Elf64_Shdr *section)
{
    return tp_cursor_slice(elf->image, section->sh_offset,
                           section->sh_type == SHT_NOBITS ? 0 : section->sh_size);
}

/* Ends a string table at its last NUL, so that a lookup need not search for the terminator. */
static tp_cursor string_table(const tp_elf *elf, size_t index)
{
    Elf64_Shdr section;
    (void)section_at(elf, index, &section);
    tp_cursor table = contents(elf, &section);
    while (table.end > table.at && table.end[-1] != '\0')
        table.end--;
    return table;
}

static const char *string_at(tp_cursor table, uint32_t offset)
{
    return offset < tp_cursor_left(&table) ? (const char *)table.at + offset : "";
}

bool tp_elf_open(tp_elf *elf, const void *bytes, size_t size)
{
    tp_cursor image = tp_cursor_over(bytes, size);
    tp_cursor none = tp_cursor_over(NULL, 0);
    *elf = (tp_elf){image, none, none, none};
    Elf64_Ehdr header;
    tp_cursor_copy(&image, &header, sizeof header);
    if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_ident[EI_DATA] != ELFDATA2LSB)
        return false;
    if (header.e_phentsize == sizeof(Elf64_Phdr))
        elf->segments =
            tp_cursor_slice(elf->image, header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr));
    if (header.e_shentsize == sizeof(Elf64_Shdr))
        elf->sections =
            tp_cursor_slice(elf->image, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
    elf->section_names = string_table(elf, header.e_shstrndx);
    return true;
}

/* Iterates: start with `*position` 0. */
static bool next_segment(const tp_elf *elf, size_t *position, tp_elf_segment *segment)
{
    Elf64_Phdr entry;
    while (segment_at(elf, (*position)++, &entry)) {
        if (entry.p_type != PT_LOAD)
            continue;
        *segment = (tp_elf_segment){entry.p_vaddr, entry.p_offset, entry.p_filesz,
                                    (entry.p_flags & PF_X) != 0};
        return true;
    }
    return false;
}

bool tp_elf_load_bias(const tp_elf *elf, uint64_t start, uint64_t file_offset, uint64_t *bias)
{
    /* A mapping starts on a page boundary, which may lie before its segment. */
    tp_elf_segment segment;
    for (size_t position = 0; next_segment(elf, &position, &segment);) {
        if (segment.executable && file_offset < segment.file_offset + segment.file_bytes) {
            *bias = start - file_offset + segment.file_offset - segment.address;
            return true;
        }
    }
    return false;
}

tp_elf_symbols tp_elf_symbol_table(const tp_elf *elf)
{
    Elf64_Shdr best = {0};
    Elf64_Shdr section;
    for (size_t i = 0; best.sh_type != SHT_SYMTAB && section_at(elf, i, &section); i++)
        if (section.sh_type == SHT_SYMTAB || section.sh_type == SHT_DYNSYM)
            best = section;
    return (tp_elf_symbols){contents(elf, &best), string_table(elf, best.sh_link),
                            best.sh_type == SHT_SYMTAB};
}

static bool next_symbol(tp_elf_symbols *symbols, bool wants_function, tp_elf_symbol *symbol)
{
    Elf64_Sym entry;
    while (tp_cursor_left(&symbols->entries) >= sizeof entry) {
        tp_cursor_copy(&symbols->entries, &entry, sizeof entry);
        unsigned type = ELF64_ST_TYPE(entry.st_info);
        const char *name = string_at(symbols->names, entry.st_name);
        bool is_function = type == STT_FUNC || type == STT_GNU_IFUNC;
        if (is_function != wants_function || entry.st_shndx == SHN_UNDEF || !*name)
            continue;
        *symbol = (tp_elf_symbol){name, entry.st_value, entry.st_size,
                                  ELF64_ST_BIND(entry.st_info) != STB_LOCAL};
        return true;
    }
    return false;
}

bool tp_elf_next_function(tp_elf_symbols *symbols, tp_elf_symbol *symbol)
{
    return next_symbol(symbols, true, symbol);
}

bool tp_elf_next_data(tp_elf_symbols *symbols, tp_elf_symbol *symbol)
{
    return next_symbol(symbols, false, symbol);
}

tp_cursor tp_elf_section(const tp_elf *elf, const char *name, uint64_t *address)
{
    Elf64_Shdr section;
    for (size_t i = 0; section_at(elf, i, &section); i++)
        if (strcmp(string_at(elf->section_names, section.sh_name), name) == 0)
            break;
    if (address)
        *address = section.sh_addr;
    return contents(elf, &section);
}

static tp_cursor take_padded(tp_cursor *notes, uint32_t size)
{
    tp_cursor part = tp_cursor_split(notes, size);
    tp_cursor_skip(notes, (0U - size) % NOTE_ALIGNMENT);
    return part;
}

static tp_cursor find_build_id(tp_cursor notes)
{
    while (tp_cursor_left(&notes) > 0) {
        Elf64_Nhdr note;
        tp_cursor_copy(&notes, &note, sizeof note);
        tp_cursor owner = take_padded(&notes, note.n_namesz);
        tp_cursor value = take_padded(&notes, note.n_descsz);
        if (note.n_type == NT_GNU_BUILD_ID && strcmp(tp_cursor_cstring(&owner), ELF_NOTE_GNU) == 0)
            return value;
    }
    return notes;
}

void tp_elf_build_id(const tp_elf *elf, char text[TP_ELF_BUILD_ID_TEXT_BYTES])
{
    enum {
        MAX_NOTE_BYTES = 4096
    };
    /* A separate debug file keeps the section, and a file without sections keeps the segment. */
    tp_cursor id = find_build_id(tp_elf_section(elf, ".note.gnu.build-id", NULL));
    Elf64_Phdr segment;
    for (size_t i = 0; tp_cursor_left(&id) == 0 && segment_at(elf, i, &segment); i++)
        if (segment.p_type == PT_NOTE && segment.p_filesz <= MAX_NOTE_BYTES)
            id = find_build_id(tp_cursor_slice(elf->image, segment.p_offset, segment.p_filesz));

    static const char digits[] = "0123456789abcdef";
    for (size_t i = 0; i < TP_ELF_MAX_BUILD_ID_BYTES && tp_cursor_left(&id) > 0; i++) {
        uint8_t byte = tp_cursor_u8(&id);
        *text++ = digits[byte >> 4];
        *text++ = digits[byte & 0xF];
    }
    *text = '\0';
}
