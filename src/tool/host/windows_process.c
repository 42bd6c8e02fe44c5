#include "tool/host/memory_limit.h"
#include "tool/host/path.h"
#include "tool/host/process.h"
#include "tool/host/windows_api.h"

#include <psapi.h>
#include <tlhelp32.h>
#include <wchar.h>
#include <winternl.h>

enum {
    LONGEST_PATH = 32768,
    MAX_GENERATIONS = 256,
    MAX_MODULES = 4096,
    MAX_ENVIRONMENT_BYTES = 16 << 20,
    /* In RTL_USER_PROCESS_PARAMETERS, beyond the part that the headers declare. */
    ENVIRONMENT_OFFSET = 0x80,
    ENVIRONMENT_SIZE_OFFSET = 0x3F0,
};

static const uint32_t unknown_user = UINT32_MAX;

static HANDLE open_process(tp_pid pid, DWORD rights)
{
    return OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION | rights, FALSE, (DWORD)pid);
}

/* The last part of a SID numbers the users of a machine or a domain. */
static uint32_t user_of(HANDLE process)
{
    wchar_t *sid = tp_windows_user_of(process);
    uint32_t user = sid ? wcstoul(wcsrchr(sid, L'-') + 1, NULL, 10) : unknown_user;
    LocalFree(sid);
    return user;
}

uint32_t tp_own_uid(void)
{
    HANDLE token;
    TOKEN_ELEVATION elevation = {0};
    DWORD size;
    if (OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token)) {
        GetTokenInformation(token, TokenElevation, &elevation, sizeof elevation, &size);
        CloseHandle(token);
    }
    return elevation.TokenIsElevated ? 0 : user_of(GetCurrentProcess());
}

bool tp_windows_is_our_user(uint32_t pid)
{
    HANDLE process = open_process((tp_pid)pid, 0);
    if (!process)
        return false;
    wchar_t *theirs = tp_windows_user_of(process);
    wchar_t *ours = tp_windows_user_of(GetCurrentProcess());
    bool same = theirs && ours && wcscmp(theirs, ours) == 0;
    LocalFree(ours);
    LocalFree(theirs);
    CloseHandle(process);
    return same;
}

static PROCESS_BASIC_INFORMATION basics_of(HANDLE process)
{
    PROCESS_BASIC_INFORMATION basics = {0};
    NtQueryInformationProcess(process, ProcessBasicInformation, &basics, sizeof basics, NULL);
    return basics;
}

int64_t tp_process_tick_ns(void)
{
    return tp_windows_ns((FILETIME){.dwLowDateTime = 1});
}

bool tp_process_is_alive(tp_pid pid)
{
    HANDLE process = open_process(pid, SYNCHRONIZE);
    if (!process)
        return GetLastError() == ERROR_ACCESS_DENIED;
    bool runs = WaitForSingleObject(process, 0) == WAIT_TIMEOUT;
    CloseHandle(process);
    return runs;
}

bool tp_process_read(tp_pid pid, tp_process *process)
{
    if (pid <= 0 || !tp_process_is_alive(pid))
        return false;
    *process = (tp_process){
        .pid = pid, .inner_pid = pid, .uid = unknown_user, .state = 'R', .age_ns = INT64_MAX};
    HANDLE handle = open_process(pid, 0);
    if (!handle)
        return true;
    FILETIME started;
    FILETIME now;
    FILETIME ended;
    FILETIME in_kernel;
    FILETIME in_user_code;
    if (GetProcessTimes(handle, &started, &ended, &in_kernel, &in_user_code)) {
        GetSystemTimeAsFileTime(&now);
        process->cpu_ns = tp_windows_ns(in_kernel) + tp_windows_ns(in_user_code);
        process->start_ticks = (uint64_t)started.dwHighDateTime << 32 | started.dwLowDateTime;
        process->age_ns =
            (int64_t)((uint64_t)tp_windows_ns(now) - (uint64_t)tp_windows_ns(started));
    }
    process->parent = (tp_pid)basics_of(handle).InheritedFromUniqueProcessId;
    process->uid = user_of(handle);
    CloseHandle(handle);
    char *executable = tp_process_executable(pid);
    char *name = tp_command_title((const char *[]){executable, NULL});
    snprintf(process->name, sizeof process->name, "%s", *executable ? name : "");
    free(name);
    free(executable);
    return true;
}

/* A parent's id stays after it has ended, and a younger process may have it by now. */
bool tp_process_descends_from(tp_pid pid, tp_pid ancestor)
{
    tp_process child;
    tp_process parent;
    bool known = tp_process_read(pid, &child);
    for (int i = 0; known && i < MAX_GENERATIONS; i++, child = parent) {
        known = tp_process_read(child.parent, &parent) && parent.start_ticks <= child.start_ticks;
        if (known && parent.pid == ancestor)
            return true;
    }
    return false;
}

tp_pids tp_process_descendants(tp_pid ancestor)
{
    tp_pids found = {0};
    HANDLE snapshot = CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0);
    PROCESSENTRY32W entry = {.dwSize = sizeof entry};
    for (BOOL more = Process32FirstW(snapshot, &entry); more;
         more = Process32NextW(snapshot, &entry))
        if (tp_process_descends_from((tp_pid)entry.th32ProcessID, ancestor))
            TP_PUSH(found, (tp_pid)entry.th32ProcessID);
    CloseHandle(snapshot);
    return found;
}

const char *tp_process_file(tp_pid pid, const char *file, tp_buffer *out)
{
    (void)pid, (void)file; /* there is no /proc */
    tp_buffer_clear(out);
    return "";
}

char *tp_process_executable(tp_pid pid)
{
    HANDLE process = open_process(pid, 0);
    wchar_t *wide = tp_alloc(LONGEST_PATH, sizeof *wide);
    DWORD length = LONGEST_PATH;
    if (process) {
        QueryFullProcessImageNameW(process, 0, wide, &length);
        CloseHandle(process);
    }
    char *path = tp_allocated(tp_windows_utf8(wide));
    free(wide);
    return path;
}

static bool read_memory(HANDLE process, const void *base, size_t offset, void *bytes, size_t size)
{
    return ReadProcessMemory(process, (const char *)base + offset, bytes, size, NULL);
}

/* A process's command line or environment, with two terminators. Empty if we may not read it. */
static wchar_t *read_parameter(tp_pid pid, bool is_environment)
{
    HANDLE process = open_process(pid, PROCESS_VM_READ);
    const void *parameters = NULL;
    UNICODE_STRING text = {0};
    size_t size = 0;
    bool found = process && read_memory(process, basics_of(process).PebBaseAddress,
                                        offsetof(PEB, ProcessParameters), (void *)&parameters,
                                        sizeof parameters);
    if (found && is_environment) {
        read_memory(process, parameters, ENVIRONMENT_OFFSET, (void *)&text.Buffer, sizeof(void *));
        read_memory(process, parameters, ENVIRONMENT_SIZE_OFFSET, &size, sizeof size);
    } else if (found) {
        read_memory(process, parameters, offsetof(RTL_USER_PROCESS_PARAMETERS, CommandLine), &text,
                    sizeof text);
        size = text.Length;
    }
    size = TP_MIN(size, MAX_ENVIRONMENT_BYTES);
    wchar_t *copy = tp_alloc(size / sizeof *copy + 3, sizeof *copy);
    if (process) {
        read_memory(process, text.Buffer, 0, copy, size);
        CloseHandle(process);
    }
    return copy;
}

char *tp_process_getenv(tp_pid pid, const char *name)
{
    wchar_t *block = read_parameter(pid, true);
    char *value = NULL;
    for (const wchar_t *entry = block; *entry && !value; entry += wcslen(entry) + 1) {
        char *text = tp_allocated(tp_windows_utf8(entry));
        if (_strnicmp(text, name, strlen(name)) == 0 && text[strlen(name)] == '=')
            value = tp_strdup(text + strlen(name) + 1);
        free(text);
    }
    free(block);
    return value;
}

char *tp_process_command_line(tp_pid pid)
{
    wchar_t *wide = read_parameter(pid, false);
    char *line = tp_allocated(tp_windows_utf8(wide));
    free(wide);
    return line;
}

/* Good enough for the paths in a command line, which hold no quotes. */
static void split_words(const char *line, tp_paths *words)
{
    for (line += strspn(line, " \t"); *line; line += strspn(line, " \t")) {
        bool is_quoted = *line == '"';
        line += is_quoted;
        size_t length = strcspn(line, is_quoted ? "\"" : " \t");
        TP_PUSH(*words, tp_format("%.*s", (int)length, line));
        line += length + (line[length] == '"');
    }
}

char *tp_process_title(tp_pid pid)
{
    char *line = tp_process_command_line(pid);
    tp_paths words = {0};
    split_words(line, &words);
    if (words.count == 0)
        TP_PUSH(words, tp_process_executable(pid));
    TP_PUSH(words, NULL);
    char *title = tp_command_title((const char *const *)words.items);
    tp_paths_free(&words);
    free(line);
    return title;
}

char *tp_process_path(tp_pid pid, const char *path)
{
    (void)pid;
    return tp_strdup(path);
}

char *tp_process_runtime_library(tp_pid pid)
{
    HANDLE process = open_process(pid, PROCESS_QUERY_INFORMATION | PROCESS_VM_READ);
    if (!process)
        return NULL;
    HMODULE *modules = (HMODULE *)tp_alloc(MAX_MODULES, sizeof(void *));
    wchar_t *wide = tp_alloc(LONGEST_PATH, sizeof *wide);
    DWORD bytes = 0;
    EnumProcessModules(process, modules, MAX_MODULES * sizeof(void *), &bytes);
    char *path = NULL;
    for (size_t i = 0; i < TP_MIN(bytes / sizeof(void *), MAX_MODULES) && !path; i++) {
        const wchar_t *name = GetModuleFileNameExW(process, modules[i], wide, LONGEST_PATH)
                                  ? wcsrchr(wide, L'\\')
                                  : NULL;
        if (name && _wcsicmp(name, L"\\coreclr.dll") == 0)
            path = tp_allocated(tp_windows_utf8(wide));
    }
    free(wide);
    free((void *)modules);
    CloseHandle(process);
    return path;
}

/* What binds is the commit that the machine has left. A job's limit cannot be read from outside. */
bool tp_memory_limit_read(const char *root, tp_pid pid, tp_memory_limit *memory)
{
    (void)root;
    HANDLE process = open_process(pid, 0);
    PROCESS_MEMORY_COUNTERS counters;
    MEMORYSTATUSEX machine = {.dwLength = sizeof machine};
    bool known = process && GetProcessMemoryInfo(process, &counters, sizeof counters) &&
                 GlobalMemoryStatusEx(&machine);
    if (known)
        *memory = (tp_memory_limit){.private_bytes = counters.PagefileUsage,
                                    .free_bytes = machine.ullAvailPageFile};
    if (process)
        CloseHandle(process);
    return known;
}
