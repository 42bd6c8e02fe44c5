#include "tool/host/windows_supervisor.h"

#include "tool/base/units.h"
#include "tool/host/windows_spawn.h"

#include <inttypes.h>

#define SUPERVISOR_VERB "--supervise-launch"

enum {
    LOOK_MS = 200
};

bool tp_job_is_empty(HANDLE job)
{
    JOBOBJECT_BASIC_ACCOUNTING_INFORMATION counts = {0};
    QueryInformationJobObject(job, JobObjectBasicAccountingInformation, &counts, sizeof counts,
                              NULL);
    return counts.ActiveProcesses == 0;
}

HANDLE tp_supervisor_start(const tp_port *port, HANDLE job)
{
    HANDLE tool = OpenProcess(SYNCHRONIZE, FALSE, GetCurrentProcessId());
    char *program = tp_process_executable((tp_pid)tp_own_pid());
    char *tool_number = tp_format("%" PRIuPTR, (uintptr_t)tool);
    char *job_number = tp_format("%" PRIuPTR, (uintptr_t)job);
    HANDLE handles[] = {tool, job};
    tp_spawn_options options = {.command = (const char *[]){program, SUPERVISOR_VERB, port->path,
                                                            tool_number, job_number, NULL},
                                .flags = DETACHED_PROCESS | CREATE_NEW_PROCESS_GROUP,
                                .handle_count = TP_COUNT_OF(handles),
                                .handles = handles};
    PROCESS_INFORMATION supervisor = {0};
    if (tp_spawn(&options, &supervisor))
        CloseHandle(supervisor.hThread);
    free(job_number);
    free(tool_number);
    free(program);
    CloseHandle(tool);
    return supervisor.hProcess;
}

static HANDLE parse_handle(const char *number)
{
    return (HANDLE)strtoull(number, NULL, 10); // NOLINT(performance-no-int-to-ptr)
}

static void serve_port(const char *path, HANDLE job, const tp_port_service *service)
{
    tp_port port;
    tp_error error;
    /* The name is taken until the runtimes have let go of the tool's connections. */
    while (!tp_port_open(&port, path, &error)) {
        if (tp_job_is_empty(job))
            return;
        Sleep(LOOK_MS);
    }
    void *state = service->open(&port);
    while (!tp_job_is_empty(job)) {
        service->advance(state);
        tp_loop_wait((int64_t)LOOK_MS * TP_NS_PER_MS);
    }
    service->close(state);
    tp_port_remove(&port);
}

bool tp_launch_supervise(char **argv, const tp_port_service *service)
{
    if (!argv[0] || strcmp(argv[0], SUPERVISOR_VERB) != 0 || !argv[1] || !argv[2] || !argv[3])
        return false;
    SetCurrentDirectoryW(L"\\"); /* so that it keeps no folder from being deleted */
    WaitForSingleObject(parse_handle(argv[2]), INFINITE);
    serve_port(argv[1], parse_handle(argv[3]), service);
    return true;
}
