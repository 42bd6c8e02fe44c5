#include "tool/symbols/aot_symbols.h"

#include "tool/base/text.h"
#include "tool/symbols/debug_file.h"

#include <strings.h>

struct tp_aot_symbols {
    char *program;
    tp_mapped_file file;
    tp_elf elf;
    tp_map types; /* from an address to a name */
};

static bool is_build(const tp_elf *elf, const char *wanted)
{
    char id[TP_ELF_BUILD_ID_TEXT_BYTES];
    tp_elf_build_id(elf, id);
    return *id && strncasecmp(id, wanted, strlen(id)) == 0;
}

static bool take_file(tp_aot_symbols *symbols, const char *path, const char *build_id)
{
    tp_mapped_file file;
    tp_error ignored;
    if (!tp_file_is_regular(path) || !tp_file_map(path, &file, &ignored))
        return false;
    tp_elf elf;
    bool same = tp_elf_open(&elf, file.bytes, file.size) && is_build(&elf, build_id);
    if (same && tp_elf_symbol_table(&elf).complete) {
        symbols->file = file;
        return true;
    }
    bool found = same && tp_debug_file_map(&elf, "", path, &symbols->file);
    tp_file_unmap(&file);
    return found;
}

/* Takes over `path`. */
static bool take_program(tp_aot_symbols *symbols, char *path, const char *build_id)
{
    char *beside = tp_format("%s.dbg", path);
    bool taken = take_file(symbols, path, build_id) || take_file(symbols, beside, build_id);
    free(beside);
    if (taken)
        symbols->program = path;
    else
        free(path);
    return taken;
}

static bool search_for(tp_aot_symbols *symbols, const char *path, const char *build_id,
                       const tp_symbol_search *search)
{
    for (size_t i = 0; search && i < search->folders.count; i++)
        if (take_program(symbols, tp_format("%s/%s", search->folders.items[i], tp_path_base(path)),
                         build_id))
            return true;
    return take_program(symbols, tp_strdup(path), build_id);
}

tp_aot_symbols *tp_aot_symbols_open(const tp_module *program, const tp_symbol_search *search)
{
    tp_aot_symbols *symbols = tp_alloc(1, sizeof *symbols);
    bool found = search_for(symbols, program->path, program->build_id, search);
    if (found && tp_elf_open(&symbols->elf, symbols->file.bytes, symbols->file.size))
        return symbols;
    tp_aot_symbols_free(symbols);
    return NULL;
}

void tp_aot_symbols_free(tp_aot_symbols *symbols)
{
    if (!symbols)
        return;
    if (symbols->program)
        tp_file_unmap(&symbols->file);
    tp_map_free(&symbols->types);
    free(symbols->program);
    free(symbols);
}

const char *tp_aot_symbols_program(const tp_aot_symbols *symbols)
{
    return symbols->program;
}

tp_elf_symbols tp_aot_symbols_table(const tp_aot_symbols *symbols)
{
    return tp_elf_symbol_table(&symbols->elf);
}

const char *tp_aot_symbols_type(tp_aot_symbols *symbols, uint64_t address)
{
    if (symbols->types.count == 0) {
        tp_elf_symbols table = tp_aot_symbols_table(symbols);
        for (tp_elf_symbol symbol; tp_elf_next_data(&table, &symbol);)
            if (tp_text_starts_with(symbol.name, "_ZTV"))
                *tp_map_at(&symbols->types, symbol.address) = (uintptr_t)symbol.name;
    }
    return (const char *)(uintptr_t)tp_map_get(&symbols->types, address);
}
