#include "tool/host/memory_limit.h"

#include "tool/base/memory.h"
#include "tool/base/text.h"
#include "tool/host/file.h"

#include <ctype.h>

enum {
    MAX_FILE_BYTES = 1 << 20,
    KIB = 1024
};

typedef struct cgroup_version {
    const char *controller; /* as /proc/PID/cgroup spells it */
    const char *mount;
    const char *limit_file;
    const char *usage_file;
    const char *cache_key; /* in memory.stat: usage that the kernel would give up first */
} cgroup_version;

static const cgroup_version VERSIONS[] = {
    {"::", "/sys/fs/cgroup", "memory.max", "memory.current", "inactive_file "},
    {":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes",
     "total_inactive_file "},
};

/* The rest of the line after `key` in a file, or NULL. The caller frees it. */
static char *read_after(const char *folder, const char *file, const char *key)
{
    char *path = tp_format("%s/%s", folder, file);
    tp_buffer text = {0};
    tp_error ignored;
    const char *found = tp_file_read(path, MAX_FILE_BYTES, &text, &ignored)
                            ? strstr(tp_buffer_cstring(&text), key)
                            : NULL;
    char *rest = NULL;
    if (found) {
        found += strlen(key);
        found += strspn(found, " \t");
        rest = tp_format("%.*s", (int)strcspn(found, "\n"), found);
    }
    tp_buffer_free(&text);
    free(path);
    return rest;
}

static bool read_number(const char *folder, const char *file, const char *key, uint64_t *number)
{
    char *text = read_after(folder, file, key);
    bool found = text && isdigit((unsigned char)*text);
    if (found)
        *number = strtoull(text, NULL, 10) * (tp_text_ends_with(text, "kB") ? KIB : 1);
    free(text);
    return found;
}

static void apply_limit(const char *group, const cgroup_version *version, tp_memory_limit *memory)
{
    uint64_t limit = 0;
    uint64_t used = 0;
    uint64_t cache = 0;
    if (!read_number(group, version->limit_file, "", &limit) ||
        !read_number(group, version->usage_file, "", &used))
        return;
    (void)read_number(group, "memory.stat", version->cache_key, &cache);
    used -= TP_MIN(cache, used);
    uint64_t free_bytes = limit - TP_MIN(used, limit);
    if (free_bytes < memory->free_bytes) {
        memory->free_bytes = free_bytes;
        memory->limit_bytes = limit;
    }
}

/* Every ancestor's limit applies. In a container only the top of the mount may be visible. */
static void apply_limits(const char *root, const char *process, const cgroup_version *version,
                         tp_memory_limit *memory)
{
    char *member_of = read_after(process, "cgroup", version->controller);
    if (!member_of)
        return;
    char *group = tp_format("%s%s%s", root, version->mount, member_of);
    char *below_mount = group + strlen(root) + strlen(version->mount);
    for (char *end = strchr(below_mount, '\0'); end; end = strrchr(below_mount, '/')) {
        *end = '\0';
        apply_limit(group, version, memory);
    }
    free(group);
    free(member_of);
}

bool tp_memory_limit_read(const char *root, pid_t pid, tp_memory_limit *memory)
{
    *memory = (tp_memory_limit){.free_bytes = UINT64_MAX};
    char *process = tp_format("%s/proc/%d", root, (int)pid);
    bool seen = read_number(process, "status", "RssAnon:", &memory->private_bytes);
    (void)read_number(root, "proc/meminfo", "MemAvailable:", &memory->free_bytes);
    for (size_t i = 0; i < TP_COUNT_OF(VERSIONS); i++)
        apply_limits(root, process, &VERSIONS[i], memory);
    free(process);
    return seen;
}
