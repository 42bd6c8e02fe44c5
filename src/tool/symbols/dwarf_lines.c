#include "tool/symbols/dwarf_lines.h"

#include "tool/symbols/debug_file.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <strings.h>

enum {
    MAX_NESTING = 128
};

/* Addresses that a unit or a function covers. */
typedef struct range {
    uint64_t start;
    uint64_t end;
    Dwarf_Die die;
} range;

typedef TP_VEC(range) ranges;

struct tp_dwarf {
    const tp_module *module;
    tp_symbol_server *server;
    tp_mapped_file file;
    Elf *elf;
    Dwarf *debug;
    ranges units;             /* libdw's own lookup needs .debug_aranges, which Clang leaves out */
    TP_VEC(ranges) functions; /* of each unit that has been asked about */
    tp_map functions_of_unit; /* from the unit's offset to an index there, plus 1 */
};

/* Takes over `file`, which must be writable: libelf unpacks sections by changing their headers. */
static bool take_dwarf(tp_dwarf *dwarf, tp_mapped_file file)
{
    dwarf->elf = elf_memory((char *)file.bytes, file.size);
    dwarf->debug = dwarf->elf ? dwarf_begin_elf(dwarf->elf, DWARF_C_READ, NULL) : NULL;
    dwarf->file = file;
    if (dwarf->debug)
        return true;
    elf_end(dwarf->elf);
    dwarf->elf = NULL;
    tp_file_unmap(&dwarf->file);
    return false;
}

static bool is_same_build(const tp_dwarf *dwarf, const tp_elf *elf, const char *path)
{
    const tp_module *module = dwarf->module;
    char build_id[TP_ELF_BUILD_ID_TEXT_BYTES];
    tp_elf_build_id(elf, build_id);
    if (strcasecmp(build_id, module->build_id) == 0)
        return true;
    tp_symbol_warn(dwarf->server,
                   "%s does not match the %s that ran (its build id differs), so it is not used. "
                   "Give the files of that build with --symbols DIR.",
                   path, module->name);
    return false;
}

static bool take_file(void *self, const char *path)
{
    tp_dwarf *dwarf = self;
    tp_mapped_file file;
    tp_error ignored;
    if (!tp_file_map_copy(path, &file, &ignored))
        return false;
    tp_elf elf;
    bool same = tp_elf_open(&elf, file.bytes, file.size) && is_same_build(dwarf, &elf, path);
    tp_cursor units = same ? tp_elf_section(&elf, ".debug_info", NULL) : tp_cursor_over(NULL, 0);
    if (tp_cursor_left(&units) > 0)
        return take_dwarf(dwarf, file);
    tp_mapped_file separate;
    bool found = same && tp_debug_file_map(&elf, "", path, &separate);
    tp_file_unmap(&file);
    return found && take_dwarf(dwarf, separate);
}

static bool search_folder(tp_dwarf *dwarf, const char *folder)
{
    static const char *const endings[] = {"", ".debug", ".dbg"};
    bool taken = false;
    for (size_t i = 0; i < TP_COUNT_OF(endings) && !taken; i++) {
        char *name = tp_format("%s%s", tp_path_base(dwarf->module->path), endings[i]);
        taken = tp_symbol_folder_offer(folder, name, take_file, dwarf);
        free(name);
    }
    return taken;
}

static bool search_by_build_id(tp_dwarf *dwarf, tp_symbol_server *server)
{
    enum {
        KEY_DIGITS = 40
    }; /* shorter ids are padded to this */
    const char *id = dwarf->module->build_id;
    if (strlen(id) <= 2)
        return false;
    char *name = tp_format(".build-id/%.2s/%s.debug", id, id + 2);
    int padding = KEY_DIGITS - (int)TP_MIN(strlen(id), KEY_DIGITS);
    char *key = tp_format("elf-buildid-sym-%s%.*d", id, padding, 0);
    bool taken = false;
    TP_EACH (folder, server->search->folders)
        taken = taken || tp_symbol_folder_offer(*folder, name, take_file, dwarf);
    taken = taken ||
            tp_symbol_stores_offer(server, (tp_symbol_key){"_.debug", key, NULL}, take_file, dwarf);
    free(key);
    free(name);
    return taken;
}

static bool search(tp_dwarf *dwarf, tp_symbol_server *server)
{
    TP_EACH (folder, server->search->folders)
        if (search_folder(dwarf, *folder))
            return true;
    char *own_folder = tp_symbol_folder_of(dwarf->module->path);
    bool taken = *own_folder && search_folder(dwarf, own_folder);
    free(own_folder);
    return taken || search_by_build_id(dwarf, server);
}

static void add_ranges(ranges *all, Dwarf_Die *die)
{
    Dwarf_Addr base;
    Dwarf_Addr start;
    Dwarf_Addr end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
        if (start != 0 && start < end) /* a linker moves what it discards to 0 */
            TP_PUSH(*all, (range){start, end, *die});
}

static int compare_ranges(const void *a, const void *b)
{
    return TP_COMPARE(((const range *)a)->start, ((const range *)b)->start);
}

static int compare_address(const void *address, const void *entry)
{
    uint64_t wanted = *(const uint64_t *)address;
    const range *candidate = entry;
    return wanted < candidate->start ? -1 : wanted >= candidate->end;
}

static Dwarf_Die *die_at(const ranges *all, uint64_t address)
{
    range *found = all->count
                       ? bsearch(&address, all->items, all->count, sizeof(range), compare_address)
                       : NULL;
    return found ? &found->die : NULL;
}

tp_dwarf *tp_dwarf_find(const tp_module *module, tp_symbol_server *server)
{
    elf_version(EV_CURRENT);
    tp_dwarf *dwarf = tp_alloc(1, sizeof *dwarf);
    dwarf->module = module;
    dwarf->server = server;
    if (!*tp_path_base(module->path) || !search(dwarf, server)) {
        free(dwarf);
        return NULL;
    }
    Dwarf_Die die;
    for (Dwarf_CU *unit = NULL;
         !dwarf_get_units(dwarf->debug, unit, &unit, NULL, NULL, &die, NULL);)
        if (die.addr)
            add_ranges(&dwarf->units, &die);
    TP_SORT(dwarf->units, compare_ranges);
    return dwarf;
}

void tp_dwarf_free(tp_dwarf *dwarf)
{
    if (!dwarf)
        return;
    TP_EACH (functions, dwarf->functions)
        TP_VEC_FREE(*functions);
    TP_VEC_FREE(dwarf->functions);
    TP_VEC_FREE(dwarf->units);
    tp_map_free(&dwarf->functions_of_unit);
    dwarf_end(dwarf->debug);
    elf_end(dwarf->elf);
    tp_file_unmap(&dwarf->file);
    free(dwarf);
}

static int add_function(Dwarf_Die *die, void *functions)
{
    add_ranges(functions, die);
    return DWARF_CB_OK;
}

static const ranges *functions_of(tp_dwarf *dwarf, Dwarf_Die *unit)
{
    uint64_t *number = tp_map_at(&dwarf->functions_of_unit, dwarf_dieoffset(unit));
    if (*number == 0) {
        ranges functions = {0};
        (void)dwarf_getfuncs(unit, add_function, &functions, 0);
        TP_SORT(functions, compare_ranges);
        TP_PUSH(dwarf->functions, functions);
        *number = dwarf->functions.count;
    }
    return &dwarf->functions.items[*number - 1];
}

static bool find_child(Dwarf_Die *parent, uint64_t address, Dwarf_Die *child)
{
    for (int status = dwarf_child(parent, child); status == 0;
         status = dwarf_siblingof(child, child))
        if (dwarf_haspc(child, address) > 0)
            return true;
    return false;
}

/* The function at an address and the calls inlined into it there, outermost first. */
static size_t find_calls(Dwarf_Die *function, uint64_t address, Dwarf_Die calls[MAX_NESTING])
{
    size_t count = 0;
    Dwarf_Die scope = calls[count++] = *function;
    Dwarf_Die inner;
    for (unsigned depth = 1; depth < MAX_NESTING && find_child(&scope, address, &inner); depth++) {
        scope = inner;
        if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
            calls[count++] = scope;
    }
    return count;
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static uint32_t number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    (void)dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number);
    return (uint32_t)number;
}

static const char *file_of(Dwarf_Die *unit, uint32_t index)
{
    Dwarf_Files *files;
    size_t count;
    return dwarf_getsrcfiles(unit, &files, &count) == 0 ? dwarf_filesrc(files, index, NULL, NULL)
                                                        : NULL;
}

static void describe(Dwarf_Die *unit, Dwarf_Die *call, tp_dwarf_frame *frame)
{
    frame->function = text_of(call, DW_AT_linkage_name);
    if (!frame->function)
        frame->function = text_of(call, DW_AT_name);
    const char *home = file_of(unit, number_of(call, DW_AT_decl_file));
    bool at_home = home && frame->file && strcmp(home, frame->file) == 0;
    frame->first_line = at_home ? number_of(call, DW_AT_decl_line) : 0;
}

size_t tp_dwarf_resolve(tp_dwarf *dwarf, uint64_t address, tp_dwarf_frame *frames, size_t capacity)
{
    Dwarf_Die *unit = die_at(&dwarf->units, address);
    Dwarf_Line *row = unit ? dwarf_getsrc_die(unit, address) : NULL;
    int line = 0;
    if (!row || dwarf_lineno(row, &line) != 0)
        return 0;
    tp_dwarf_frame frame = {.folder = text_of(unit, DW_AT_comp_dir),
                            .file = dwarf_linesrc(row, NULL, NULL),
                            .line = (uint32_t)line};

    Dwarf_Die *function = die_at(functions_of(dwarf, unit), address);
    if (!function) { /* assembly code */
        frames[0] = frame;
        return 1;
    }
    Dwarf_Die calls[MAX_NESTING];
    size_t count = 0;
    for (size_t left = find_calls(function, address, calls); left-- > 0;) {
        describe(unit, &calls[left], &frame);
        if (left == 0 || count + 1 < capacity)
            frames[count++] = frame;
        frame.file = file_of(unit, number_of(&calls[left], DW_AT_call_file));
        frame.line = number_of(&calls[left], DW_AT_call_line);
    }
    return count;
}
