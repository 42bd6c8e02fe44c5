/* The loaded modules, and the function symbols of those that stacks have led into. */
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/elf.h"
#include "library/os/posix.h"
#include "library/os/profiling.h"

/* Present only in a program that has a C++ runtime, and so C++ names. */
__attribute__((weak)) char *__cxa_demangle(const char *name, char *out, size_t *size, int *status);

typedef struct module {
    tp_native_module facts; /* first, so that a pointer to it is one to the module */
    struct module *next;
    bool is_program;
    bool has_been_read;
    void *file;
    size_t file_bytes;
    tp_buffer symbols; /* of tp_elf_symbol, by address */
    char build_id[TP_ELF_BUILD_ID_TEXT_BYTES];
    char path[];
} module;

/* Newest first. An unloaded module stays until another takes its place, for records still waiting.
 */
static module *modules;
static uint64_t last_id;
static uint64_t load_count; /* the loader's, as of the last refresh */
static char *demangled;

static void free_module(module *freed)
{
    tp_os_pages_free(freed->file, freed->file_bytes);
    tp_buffer_free(&freed->symbols);
    free(freed);
}

/* Removes the modules that the new one replaces. False if it is known already. */
static bool make_way(const tp_native_module *loaded)
{
    for (module **link = &modules; *link;) {
        module *known = *link;
        const tp_native_module *facts = &known->facts;
        if (facts->start == loaded->start && facts->size == loaded->size &&
            (known->is_program || strcmp(facts->path, loaded->path) == 0))
            return false;
        if (facts->start < loaded->start + loaded->size &&
            loaded->start < facts->start + facts->size) {
            *link = known->next;
            free_module(known);
        } else {
            link = &known->next;
        }
    }
    return true;
}

static void add_module(tp_native_module facts)
{
    char program[PATH_MAX];
    bool is_program = *facts.path == '\0';
    if (is_program) {
        ssize_t length = readlink("/proc/self/exe", program, sizeof program - 1);
        program[length < 0 ? 0 : length] = '\0';
        facts.path = program;
    }
    size_t path_bytes = strlen(facts.path) + 1;
    module *added = calloc(1, sizeof *added + path_bytes);
    if (!added)
        return;
    facts.id = ++last_id;
    facts.path = memcpy(added->path, facts.path, path_bytes);
    facts.build_id = added->build_id;
    added->facts = facts;
    added->is_program = is_program;
    added->next = modules;
    modules = added;
}

static int note_module(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    *(uint64_t *)context = info->dlpi_adds;
    if (info->dlpi_adds == load_count)
        return 1;
    uint64_t start = UINT64_MAX;
    uint64_t end = 0;
    for (size_t at = 0; at < info->dlpi_phnum; at++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[at];
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X)) {
            start = TP_MIN(start, segment->p_vaddr);
            end = TP_MAX(end, segment->p_vaddr + segment->p_memsz);
        }
    }
    const tp_native_module facts = {.start = info->dlpi_addr + start,
                                    .size = end - start,
                                    .load_bias = info->dlpi_addr,
                                    .path = info->dlpi_name};
    if (end != 0 && make_way(&facts))
        add_module(facts);
    return 0;
}

uint64_t tp_os_modules_refresh(void)
{
    uint64_t count = 0;
    dl_iterate_phdr(note_module, &count);
    load_count = count;
    return last_id;
}

void tp_os_modules_release(void)
{
    while (modules) {
        module *freed = modules;
        modules = freed->next;
        free_module(freed);
    }
    free(demangled);
    demangled = NULL;
    load_count = last_id = 0;
}

static bool open_image(module *subject, tp_elf *elf)
{
    if (subject->facts.load_bias == getauxval(AT_SYSINFO_EHDR) && !subject->is_program) {
        /* The vDSO has no file, but it is mapped whole, and its section headers come last. */
        const ElfW(Ehdr) *header =
            (const void *)subject->facts.load_bias; // NOLINT(performance-no-int-to-ptr)
        return tp_elf_open(elf, header,
                           header->e_shoff + (size_t)header->e_shnum * header->e_shentsize);
    }
    int file = open(subject->is_program ? "/proc/self/exe" : subject->path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    void *bytes = file >= 0 && fstat(file, &status) == 0
                      ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0)
                      : MAP_FAILED;
    tp_os_close(file);
    if (bytes == MAP_FAILED)
        return false;
    subject->file = bytes;
    subject->file_bytes = (size_t)status.st_size;
    return tp_elf_open(elf, bytes, subject->file_bytes);
}

/* A library that was replaced on disk after it was loaded would give wrong names. */
static bool matches_memory(const module *subject, const tp_elf *elf)
{
    uint64_t address = 0;
    tp_cursor note = tp_elf_section(elf, ".note.gnu.build-id", &address);
    uint8_t loaded[2 * TP_ELF_MAX_BUILD_ID_BYTES];
    size_t size = TP_MIN(tp_cursor_left(&note), sizeof loaded);
    return !tp_posix_read_memory(subject->facts.load_bias + address, loaded, size) ||
           memcmp(loaded, note.at, size) == 0;
}

/* Among aliases the last is chosen: an exported name, and the one with the fewest underscores. */
static int compare_symbols(const void *left_pointer, const void *right_pointer)
{
    const tp_elf_symbol *left = left_pointer;
    const tp_elf_symbol *right = right_pointer;
    if (left->address != right->address)
        return left->address < right->address ? -1 : 1;
    int by_underscores = (int)strspn(right->name, "_") - (int)strspn(left->name, "_");
    return by_underscores ? by_underscores : left->global - right->global;
}

static void read_symbols(module *subject)
{
    subject->has_been_read = true;
    tp_elf elf;
    if (!open_image(subject, &elf) || !matches_memory(subject, &elf))
        return;
    tp_elf_build_id(&elf, subject->build_id);
    tp_elf_symbols table = tp_elf_symbol_table(&elf);
    for (tp_elf_symbol symbol; tp_elf_next_function(&table, &symbol);) {
        if (symbol.size > 0)
            tp_buffer_put(&subject->symbols, &symbol, sizeof symbol);
    }
    if (subject->symbols.size > 0)
        qsort(subject->symbols.bytes, subject->symbols.size / sizeof(tp_elf_symbol),
              sizeof(tp_elf_symbol), compare_symbols);
}

const tp_native_module *tp_os_find_module(uint64_t address)
{
    module *found = modules;
    while (found && address - found->facts.start >= found->facts.size)
        found = found->next;
    if (found && !found->has_been_read)
        read_symbols(found);
    return found ? &found->facts : NULL;
}

/* A C++ name without its parameters, where the program can demangle it. */
static const char *readable_name(const char *name)
{
    if (!__cxa_demangle || strncmp(name, "_Z", 2) != 0)
        return name;
    free(demangled);
    int status = 0;
    demangled = __cxa_demangle(name, NULL, NULL, &status);
    int depth = 0;
    for (char *at = demangled ? strrchr(demangled, ')') : NULL; at && at > demangled; at--) {
        depth += (*at == ')') - (*at == '(');
        if (depth == 0) {
            *at = '\0';
            break;
        }
    }
    return demangled ? demangled : name;
}

bool tp_os_find_function(const tp_native_module *facts, uint64_t address,
                         tp_loaded_function *function)
{
    const tp_buffer *table = &((const module *)facts)->symbols;
    const tp_elf_symbol *symbols = (const tp_elf_symbol *)(const void *)table->bytes;
    uint64_t wanted = address - facts->load_bias;
    size_t after = 0; /* the first symbol that starts after the address */
    for (size_t end = table->size / sizeof *symbols; after < end;) {
        size_t middle = after + (end - after) / 2;
        if (symbols[middle].address <= wanted)
            after = middle + 1;
        else
            end = middle;
    }
    const tp_elf_symbol *symbol = after > 0 ? &symbols[after - 1] : NULL;
    if (!symbol || wanted - symbol->address >= symbol->size)
        return false;
    *function = (tp_loaded_function){symbol->address + facts->load_bias, symbol->size,
                                     readable_name(symbol->name)};
    return true;
}
