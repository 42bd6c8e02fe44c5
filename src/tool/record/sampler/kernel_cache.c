/* The file holds the key, the sizes of the rows and of the names, the rows, and the names. */
#include "tool/record/sampler/kernel_cache.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define FORMAT "tracepipe kernel symbols 2\n"

enum {
    MAX_KEY_PART_BYTES = 64
};

typedef struct {
    uint64_t address;
    uint32_t size;
    uint32_t name_offset;
    uint64_t checksum; /* for each row, since a recording reads only a few */
} cached_symbol;

static uint64_t checksum_of(const tp_native_function *function)
{
    uint64_t sum = tp_hash_mix(tp_hash_mix(0, function->address), function->size);
    for (const char *at = function->name; *at; at++)
        sum = tp_hash_mix(sum, (uint8_t)*at);
    return sum;
}

static bool add_to_key(tp_buffer *key, const char *root, const char *file)
{
    char *path = tp_format("%s%s", root, file);
    tp_error ignored;
    bool added = tp_file_read(path, MAX_KEY_PART_BYTES, key, &ignored);
    free(path);
    return added;
}

/* The kernel moves at each boot, and counts an event for each module that comes or goes. */
static bool read_key(tp_buffer *key, const char *root)
{
    tp_buffer_text(key, FORMAT);
    return add_to_key(key, root, "/proc/sys/kernel/random/boot_id") &&
           add_to_key(key, root, "/sys/kernel/uevent_seqnum");
}

/* NULL unless only this user can put files in `folder`. Under sudo it may be another's. */
static char *path_in(const char *folder)
{
    struct stat status;
    if (!folder || stat(folder, &status) != 0 || status.st_uid != geteuid() ||
        status.st_mode & (S_IWGRP | S_IWOTH))
        return NULL;
    return tp_format("%s/tracepipe-kernel-symbols", folder);
}

static char *choose_path(const char *root)
{
    char *run = tp_format("%s/run", root);
    char *path = path_in(getenv("XDG_RUNTIME_DIR"));
    path = path ? path : path_in(run);
    free(run);
    return path;
}

/* False if the file is out of date or cut short. */
static bool find_tables(tp_kernel_cache *cache)
{
    tp_cursor file = tp_cursor_over(cache->file.bytes, cache->file.size);
    const uint8_t *key = tp_cursor_take(&file, cache->key.size);
    uint64_t row_bytes = tp_cursor_u64(&file);
    uint64_t name_bytes = tp_cursor_u64(&file);
    cache->rows = tp_cursor_split(&file, row_bytes);
    cache->names = tp_cursor_split(&file, name_bytes);
    return key && !file.failed && memcmp(key, cache->key.bytes, cache->key.size) == 0;
}

void tp_kernel_cache_open(tp_kernel_cache *cache, const char *root)
{
    *cache = (tp_kernel_cache){0};
    cache->path = read_key(&cache->key, root) ? choose_path(root) : NULL;
    tp_error ignored;
    if (cache->path && tp_file_map(cache->path, &cache->file, &ignored) && !find_tables(cache))
        tp_file_unmap(&cache->file);
}

void tp_kernel_cache_close(tp_kernel_cache *cache)
{
    tp_file_unmap(&cache->file);
    tp_buffer_free(&cache->key);
    free(cache->path);
}

static cached_symbol read_row(const void *bytes)
{
    cached_symbol read;
    memcpy(&read, bytes, sizeof read);
    return read;
}

static int compare_to_row(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    cached_symbol function = read_row(item);
    return address < function.address ? -1 : address - function.address >= function.size;
}

bool tp_kernel_cache_find(const tp_kernel_cache *cache, uint64_t address,
                          tp_native_function *function)
{
    if (!cache->file.bytes)
        return false;
    const void *item =
        bsearch(&address, cache->rows.at, tp_cursor_left(&cache->rows) / sizeof(cached_symbol),
                sizeof(cached_symbol), compare_to_row);
    if (!item)
        return false;
    cached_symbol found = read_row(item);
    tp_cursor name = cache->names;
    tp_cursor_skip(&name, found.name_offset);
    *function = (tp_native_function){found.address, found.size, .name = tp_cursor_cstring(&name)};
    return !name.failed && checksum_of(function) == found.checksum;
}

static void write_tables(FILE *file, const tp_native_function *functions, size_t count)
{
    uint64_t sizes[] = {count * sizeof(cached_symbol), 0};
    for (size_t i = 0; i < count; i++)
        sizes[1] += strlen(functions[i].name) + 1;
    fwrite(sizes, sizeof sizes, 1, file);
    uint32_t name_offset = 0;
    for (const tp_native_function *each = functions; each < functions + count; each++) {
        cached_symbol written = {each->address, (uint32_t)each->size, name_offset,
                                 checksum_of(each)};
        fwrite(&written, sizeof written, 1, file);
        name_offset += (uint32_t)strlen(each->name) + 1;
    }
    for (size_t i = 0; i < count; i++)
        fwrite(functions[i].name, strlen(functions[i].name) + 1, 1, file);
}

void tp_kernel_cache_save(const tp_kernel_cache *cache, const tp_native_function *functions,
                          size_t count)
{
    if (!cache->path || cache->file.bytes || count == 0)
        return;
    /* Only its owner may read this. It is renamed, since another recording may be reading. */
    char *partial = tp_format("%s.XXXXXX", cache->path);
    int fd = mkostemp(partial, O_CLOEXEC);
    if (fd >= 0) {
        FILE *file = fdopen(fd, "wb");
        if (!file)
            tp_out_of_memory();
        fwrite(cache->key.bytes, cache->key.size, 1, file);
        write_tables(file, functions, count);
        tp_error ignored;
        if (!tp_file_close(file, partial, &ignored) || rename(partial, cache->path) != 0)
            unlink(partial);
    }
    free(partial);
}
