#include "tool/host/diagnostic_socket.h"

#include "tool/base/text.h"
#include "tool/base/units.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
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

char *tp_discover_folder(pid_t pid)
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
    char *folder = tp_discover_folder(found->process.pid);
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

bool tp_discover_is_forbidden(const char *socket_path)
{
    /* Plain access() would ignore the capabilities of a user other than root. */
    return faccessat(AT_FDCWD, socket_path, W_OK, AT_EACCESS) != 0 && errno == EACCES;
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
