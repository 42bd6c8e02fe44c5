/* Facts about this process, and where tools look for it. */
#include <errno.h>
#include <wchar.h>

#include "library/os/windows_service.h"

#include <ntsecapi.h>

enum {
    LONGEST_PATH = 4096,
    PIPE_NAME_BYTES = 64,
    MAX_LIBRARY_COPIES = 8
};

static INIT_ONCE name_once = INIT_ONCE_STATIC_INIT;
static const char *program_name = "";

static BOOL CALLBACK find_name(INIT_ONCE *once, void *parameter, void **context)
{
    (void)once;
    (void)parameter;
    (void)context;
    wchar_t path[LONGEST_PATH] = L"";
    GetModuleFileNameW(NULL, path, LONGEST_PATH - 1);
    wchar_t *slash = wcsrchr(path, L'\\');
    wchar_t *base = slash ? slash + 1 : path;
    wchar_t *extension = wcsrchr(base, L'.');
    if (extension)
        *extension = L'\0';
    const char *name = tp_windows_utf8(base);
    program_name = name ? name : "";
    return TRUE;
}

tp_os_process tp_os_describe_process(void)
{
    InitOnceExecuteOnce(&name_once, find_name, NULL, NULL);
    return (tp_os_process){.id = GetCurrentProcessId(),
                           .processor_count = GetActiveProcessorCount(ALL_PROCESSOR_GROUPS),
                           .name = program_name,
                           .os = "Windows",
                           .architecture = "x64",
                           .runtime_identifier = "win-x64"};
}

void tp_os_command_line(tp_buffer *out)
{
    char *text = tp_windows_utf8(GetCommandLineW());
    tp_buffer_text(out, text ? text : "");
    free(text);
}

/* The environment in UTF-8. Its callers hold the lock. */
static tp_buffer variables;

static void read_environment(void)
{
    tp_buffer_clear(&variables);
    wchar_t *block = GetEnvironmentStringsW();
    for (const wchar_t *entry = block; entry && *entry; entry += wcslen(entry) + 1) {
        /* Those that start with '=' are the working folders of drives. */
        char *text = *entry == L'=' ? NULL : tp_windows_utf8(entry);
        if (text)
            tp_buffer_put(&variables, (const void *)&text, sizeof text);
    }
    FreeEnvironmentStringsW(block);
}

const char *const *tp_os_environment(void)
{
    static const char *const empty[] = {NULL};
    char **old = (char **)(void *)variables.bytes;
    for (size_t at = 0; at < variables.size / sizeof *old; at++)
        free(old[at]);
    read_environment();
    tp_buffer_put(&variables, (const void *)empty, sizeof empty);
    return variables.failed ? empty : (const char *const *)(void *)variables.bytes;
}

/* A value stays until the same setting is read again and has changed, as getenv's would. */
typedef struct known_setting {
    struct known_setting *next;
    char *value;
    char name[];
} known_setting;

static const char *remember(const char *name, char *value)
{
    static known_setting *settings;
    known_setting *known = settings;
    while (known && strcmp(known->name, name) != 0)
        known = known->next;
    if (!known && (known = calloc(1, sizeof *known + strlen(name) + 1))) {
        memcpy(known->name, name, strlen(name));
        known->next = settings;
        settings = known;
    }
    if (!known || (known->value && strcmp(known->value, value) == 0)) {
        free(value);
        return known ? known->value : NULL;
    }
    free(known->value);
    return known->value = value;
}

/* getenv would give the C runtime's copy, in the local code page. */
const char *tp_os_setting(const char *name)
{
    wchar_t *wide_name = tp_windows_wide(name);
    DWORD length = wide_name ? GetEnvironmentVariableW(wide_name, NULL, 0) : 0;
    wchar_t *wide = length ? calloc(length, sizeof *wide) : NULL;
    char *value = wide && GetEnvironmentVariableW(wide_name, wide, length) < length
                      ? tp_windows_utf8(wide)
                      : NULL;
    free(wide);
    free(wide_name);
    return value ? remember(name, value) : NULL;
}

void tp_os_random(void *bytes, size_t size)
{
    if (RtlGenRandom(bytes, (ULONG)size))
        return;
    const uint64_t seed[] = {tp_os_now_ns(), tp_os_thread_id()};
    memset(bytes, 0, size);
    memcpy(bytes, seed, TP_MIN(size, sizeof seed));
}

bool tp_os_hosts_dotnet(void)
{
    /* A single-file or ahead-of-time program has no such DLL, but it exports a name for debuggers.
     */
    HMODULE program = GetModuleHandleW(NULL);
    return GetModuleHandleW(L"coreclr.dll") || GetProcAddress(program, "DotNetRuntimeInfo") ||
           GetProcAddress(program, "DotNetRuntimeDebugHeader");
}

int tp_os_listen_default(bool beside_dotnet, tp_buffer *address)
{
    char name[PIPE_NAME_BYTES];
    (void)snprintf(name, sizeof name, "dotnet-diagnostic-%lu", GetCurrentProcessId());
    int listener = beside_dotnet ? -EADDRINUSE : tp_os_listen(name);
    for (unsigned key = 0; listener == -EADDRINUSE && key < MAX_LIBRARY_COPIES; key++) {
        (void)snprintf(name, sizeof name, "tracepipe-diagnostic-%lu-%u", GetCurrentProcessId(),
                       key);
        listener = tp_os_listen(name);
    }
    tp_buffer_text(address, name);
    return listener;
}
