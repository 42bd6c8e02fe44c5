/* The part of tool/host/procfs.h that weighs the runtime's samples. */
#include "tool/host/procfs.h"
#include "tool/host/windows_api.h"

#include <winternl.h>

static HANDLE open_thread(uint32_t thread)
{
    return OpenThread(THREAD_QUERY_LIMITED_INFORMATION, FALSE, thread);
}

/* A Toolhelp snapshot would list every thread of the machine, many times a second. */
void tp_procfs_threads(uint32_t pid, tp_thread_ids *threads)
{
    typedef NTSTATUS NTAPI next_thread(HANDLE, HANDLE, ACCESS_MASK, ULONG, ULONG, HANDLE *);
    static next_thread *next;
    if (!next)
        next = (next_thread *)tp_windows_function(L"ntdll.dll", "NtGetNextThread");
    threads->count = 0;
    HANDLE process = next ? OpenProcess(PROCESS_QUERY_INFORMATION, FALSE, pid) : NULL;
    if (!process)
        return;
    for (HANDLE thread = NULL;;) {
        HANDLE previous = thread;
        NTSTATUS status = next(process, previous, THREAD_QUERY_LIMITED_INFORMATION, 0, 0, &thread);
        if (previous)
            CloseHandle(previous);
        if (status != 0)
            break;
        DWORD exit_code;
        if (GetExitCodeThread(thread, &exit_code) && exit_code == STILL_ACTIVE)
            TP_PUSH(*threads, GetThreadId(thread));
    }
    CloseHandle(process);
}

void tp_procfs_thread_name(uint32_t pid, uint32_t thread, char name[TP_THREAD_NAME_BYTES])
{
    (void)pid;
    typedef HRESULT WINAPI describe_thread(HANDLE, wchar_t **);
    static describe_thread *describe;
    if (!describe)
        describe =
            (describe_thread *)tp_windows_function(L"kernelbase.dll", "GetThreadDescription");
    name[0] = '\0';
    HANDLE handle = describe ? open_thread(thread) : NULL;
    wchar_t *wide;
    if (handle && SUCCEEDED(describe(handle, &wide))) {
        char *whole = tp_allocated(tp_windows_utf8(wide));
        size_t length = strnlen(whole, TP_THREAD_NAME_BYTES - 1);
        while ((whole[length] & 0xC0) == 0x80) /* in the middle of a character */
            length--;
        snprintf(name, TP_THREAD_NAME_BYTES, "%.*s", (int)length, whole);
        free(whole);
        LocalFree(wide);
    }
    if (handle)
        CloseHandle(handle);
}

bool tp_procfs_thread_cpu_ns(uint32_t pid, uint32_t thread, uint64_t *cpu_ns)
{
    HANDLE handle = open_thread(thread);
    if (!handle)
        return false;
    FILETIME unused;
    FILETIME kernel;
    FILETIME user;
    bool known = GetProcessIdOfThread(handle) == pid &&
                 GetThreadTimes(handle, &unused, &unused, &kernel, &user);
    if (known)
        *cpu_ns = (uint64_t)(tp_windows_ns(kernel) + tp_windows_ns(user));
    CloseHandle(handle);
    return known;
}

uint32_t tp_procfs_inner_id(uint32_t pid, uint32_t thread)
{
    (void)pid;
    return thread;
}

/* Only ETW tells how long a thread waited for a processor. */
bool tp_procfs_thread_waits(uint32_t pid, uint32_t thread, uint64_t *cpu_ns, uint64_t *wait_ns)
{
    (void)pid, (void)thread;
    *cpu_ns = *wait_ns = 0;
    return false;
}
