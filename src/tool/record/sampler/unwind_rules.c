#include "tool/record/sampler/unwind_rules.h"

#include "tool/base/text.h"
#include "tool/record/sampler/unwind/dwarf_rules.h"
#include "tool/record/sampler/unwind/jit_code.h"
#include "tool/record/sampler/unwind/pe_code.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    MAX_CACHED_ADDRESSES = 1 << 17,
    MAX_FORGOTTEN_BYTES = 1 << 16, /* beyond this, forgetting all is quicker */
};

typedef struct unwind_file {
    tp_dwarf_rules *native;
    int fd; /* of precompiled code. It is not mapped, as it may be truncated while we record. */
    tp_pe_code precompiled;
} unwind_file;

void tp_unwind_files_free(tp_unwind_files *files)
{
    TP_EACH (file, files->files) {
        tp_dwarf_rules_free((*file)->native);
        tp_pe_code_free(&(*file)->precompiled);
        if ((*file)->fd >= 0)
            close((*file)->fd);
        free(*file);
    }
    TP_VEC_FREE(files->files);
    TP_VEC_FREE(files->rules);
    tp_intern_free(&files->file_keys);
    tp_intern_free(&files->rule_keys);
}

static size_t read_file(void *fd, uint64_t offset, void *out, size_t size)
{
    ssize_t count = pread(*(int *)fd, out, size, (off_t)offset);
    return count < 0 ? 0 : (size_t)count;
}

static unwind_file *open_file(const tp_region *region, uint32_t pid, uint64_t file_offset)
{
    unwind_file *file = tp_alloc(1, sizeof *file);
    char *path = tp_native_file_path(pid, &region->mapping);
    file->fd = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    free(path);
    if (strcmp(region->mapping.path, TP_VDSO_PATH) == 0) {
        tp_mapped_file vdso = tp_own_vdso();
        file->native = tp_dwarf_rules_borrow(tp_cursor_over(vdso.bytes, vdso.size));
    } else if (region->image && file->fd >= 0) {
        file->native = tp_dwarf_rules_read(file->fd);
        close(file->fd);
        file->fd = -1;
    } else if (!TP_MACHINE_OWN.is_arm64) {
        tp_pe_code_open(&file->precompiled, (tp_byte_source){&file->fd, read_file}, file_offset);
    }
    return file;
}

static unwind_file *file_of(tp_unwind_rules *rules, const tp_region *region, uint64_t file_offset)
{
    tp_unwind_files *files = rules->files;
    const tp_mapping *mapping = &region->mapping;
    /* The path is interned. */
    const uint64_t key[] = {region->file_version, mapping->file_offset, (uintptr_t)mapping->path};
    uint32_t index = tp_intern(&files->file_keys, key, sizeof key);
    if (index == files->files.count)
        TP_PUSH(files->files, open_file(region, rules->space->stream->pid, file_offset));
    return files->files.items[index];
}

void tp_unwind_rules_open_code(tp_unwind_rules *rules, uint32_t pid)
{
    char *path = tp_format("/proc/%u/fd", pid);
    DIR *folder = opendir(path);
    free(path);
    if (rules->has_code_file)
        close(rules->code_file);
    rules->has_code_file = false;
    for (const struct dirent *entry;
         folder && !rules->has_code_file && (entry = readdir(folder));) {
        char target[sizeof TP_RUNTIME_MEMORY_PATH] = "";
        if (readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) < 0 ||
            strcmp(target, TP_RUNTIME_MEMORY_PATH) != 0)
            continue;
        rules->code_file = openat(dirfd(folder), entry->d_name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        rules->has_code_file = rules->code_file >= 0;
    }
    if (folder)
        closedir(folder);
}

/* The runtime's shared memory can be read by whoever may sample the process, even after its exit.
 * Its other memory takes the right to debug it. Neither way stops it. */
static size_t read_memory(void *self, uint64_t address, void *out, size_t size)
{
    tp_unwind_rules *rules = self;
    const tp_mapping *shared = tp_address_space_runtime_memory(rules->space, address);
    if (shared && rules->has_code_file)
        return read_file(&rules->code_file, shared->file_offset + (address - shared->start), out,
                         size);
    struct iovec local = {out, size};
    struct iovec remote = {(void *)(uintptr_t)address, size};
    ssize_t count = process_vm_readv((pid_t)rules->space->stream->pid, &local, 1, &remote, 1, 0);
    return count < 0 ? 0 : (size_t)count;
}

static tp_unwind_rule generated_rule(tp_unwind_rules *rules, const tp_mapping *heap,
                                     uint64_t address, bool is_leaf)
{
    tp_byte_source memory = {rules, read_memory};
    /* Another JIT's code looks like a stub. Only the runtime's own memory is sure to hold none. */
    bool is_runtimes = tp_text_starts_with(heap->path, TP_RUNTIME_MEMORY_PATH);
    if (TP_MACHINE_OWN.is_arm64)
        return tp_arm64_managed_rule(memory, address, is_leaf);
    tp_unwind_rule rule = tp_jit_rule_at(memory, heap->start, address, is_leaf);
    if (rule.kind == TP_RULE_STUB && !is_runtimes)
        rule.kind = TP_RULE_UNKNOWN;
    return rule;
}

static tp_unwind_rule look_up(tp_unwind_rules *rules, uint64_t address, bool is_leaf)
{
    const tp_region *region = tp_address_space_region(rules->space, address);
    if (!region)
        return (tp_unwind_rule){.kind = TP_RULE_NOT_CODE};
    const tp_mapping *mapping = &region->mapping;
    if (tp_is_generated_code(mapping->path))
        return generated_rule(rules, mapping, address, is_leaf);
    uint64_t file_offset = mapping->file_offset + (address - mapping->start);
    unwind_file *file = file_of(rules, region, file_offset);
    if (region->image)
        return tp_dwarf_rule_at(file->native, TP_MACHINE_OWN,
                                region->image->origin + (address - mapping->start));
    if (TP_MACHINE_OWN.is_arm64)
        return tp_arm64_managed_rule((tp_byte_source){&file->fd, read_file}, file_offset, is_leaf);
    return tp_pe_rule_at(&file->precompiled, file_offset, is_leaf);
}

static uint64_t key_of(uint64_t address, bool is_leaf)
{
    return address << 1 | is_leaf;
}

static tp_unwind_rule find_rule(void *self, uint64_t address, bool is_leaf)
{
    tp_unwind_rules *rules = self;
    tp_unwind_files *files = rules->files;
    if (address >= TP_KERNEL_START)
        return (tp_unwind_rule){.kind = TP_RULE_NOT_CODE};
    uint64_t known = tp_map_get(&rules->found, key_of(address, is_leaf));
    if (known)
        return files->rules.items[known - 1];
    tp_unwind_rule rule = look_up(rules, address, is_leaf);
    if (rule.kind == TP_RULE_NOT_CODE)
        return rule;
    uint32_t index = tp_intern(&files->rule_keys, &rule, sizeof rule);
    if (index == files->rules.count)
        TP_PUSH(files->rules, rule);
    *tp_map_at(&rules->found, key_of(address, is_leaf)) = index + 1;
    return rule;
}

tp_rule_source tp_unwind_rules_source(tp_unwind_rules *rules)
{
    if (rules->generation != rules->space->generation || rules->found.count > MAX_CACHED_ADDRESSES)
        tp_map_clear(&rules->found);
    rules->generation = rules->space->generation;
    return (tp_rule_source){rules, find_rule};
}

void tp_unwind_rules_prefetch(const tp_unwind_rules *rules, const tp_user_sample *sample)
{
    for (uint32_t i = 0; i < sample->chain_depth; i++)
        tp_map_prefetch(&rules->found, key_of(sample->chain[i] - 1, false));
}

void tp_unwind_rules_forget(tp_unwind_rules *rules, uint64_t start, uint64_t size)
{
    if (size > MAX_FORGOTTEN_BYTES) {
        tp_map_clear(&rules->found);
        return;
    }
    for (uint64_t key = key_of(start, false); key < key_of(start + size, false); key++)
        tp_map_remove(&rules->found, key);
}

void tp_unwind_rules_free(tp_unwind_rules *rules)
{
    tp_map_free(&rules->found);
    if (rules->has_code_file)
        close(rules->code_file);
}
