#include "tool/target/discover.h"

#include "tool/base/system.h"
#include "tool/host/file.h"
#include "tool/target/program_kind.h"

#include <strings.h>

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

const char *tp_discover_disabling_variable(tp_pid pid)
{
    static const char *const switches[] = {
        "DOTNET_EnableDiagnostics",
        "DOTNET_EnableDiagnostics_IPC",
        "COMPlus_EnableDiagnostics",
        "COMPlus_EnableDiagnostics_IPC",
    };
    for (size_t i = 0; i < TP_COUNT_OF(switches); i++) {
        char *value = tp_process_getenv(pid ? pid : (tp_pid)tp_own_pid(), switches[i]);
        bool is_off = value && strcmp(value, "0") == 0;
        free(value);
        if (is_off)
            return switches[i];
    }
    return NULL;
}

static char *explain_native(tp_pid pid)
{
    char *executable = tp_process_executable(pid);
    char *reachable = tp_process_path(pid, executable);
    const char *reason = tp_program_lacks_diagnostics(reachable);
    free(reachable);
    free(executable);
    return tp_strdup(reason ? reason
                            : "it does not seem to be a .NET program. `tracepipe ps` lists those");
}

char *tp_discover_explain(const tp_process *process)
{
    const char *variable = tp_discover_disabling_variable(process->pid);
    if (variable)
        return tp_format("it was started with %s=0. Restart it without that setting", variable);
    if (tp_own_uid() != 0 && process->uid != tp_own_uid())
        return tp_format("it belongs to another user (uid %u). Run as that user, or as %s",
                         process->uid, tp_superuser());
    char *library = tp_process_runtime_library(process->pid);
    if (!library)
        return explain_native(process->pid);
    free(library);
    if (!tp_system_is_linux())
        return tp_strdup(
            "runtimeconfig.json turns diagnostics off. Restart it without that setting");
    char *folder = tp_discover_folder(process->pid);
    char *reason =
        tp_format("%s is missing, read-only or was cleaned, or runtimeconfig.json turns "
                  "diagnostics off. Restart it with TMPDIR set to a short, writable path",
                  folder);
    free(folder);
    return reason;
}
