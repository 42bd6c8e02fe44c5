#include "tool/host/diagnostic_socket.h"
#include "tool/host/folder.h"
#include "tool/host/windows_api.h"

#include <psapi.h>

enum {
    MAX_PROCESSES = 1 << 16
};

static bool pipe_exists(const char *path)
{
    wchar_t *wide = tp_allocated(tp_windows_wide(path));
    bool exists = tp_windows_pipe_exists(wide);
    free(wide);
    return exists;
}

bool tp_discover_process(tp_pid pid, tp_found *found)
{
    static const struct {
        const char *before, *after;
        bool is_router;
    } names[] = {
        {"dotnet-diagnostic-dsrouter-", "", true},
        {"dotnet-diagnostic-", "", false},
        {"tracepipe-diagnostic-", "-0", false},
    };
    *found = (tp_found){0};
    if (!tp_process_read(pid, &found->process))
        return false;
    for (size_t i = 0; i < TP_COUNT_OF(names) && !found->socket_path; i++) {
        char *path = tp_format(TP_PIPE_PREFIX "%s%d%s", names[i].before, pid, names[i].after);
        if (pipe_exists(path))
            *found = (tp_found){found->process, tp_strdup(path), names[i].is_router};
        free(path);
    }
    return true;
}

static int compare_pids(const void *a, const void *b)
{
    return TP_COMPARE(((const tp_found *)a)->process.pid, ((const tp_found *)b)->process.pid);
}

tp_found_list tp_discover_all(void)
{
    tp_found_list all = {0};
    DWORD *pids = tp_alloc(MAX_PROCESSES, sizeof *pids);
    DWORD bytes = 0;
    EnumProcesses(pids, MAX_PROCESSES * sizeof *pids, &bytes);
    tp_found found;
    for (size_t i = 0; i < bytes / sizeof *pids; i++)
        if (pids[i] != tp_own_pid() && tp_discover_process((tp_pid)pids[i], &found))
            TP_PUSH(all, found);
    free(pids);
    TP_SORT(all, compare_pids);
    return all;
}

/* Only connecting would tell, and its error says the same. */
bool tp_discover_is_forbidden(const char *socket_path)
{
    (void)socket_path;
    return false;
}

char *tp_discover_folder(tp_pid pid)
{
    (void)pid;
    return tp_strdup(TP_PIPE_PREFIX);
}

const char *tp_temporary_folder(void)
{
    static char *folder;
    if (!folder)
        folder = tp_folder_of_temporary_files();
    return folder;
}

/* Only the OS sampler asks. */
void tp_discover_diagnostics_threads(tp_pid pid, tp_thread_ids *threads)
{
    (void)pid;
    threads->count = 0;
}
