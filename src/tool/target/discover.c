#include "tool/target/discover.h"

#include "tool/base/text.h"
#include "tool/base/units.h"
#include "tool/host/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <strings.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define SOCKET_PREFIX "dotnet-diagnostic-"
#define ROUTER_PREFIX "dsrouter-"
#define DIAGNOSTICS_THREAD ".NET EventPipe"
#define DEFAULT_FOLDER "/tmp"

/* File times and process start times come from different, coarse clocks. */
static const int64_t clock_slack_ns = 2LL * TP_NS_PER_S;

/* A socket named dotnet-diagnostic-[dsrouter-]PID-KEY-socket. */
typedef struct socket_file {
    dev_t folder_device;
    ino_t folder_inode;
    char *name;
    long pid;
    uint64_t key;
    bool is_router;
    int64_t age_ns;
} socket_file;

/* Most processes share one folder, which is listed only once. */
typedef struct finder {
    TP_VEC(struct stat) folders;
    TP_VEC(socket_file) sockets;
} finder;

static void free_finder(finder *seen)
{
    TP_EACH (file, seen->sockets)
        free(file->name);
    TP_VEC_FREE(seen->sockets);
    TP_VEC_FREE(seen->folders);
}

const char *tp_temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : DEFAULT_FOLDER;
}

static bool parse_socket_name(const char *name, socket_file *file)
{
    if (!tp_text_starts_with(name, SOCKET_PREFIX))
        return false;
    name += strlen(SOCKET_PREFIX);
    file->is_router = tp_text_starts_with(name, ROUTER_PREFIX);
    char *end;
    file->pid = strtol(name + (file->is_router ? strlen(ROUTER_PREFIX) : 0), &end, 10);
    /* The runtime cuts the name short if the whole path does not fit a socket address. */
    file->key = *end == '-' ? strtoull(end + 1, NULL, 10) : 0;
    return file->pid > 0 && *end == '-';
}

static void list_folder(finder *seen, const char *path, const struct stat *folder)
{
    TP_EACH (listed, seen->folders)
        if (listed->st_dev == folder->st_dev && listed->st_ino == folder->st_ino)
            return;
    TP_PUSH(seen->folders, *folder);
    DIR *directory = opendir(path);
    if (!directory)
        return;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    for (const struct dirent *entry; (entry = readdir(directory));) {
        socket_file file = {.folder_device = folder->st_dev, .folder_inode = folder->st_ino};
        struct stat status;
        if (!parse_socket_name(entry->d_name, &file) ||
            fstatat(dirfd(directory), entry->d_name, &status, 0) != 0 || !S_ISSOCK(status.st_mode))
            continue;
        file.name = tp_strdup(entry->d_name);
        file.age_ns = (now.tv_sec - status.st_mtim.tv_sec) * TP_NS_PER_S + now.tv_nsec -
                      status.st_mtim.tv_nsec;
        TP_PUSH(seen->sockets, file);
    }
    closedir(directory);
}

/* As when a container shares the folder, and a process in it has the same number. */
static bool names_later_start(const socket_file *file, const tp_process *process)
{
    uint64_t age_ticks = (uint64_t)(process->age_ns / tp_process_tick_ns());
    return file->key > process->start_ticks && file->key - process->start_ticks <= age_ticks;
}

/* How well a socket fits a process; 0 if it is another's, or was left behind by an earlier owner
 * of the pid. A runtime's key is its start time. Routers and others choose their own. */
static int fit(const socket_file *file, const tp_process *process)
{
    if (file->pid != process->inner_pid)
        return 0;
    bool is_recent = file->age_ns <= process->age_ns + clock_slack_ns;
    if (file->is_router)
        return is_recent ? 3 : 0;
    return file->key == process->start_ticks ? 2 : is_recent && !names_later_start(file, process);
}

static void search_folder(finder *seen, const char *path, tp_found *found)
{
    struct stat folder;
    if (found->socket_path || stat(path, &folder) != 0)
        return;
    list_folder(seen, path, &folder);
    const socket_file *best = NULL;
    int best_fit = 0;
    TP_EACH (file, seen->sockets) {
        if (file->folder_device != folder.st_dev || file->folder_inode != folder.st_ino)
            continue;
        int file_fit = fit(file, &found->process);
        if (file_fit > best_fit || (best && file_fit == best_fit && file->age_ns < best->age_ns)) {
            best = file;
            best_fit = file_fit;
        }
    }
    if (best) {
        found->socket_path = tp_format("%s/%s", path, best->name);
        found->is_router = best->is_router;
    }
}

/* Where the process puts its socket, by the path that we reach it with. Free it. */
static char *folder_of(pid_t pid)
{
    char *variable = tp_process_getenv(pid, "TMPDIR");
    char *folder = tp_process_path(pid, variable && *variable ? variable : DEFAULT_FOLDER);
    free(variable);
    return folder;
}

static bool discover(finder *seen, pid_t pid, tp_found *found)
{
    *found = (tp_found){0};
    if (!tp_process_read(pid, &found->process))
        return false;
    char *folder = folder_of(found->process.pid);
    search_folder(seen, folder, found);
    free(folder);
    /* Here a socket with the inner pid of another namespace would be some other process's. */
    if (found->process.inner_pid == found->process.pid) {
        search_folder(seen, tp_temporary_folder(), found);
        search_folder(seen, DEFAULT_FOLDER, found);
    }
    return true;
}

bool tp_discover_process(pid_t pid, tp_found *found)
{
    finder seen = {0};
    bool exists = discover(&seen, pid, found);
    free_finder(&seen);
    return exists;
}

tp_found_list tp_discover_all(void)
{
    tp_found_list list = {0};
    DIR *directory = opendir("/proc");
    if (!directory)
        return list;
    finder seen = {0};
    for (const struct dirent *entry; (entry = readdir(directory));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        tp_found found;
        if (pid > 0 && pid != getpid() && discover(&seen, pid, &found))
            TP_PUSH(list, found);
    }
    closedir(directory);
    free_finder(&seen);
    return list;
}

void tp_found_list_free(tp_found_list *list)
{
    TP_EACH (found, *list)
        free(found->socket_path);
    TP_VEC_FREE(*list);
}

bool tp_discover_has_name(const tp_process *process, const char *name)
{
    char *executable = tp_process_executable(process->pid);
    char *title = tp_process_title(process->pid);
    char *assembly = tp_format("%s.dll", title);
    bool has = strcasecmp(name, process->name) == 0 || strcasecmp(name, title) == 0 ||
               strcasecmp(name, assembly) == 0 || strcasecmp(name, tp_path_base(executable)) == 0;
    free(assembly);
    free(title);
    free(executable);
    return has;
}

const char *tp_discover_disabling_variable(pid_t pid)
{
    static const char *const switches[] = {
        "DOTNET_EnableDiagnostics",
        "DOTNET_EnableDiagnostics_IPC",
        "COMPlus_EnableDiagnostics",
        "COMPlus_EnableDiagnostics_IPC",
    };
    for (size_t i = 0; i < TP_COUNT_OF(switches); i++) {
        char *value = tp_process_getenv(pid ? pid : getpid(), switches[i]);
        bool is_off = value && strcmp(value, "0") == 0;
        free(value);
        if (is_off)
            return switches[i];
    }
    return NULL;
}

char *tp_discover_explain(const tp_process *process)
{
    const char *variable = tp_discover_disabling_variable(process->pid);
    if (variable)
        return tp_format("it was started with %s=0. Restart it without that setting", variable);
    if (geteuid() != 0 && process->uid != geteuid())
        return tp_format("it belongs to another user (uid %u). Run as that user, or as root",
                         process->uid);
    char *library = tp_process_runtime_library(process->pid);
    if (!library)
        return tp_strdup("it does not seem to be a .NET program. `tracepipe ps` lists those");
    free(library);
    char *folder = folder_of(process->pid);
    char *reason =
        tp_format("%s is missing, read-only or was cleaned, or runtimeconfig.json turns "
                  "diagnostics off. Restart it with TMPDIR set to a short, writable path",
                  folder);
    free(folder);
    return reason;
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

tp_pids tp_discover_descendants(pid_t ancestor)
{
    tp_pids pids = {0};
    add_children(ancestor, &pids);
    for (size_t i = 0; i < pids.count; i++)
        add_children(pids.items[i], &pids);
    return pids;
}

void tp_discover_diagnostics_threads(pid_t pid, tp_thread_ids *threads)
{
    tp_procfs_threads((uint32_t)pid, threads);
    size_t kept = 0;
    TP_EACH (thread, *threads) {
        char name[TP_THREAD_NAME_BYTES];
        tp_procfs_thread_name((uint32_t)pid, *thread, name);
        if (strcmp(name, DIAGNOSTICS_THREAD) == 0)
            threads->items[kept++] = *thread;
    }
    threads->count = kept;
}
