/* Names the code and the types of a Native AOT program from its symbol table, when first asked. */
#include "tool/symbols/code_map_private.h"

#include "tool/host/path.h"
#include "tool/symbols/aot_names.h"
#include "tool/symbols/demangle.h"

enum {
    MAX_STRAY_BYTES = 24
};

void tp_code_map_add_aot_program(tp_code_map *map, uint32_t pid, uint64_t load_address,
                                 const char *path, const char *build_id)
{
    uint64_t *known = tp_map_at(&map->aot_programs, pid);
    if (*known)
        return;
    tp_aot_program *program = tp_arena_alloc(&map->arena, sizeof *program);
    *known = (uintptr_t)program;
    program->module = tp_code_map_name_module(map, pid, load_address, path);
    program->module->kind = TP_FUNCTION_NATIVE;
    program->module->load_bias = load_address;
    program->module->build_id = build_id;
    program->module->is_native_aot = true;
}

static void set_path(tp_code_map *map, tp_module *module, const char *path, size_t length)
{
    module->path = tp_intern_lookup(&map->strings, tp_intern(&map->strings, path, length));
    module->name = tp_path_base(module->path);
}

/* The runtime does not terminate the path, so at times a few bytes of its heap follow. The
 * program's name in the command line tells where the path ends. */
static void cut_stray_bytes(tp_code_map *map, uint32_t pid, tp_module *module)
{
    const char *command_line = (const char *)(uintptr_t)tp_map_get(&map->command_lines, pid);
    const char *name = tp_path_base(module->path);
    size_t whole = strlen(name);
    for (size_t length = whole; command_line && length > 0 && whole - length <= MAX_STRAY_BYTES;
         length--) {
        const char *found = memmem(command_line, strlen(command_line), name, length);
        if (found && (found == command_line || found[-1] == '/') && strchr(" ", found[length])) {
            set_path(map, module, module->path, (size_t)(name - module->path) + length);
            return;
        }
    }
}

/* NULL unless the process is such a program, and its symbols are at hand. */
static tp_aot_program *open_program(tp_code_map *map, uint32_t pid)
{
    tp_aot_program *program = (tp_aot_program *)(uintptr_t)tp_map_get(&map->aot_programs, pid);
    if (program && !program->was_sought) {
        program->was_sought = true;
        cut_stray_bytes(map, pid, program->module);
        program->symbols = tp_aot_symbols_open(program->module, map->search);
        const char *path = program->symbols ? tp_aot_symbols_program(program->symbols) : NULL;
        if (path)
            set_path(map, program->module, path, strlen(path));
    }
    return program && program->symbols ? program : NULL;
}

bool tp_code_map_list_aot_code(tp_code_map *map, uint32_t pid)
{
    tp_aot_program *program = open_program(map, pid);
    if (!program || program->is_listed)
        return false;
    program->is_listed = true;
    tp_elf_symbols table = tp_aot_symbols_table(program->symbols);
    for (tp_elf_symbol symbol; tp_elf_next_function(&table, &symbol);) {
        size_t length;
        char *name = tp_demangle(symbol.name, &length);
        tp_code code = {.start = program->module->load_bias + symbol.address,
                        .load_ns = INT64_MIN,
                        .unload_ns = INT64_MAX,
                        .pid = pid,
                        .name = tp_arena_copy(&map->arena, name, length),
                        .arguments = "",
                        .module = program->module};
        code.size = TP_MIN(symbol.size, UINT64_MAX - code.start);
        tp_code_index_add(&map->named, tp_arena_copy(&map->arena, &code, sizeof code),
                          TP_SEEN_ALIVE, INT64_MIN);
        free(name);
    }
    tp_code_index_sort(&map->named);
    return true;
}

const char *tp_code_map_aot_type(tp_code_map *map, uint32_t pid, uint64_t type_id)
{
    tp_aot_program *program = open_program(map, pid);
    const char *symbol =
        program ? tp_aot_symbols_type(program->symbols, type_id - program->module->load_bias)
                : NULL;
    tp_aot_name type = {0};
    const char *name = symbol && tp_aot_demangle_type(symbol, program->module->name, &type)
                           ? tp_intern_string(&map->strings, tp_buffer_cstring(&type.name))
                           : NULL;
    tp_aot_name_free(&type);
    return name;
}

const char *tp_code_map_aot_without_symbols(tp_code_map *map, uint32_t pid)
{
    const tp_aot_program *program =
        (const tp_aot_program *)(uintptr_t)tp_map_get(&map->aot_programs, pid);
    return program && !open_program(map, pid) ? program->module->name : NULL;
}

void tp_code_map_free_aot(tp_code_map *map)
{
    const tp_map_entry *entry;
    for (size_t position = 0; (entry = tp_map_next(&map->aot_programs, &position));)
        tp_aot_symbols_free(((tp_aot_program *)(uintptr_t)entry->value)->symbols);
    tp_map_free(&map->aot_programs);
    tp_map_free(&map->command_lines);
}
