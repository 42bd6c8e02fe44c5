#include "tool/host/process.h"

#include "tool/base/memory.h"
#include "tool/base/text.h"
#include "tool/base/units.h"
#include "tool/host/file.h"
#include "tool/host/procfs.h"

#include <limits.h>
#include <time.h>
#include <unistd.h>

enum {
    PROC_FILE_MAX_BYTES = 64 << 20,
    /* Fields of /proc/PID/stat, as proc(5) numbers them. */
    STAT_STATE = 3,
    STAT_PARENT = 4,
    STAT_USER_TIME = 14,
    STAT_SYSTEM_TIME = 15,
    STAT_THREADS = 20,
    STAT_START_TIME = 22,
};

const char *tp_process_file(pid_t pid, const char *file, tp_buffer *out)
{
    char *path = tp_format("/proc/%d/%s", pid, file);
    tp_error ignored;
    tp_buffer_clear(out);
    if (!tp_file_read(path, PROC_FILE_MAX_BYTES, out, &ignored))
        tp_buffer_clear(out);
    free(path);
    return tp_buffer_cstring(out);
}

/* `name_end` is the parenthesis that closes the second field. */
static const char *stat_field(const char *name_end, int field)
{
    const char *at = name_end;
    for (int i = STAT_STATE; i <= field && at; i++)
        at = strchr(at + 1, ' ');
    return at ? at + 1 : "";
}

static bool read_stat(pid_t pid, tp_process *process, tp_buffer *scratch)
{
    const char *name = strchr(tp_process_file(pid, "stat", scratch), '(');
    const char *name_end = name ? strrchr(name, ')') : NULL;
    if (!name_end)
        return false;
    snprintf(process->name, sizeof process->name, "%.*s", (int)(name_end - name - 1), name + 1);
    process->state = *stat_field(name_end, STAT_STATE);
    process->parent = (pid_t)strtol(stat_field(name_end, STAT_PARENT), NULL, 10);
    process->start_ticks = strtoull(stat_field(name_end, STAT_START_TIME), NULL, 10);
    process->cpu_ns = (strtoll(stat_field(name_end, STAT_USER_TIME), NULL, 10) +
                       strtoll(stat_field(name_end, STAT_SYSTEM_TIME), NULL, 10)) *
                      tp_process_tick_ns();
    /* A main thread that has left before the others shows as a zombie too. */
    bool ended = process->state == 'Z' || process->state == 'X';
    return !ended || strtol(stat_field(name_end, STAT_THREADS), NULL, 10) > 1;
}

/* The last number on the line of /proc/PID/status that starts with `key`. */
static long status_number(const char *status, const char *key, long otherwise)
{
    const char *line = strstr(status, key);
    if (!line)
        return otherwise;
    const char *last = line + 1 + strcspn(line + 1, "\n");
    while (last > line && *last != '\t')
        last--;
    return strtol(last, NULL, 10);
}

int64_t tp_process_tick_ns(void)
{
    return TP_NS_PER_S / sysconf(_SC_CLK_TCK);
}

bool tp_process_read(pid_t pid, tp_process *process)
{
    *process = (tp_process){0};
    tp_buffer scratch = {0};
    const char *status = tp_process_file(pid, "status", &scratch);
    process->pid = (pid_t)status_number(status, "\nTgid:", pid);
    process->inner_pid = (pid_t)status_number(status, "\nNStgid:", process->pid);
    process->uid = (uid_t)status_number(status, "\nUid:", 0);
    bool alive = read_stat(process->pid, process, &scratch);
    tp_buffer_free(&scratch);

    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    int64_t start_ns = (int64_t)process->start_ticks * tp_process_tick_ns();
    process->age_ns = now.tv_sec * TP_NS_PER_S + now.tv_nsec - start_ns;
    return alive;
}

bool tp_process_is_alive(pid_t pid)
{
    tp_process process;
    tp_buffer scratch = {0};
    bool alive = read_stat(pid, &process, &scratch);
    tp_buffer_free(&scratch);
    return alive;
}

bool tp_process_descends_from(pid_t pid, pid_t ancestor)
{
    for (tp_process process; tp_process_read(pid, &process); pid = process.parent)
        if (process.parent == ancestor)
            return true;
    return false;
}

static void add_children(pid_t parent, tp_pids *pids)
{
    tp_thread_ids threads = {0};
    tp_buffer text = {0};
    tp_procfs_threads((uint32_t)parent, &threads);
    TP_EACH (thread, threads) {
        char *file = tp_format("task/%u/children", *thread);
        const char *at = tp_process_file(parent, file, &text);
        char *end;
        for (long child; (child = strtol(at, &end, 10)) > 0; at = end)
            TP_PUSH(*pids, (pid_t)child);
        free(file);
    }
    tp_buffer_free(&text);
    TP_VEC_FREE(threads);
}

tp_pids tp_process_descendants(pid_t ancestor)
{
    tp_pids pids = {0};
    add_children(ancestor, &pids);
    for (size_t i = 0; i < pids.count; i++)
        add_children(pids.items[i], &pids);
    return pids;
}

uint32_t tp_own_uid(void)
{
    return geteuid();
}

/* A /proc file of NUL-separated strings. */
typedef struct string_list {
    tp_buffer text;
    TP_VEC(const char *) strings; /* ends with NULL */
} string_list;

static string_list read_strings(pid_t pid, const char *file)
{
    string_list list = {0};
    const char *start = tp_process_file(pid, file, &list.text);
    for (const char *at = start; at < start + list.text.size; at += strlen(at) + 1)
        TP_PUSH(list.strings, at);
    TP_PUSH(list.strings, NULL);
    return list;
}

static void free_strings(string_list *list)
{
    tp_buffer_free(&list->text);
    TP_VEC_FREE(list->strings);
}

char *tp_process_getenv(pid_t pid, const char *name)
{
    string_list environment = read_strings(pid, "environ");
    char *value = NULL;
    for (const char **entry = environment.strings.items; *entry && !value; entry++)
        if (tp_text_starts_with(*entry, name) && (*entry)[strlen(name)] == '=')
            value = tp_strdup(*entry + strlen(name) + 1);
    free_strings(&environment);
    return value;
}

char *tp_process_command_line(pid_t pid)
{
    tp_buffer text = {0};
    tp_process_file(pid, "cmdline", &text);
    for (size_t i = 0; i + 1 < text.size; i++)
        if (text.bytes[i] == '\0')
            text.bytes[i] = ' ';
    char *line = tp_strdup(tp_buffer_cstring(&text));
    tp_buffer_free(&text);
    return line;
}

char *tp_process_executable(pid_t pid)
{
    char *link = tp_format("/proc/%d/exe", pid);
    char path[PATH_MAX];
    ssize_t length = readlink(link, path, sizeof path);
    free(link);
    return tp_format("%.*s", (int)TP_MAX(length, 0), path);
}

char *tp_process_title(pid_t pid)
{
    string_list arguments = read_strings(pid, "cmdline");
    char *title = tp_command_title(arguments.strings.items);
    free_strings(&arguments);
    return title;
}

char *tp_process_path(pid_t pid, const char *path)
{
    return tp_format("/proc/%d/%s%s", pid, *path == '/' ? "root" : "cwd/", path);
}

char *tp_process_runtime_library(pid_t pid)
{
    static const char library[] = "/libcoreclr.so";
    tp_buffer scratch = {0};
    const char *maps = tp_process_file(pid, "maps", &scratch);
    const char *name = strstr(maps, library);
    char *path = NULL;
    if (name) {
        const char *line = memrchr(maps, '\n', (size_t)(name - maps));
        const char *start = strchr(line ? line : maps, '/');
        path = tp_format("%.*s%s", (int)(name - start), start, library);
    }
    tp_buffer_free(&scratch);
    return path;
}
