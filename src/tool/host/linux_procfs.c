#include "tool/host/procfs.h"

#include "tool/host/process.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum {
    PATH_BYTES = 96,
    TEXT_BYTES = 4096,
};

/* One read gives all of a small file in /proc. Leaves "" on failure. */
static void read_text(const char *path, char *text, size_t capacity)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, text, capacity - 1);
    text[TP_MAX(size, 0)] = '\0';
    if (fd >= 0)
        close(fd);
}

static void read_thread_file(uint32_t pid, uint32_t thread, const char *name, char *text,
                             size_t capacity)
{
    char path[PATH_BYTES];
    snprintf(path, sizeof path, "/proc/%u/task/%u/%s", pid, thread, name);
    read_text(path, text, capacity);
}

static const char *skip_words(const char *text, int count)
{
    for (; count > 0; count--) {
        text += strcspn(text, " ");
        text += strspn(text, " ");
    }
    return text;
}

void tp_procfs_threads(uint32_t pid, tp_thread_ids *threads)
{
    char path[PATH_BYTES];
    snprintf(path, sizeof path, "/proc/%u/task", pid);
    threads->count = 0;
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        uint32_t thread = (uint32_t)strtoul(entry->d_name, NULL, 10);
        if (thread != 0)
            TP_PUSH(*threads, thread);
    }
    closedir(folder);
}

void tp_procfs_thread_name(uint32_t pid, uint32_t thread, char name[TP_THREAD_NAME_BYTES])
{
    read_thread_file(pid, thread, "comm", name, TP_THREAD_NAME_BYTES);
    name[strcspn(name, "\n")] = '\0';
}

bool tp_procfs_thread_waits(uint32_t pid, uint32_t thread, uint64_t *cpu_ns, uint64_t *wait_ns)
{
    char text[TEXT_BYTES];
    read_thread_file(pid, thread, "schedstat", text, sizeof text);
    char *rest = NULL;
    *cpu_ns = strtoull(text, &rest, 10);
    *wait_ns = strtoull(rest, NULL, 10);
    return *cpu_ns > 0;
}

bool tp_procfs_thread_cpu_ns(uint32_t pid, uint32_t thread, uint64_t *cpu_ns)
{
    enum {
        WORDS_BEFORE_USER_TIME = 12 /* counting from the parenthesis that ends the name */
    };
    if (tp_procfs_thread_waits(pid, thread, cpu_ns, &(uint64_t){0}))
        return true;

    /* Some kernels keep no scheduler statistics, and have only clock ticks. */
    char text[TEXT_BYTES];
    read_thread_file(pid, thread, "stat", text, sizeof text);
    const char *name_end = strrchr(text, ')');
    if (!name_end)
        return false;
    const char *user = skip_words(name_end, WORDS_BEFORE_USER_TIME);
    uint64_t ticks = strtoull(user, NULL, 10) + strtoull(skip_words(user, 1), NULL, 10);
    *cpu_ns = ticks * (uint64_t)tp_process_tick_ns();
    return true;
}

uint32_t tp_procfs_inner_id(uint32_t pid, uint32_t thread)
{
    char text[TEXT_BYTES];
    read_thread_file(pid, thread, "status", text, sizeof text);
    char *ids = strstr(text, "\nNSpid:\t");
    if (!ids++)
        return thread;
    ids[strcspn(ids, "\n")] = '\0';
    return (uint32_t)strtoul(strrchr(ids, '\t'), NULL, 10);
}

/* With a NULL `wanted`, the executable ones. */
static void read_mappings(uint32_t pid, const char *wanted,
                          void (*found)(void *self, const tp_mapping *mapping), void *self)
{
    enum {
        PERMISSIONS = 1,
        OFFSET = 2,
        INODE = 4,
        PATH = 5
    };
    char path[PATH_BYTES];
    snprintf(path, sizeof path, "/proc/%u/maps", pid);
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, file) > 0;) {
        line[strcspn(line, "\n")] = '\0';
        const char *permissions = skip_words(line, PERMISSIONS);
        if (wanted ? strncmp(skip_words(line, PATH), wanted, strlen(wanted)) != 0
                   : !memchr(permissions, 'x', strcspn(permissions, " ")))
            continue;
        char *dash;
        tp_mapping mapping = {.start = strtoull(line, &dash, 16), .path = skip_words(line, PATH)};
        mapping.end = strtoull(dash + 1, NULL, 16);
        mapping.file_offset = strtoull(skip_words(line, OFFSET), NULL, 16);
        mapping.inode = strtoull(skip_words(line, INODE), NULL, 10);
        found(self, &mapping);
    }
    free(line);
    fclose(file);
}

void tp_procfs_mappings(uint32_t pid, void (*found)(void *self, const tp_mapping *mapping),
                        void *self)
{
    read_mappings(pid, NULL, found, self);
}

void tp_procfs_mappings_of(uint32_t pid, const char *path,
                           void (*found)(void *self, const tp_mapping *mapping), void *self)
{
    read_mappings(pid, path, found, self);
}

long tp_procfs_setting(const char *name, long otherwise)
{
    char path[PATH_BYTES];
    char text[PATH_BYTES];
    snprintf(path, sizeof path, "/proc/sys/kernel/%s", name);
    read_text(path, text, sizeof text);
    return *text ? strtol(text, NULL, 10) : otherwise;
}
