#include "tool/record/sampler/native_symbols.h"

#include "tool/base/radix_sort.h"
#include "tool/symbols/debug_file.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    /* A symbol without a size runs to the next one, unless that is implausibly far. */
    MAX_UNSIZED_BYTES = 64 << 10,
};

/* Of several names for one address, the likeliest to be the one in the source comes first. */
static int compare_aliases(const tp_native_function *a, const tp_native_function *b)
{
    int order = TP_COMPARE(b->size > 0, a->size > 0);
    order = order ? order : TP_COMPARE(b->global, a->global);
    order = order ? order : TP_COMPARE(strspn(a->name, "_"), strspn(b->name, "_"));
    order = order ? order : TP_COMPARE(strlen(a->name), strlen(b->name));
    return order ? order : strcmp(a->name, b->name);
}

/* The kernel's long table usually is. */
static bool in_address_order(const tp_native_image *image)
{
    for (size_t i = 1; i < image->functions.count; i++)
        if (image->functions.items[i].address < image->functions.items[i - 1].address)
            return false;
    return true;
}

static uint64_t address_key(const void *function)
{
    return ((const tp_native_function *)function)->address;
}

void tp_native_image_index(tp_native_image *image, bool gaps)
{
    if (!in_address_order(image))
        TP_RADIX_SORT(image->functions, address_key);
    tp_native_function *functions = image->functions.items;
    size_t kept = 0;
    for (size_t i = 0; i < image->functions.count; i++) {
        if (kept > 0) {
            tp_native_function *previous = &functions[kept - 1];
            uint64_t distance = functions[i].address - previous->address;
            if (distance == 0 && compare_aliases(&functions[i], previous) < 0)
                *previous = functions[i];
            if (distance == 0)
                continue;
            if (previous->size == 0 && !gaps && distance <= MAX_UNSIZED_BYTES)
                previous->size = distance;
        }
        functions[kept++] = functions[i];
    }
    image->functions.count = kept;
}

/* Copies the names, as the file may be truncated while we record. */
static void add_symbols(tp_native_image *image, tp_elf_symbols table)
{
    tp_buffer_put(&image->names, table.names.at, tp_cursor_left(&table.names));
    if (image->names.failed)
        tp_out_of_memory();
    for (tp_elf_symbol symbol; tp_elf_next_function(&table, &symbol);) {
        char *name = (char *)image->names.bytes + (symbol.name - (const char *)table.names.at);
        *strchrnul(name, '@') = '\0'; /* a version, as in "read@@GLIBC_2.2.5" */
        TP_PUSH(image->functions,
                (tp_native_function){symbol.address, symbol.size, name, symbol.global});
    }
    image->has_all_symbols = table.complete;
    tp_native_image_index(image, !table.complete);
}

static void add_linker_stubs(tp_native_image *image, const tp_elf *elf)
{
    static const char *const sections[] = {".plt", ".plt.sec", ".plt.got"};
    for (size_t i = 0; i < TP_COUNT_OF(sections); i++) {
        tp_native_function stubs = {.name = "[linker stub]"};
        tp_cursor code = tp_elf_section(elf, sections[i], &stubs.address);
        stubs.size = tp_cursor_left(&code);
        if (stubs.size > 0)
            TP_PUSH(image->functions, stubs);
    }
}

static bool map_debug_file(const tp_elf *elf, uint32_t pid, const char *path, tp_mapped_file *file)
{
    char *root = tp_format("/proc/%u/root", pid);
    bool found = tp_debug_file_map(elf, root, path, file) || tp_debug_file_map(elf, "", path, file);
    free(root);
    return found;
}

static void read_elf(tp_native_image *image, tp_mapped_file file, uint32_t pid,
                     const tp_mapping *mapping)
{
    tp_elf elf;
    uint64_t bias;
    if (!tp_elf_open(&elf, file.bytes, file.size))
        return;
    image->is_elf = true;
    if (!tp_elf_load_bias(&elf, mapping->start, mapping->file_offset, &bias))
        return;
    image->has_code = true;
    image->origin = mapping->start - bias;
    tp_elf_build_id(&elf, image->build_id);
    add_linker_stubs(image, &elf);
    static const char for_debuggers[] = "DotNetRuntimeInfo";
    tp_cursor exports = tp_elf_section(&elf, ".dynstr", NULL);
    image->holds_runtime = exports.at && memmem(exports.at, tp_cursor_left(&exports), for_debuggers,
                                                sizeof for_debuggers);

    tp_mapped_file debug;
    if (tp_elf_symbol_table(&elf).complete || !map_debug_file(&elf, pid, mapping->path, &debug)) {
        add_symbols(image, tp_elf_symbol_table(&elf));
        return;
    }
    if (tp_elf_open(&elf, debug.bytes, debug.size))
        add_symbols(image, tp_elf_symbol_table(&elf));
    tp_file_unmap(&debug);
}

tp_mapped_file tp_own_vdso(void)
{
    /* Its section table comes last. */
    const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);
    size_t size = header ? header->e_shoff + (size_t)header->e_shnum * header->e_shentsize : 0;
    return (tp_mapped_file){(const uint8_t *)header, size};
}

/* Returns `path`, or frees it. */
static char *if_same(char *path, const tp_mapping *mapping, bool any_inode)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
        (any_inode || status.st_ino == mapping->inode) &&
        faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) == 0)
        return path;
    free(path);
    return NULL;
}

char *tp_native_file_path(uint32_t pid, const tp_mapping *mapping)
{
    if (mapping->path[0] != '/')
        return NULL;
    char *path = if_same(tp_strdup(mapping->path), mapping, false);
    if (!path)
        path = if_same(
            tp_format("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, pid, mapping->start, mapping->end),
            mapping, false);
    if (!path)
        path = if_same(tp_format("/proc/%u/exe", pid), mapping, false);
    /* Some file systems give stat another inode number than the mapping, so the process's own view
     * of the path is trusted as a last resort. The kernel marks the path of a replaced file. */
    return path ? path : if_same(tp_format("/proc/%u/root%s", pid, mapping->path), mapping, true);
}

bool tp_native_map_file(uint32_t pid, const tp_mapping *mapping, tp_mapped_file *file)
{
    char *path = tp_native_file_path(pid, mapping);
    tp_error ignored;
    bool mapped = path && tp_file_map(path, file, &ignored);
    free(path);
    return mapped;
}

uint64_t tp_native_file_version(uint32_t pid, const tp_mapping *mapping)
{
    char *path = tp_native_file_path(pid, mapping);
    struct stat status;
    bool is_found = path && stat(path, &status) == 0;
    free(path);
    if (!is_found)
        return 0;
    uint64_t hash = tp_hash_mix(status.st_ino, (uint64_t)status.st_size);
    return tp_hash_mix(tp_hash_mix(hash, (uint64_t)status.st_ctim.tv_sec),
                       (uint64_t)status.st_ctim.tv_nsec);
}

const tp_native_image *tp_native_image_of(tp_native_symbols *symbols, uint32_t pid,
                                          const tp_mapping *mapping, uint64_t file_version)
{
    char *key =
        tp_format("%" PRIu64 " %" PRIu64 " %s", file_version, mapping->file_offset, mapping->path);
    uint32_t index = tp_intern_text(&symbols->keys, key);
    free(key);
    if (index < symbols->images.count)
        return symbols->images.items[index];

    tp_native_image *image = tp_alloc(1, sizeof *image);
    TP_PUSH(symbols->images, image);
    tp_mapped_file file;
    if (strcmp(mapping->path, TP_VDSO_PATH) == 0) {
        read_elf(image, tp_own_vdso(), pid, mapping);
    } else if (tp_native_map_file(pid, mapping, &file)) {
        read_elf(image, file, pid, mapping);
        tp_file_unmap(&file);
    }
    return image;
}

static int compare_to_function(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const tp_native_function *function = item;
    return address < function->address ? -1 : address - function->address >= function->size;
}

const tp_native_function *tp_native_function_at(const tp_native_image *image, uint64_t address)
{
    if (image->functions.count == 0)
        return NULL;
    return bsearch(&address, image->functions.items, image->functions.count,
                   sizeof(tp_native_function), compare_to_function);
}

void tp_native_image_free(tp_native_image *image)
{
    TP_VEC_FREE(image->functions);
    tp_buffer_free(&image->names);
}

void tp_native_symbols_free(tp_native_symbols *symbols)
{
    TP_EACH (image, symbols->images) {
        tp_native_image_free(*image);
        free(*image);
    }
    TP_VEC_FREE(symbols->images);
    tp_intern_free(&symbols->labels);
    tp_intern_free(&symbols->keys);
    tp_intern_free(&symbols->paths);
}
