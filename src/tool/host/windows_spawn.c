#include "tool/host/windows_spawn.h"

#include <wchar.h>

/* A program splits its own command line. Backslashes are special only before a quote. */
static void put_argument(tp_buffer *line, const char *argument)
{
    tp_buffer_text(line, line->size ? " " : "");
    if (*argument && !strpbrk(argument, " \t\n\"")) {
        tp_buffer_text(line, argument);
        return;
    }
    tp_buffer_u8(line, '"');
    for (const char *at = argument;; at++) {
        size_t backslashes = strspn(at, "\\");
        tp_buffer_put(line, at, backslashes);
        if (at[backslashes] == '"' || !at[backslashes])
            tp_buffer_put(line, at, backslashes);
        at += backslashes;
        if (!*at)
            break;
        tp_buffer_text(line, *at == '"' ? "\\" : "");
        tp_buffer_u8(line, (uint8_t)*at);
    }
    tp_buffer_u8(line, '"');
}

static wchar_t *command_line(const char *const *command)
{
    tp_buffer line = {0};
    for (; *command; command++)
        put_argument(&line, *command);
    wchar_t *wide = tp_allocated(tp_windows_wide(tp_buffer_cstring(&line)));
    tp_buffer_free(&line);
    return wide;
}

typedef TP_VEC(wchar_t *) variable_list;

static int compare_variables(const void *a, const void *b)
{
    const wchar_t *first = *(wchar_t *const *)a;
    const wchar_t *second = *(wchar_t *const *)b;
    /* The name of a drive's working folder starts with '='. */
    return CompareStringOrdinal(first, (int)wcscspn(first + 1, L"=") + 1, second,
                                (int)wcscspn(second + 1, L"=") + 1, TRUE) -
           CSTR_EQUAL;
}

/* Windows wants the block in order. Of variables with one name, the last is kept. */
static tp_buffer environment_block(const char *const *settings)
{
    variable_list variables = {0};
    wchar_t *ours = tp_allocated(GetEnvironmentStringsW());
    for (const wchar_t *entry = ours; *entry; entry += wcslen(entry) + 1)
        TP_PUSH(variables, tp_allocated(_wcsdup(entry)));
    FreeEnvironmentStringsW(ours);
    for (; settings && *settings; settings++)
        TP_PUSH(variables, tp_allocated(tp_windows_wide(*settings)));
    TP_SORT(variables, compare_variables);
    tp_buffer block = {0};
    for (size_t i = 0; i < variables.count; i++) {
        wchar_t **variable = &variables.items[i];
        if (i + 1 == variables.count ||
            compare_variables((void *)variable, (void *)(variable + 1)) != 0)
            tp_buffer_put(&block, *variable, (wcslen(*variable) + 1) * sizeof(wchar_t));
        free(*variable);
    }
    tp_buffer_zeros(&block, 2 * sizeof(wchar_t));
    TP_VEC_FREE(variables);
    if (block.failed)
        tp_out_of_memory();
    return block;
}

static LPPROC_THREAD_ATTRIBUTE_LIST list_handles(const tp_spawn_options *options)
{
    SIZE_T size = 0;
    InitializeProcThreadAttributeList(NULL, 1, 0, &size);
    LPPROC_THREAD_ATTRIBUTE_LIST list = tp_alloc(size, 1);
    InitializeProcThreadAttributeList(list, 1, 0, &size);
    for (size_t i = 0; i < options->handle_count; i++)
        SetHandleInformation(options->handles[i], HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
    UpdateProcThreadAttribute(list, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST, (void *)options->handles,
                              options->handle_count * sizeof(HANDLE), NULL, NULL);
    return list;
}

bool tp_spawn(const tp_spawn_options *options, PROCESS_INFORMATION *process)
{
    STARTUPINFOEXW startup = {.StartupInfo = {.cb = sizeof startup.StartupInfo}};
    DWORD flags = options->flags | CREATE_UNICODE_ENVIRONMENT;
    if (options->handle_count > 0) {
        startup = (STARTUPINFOEXW){{.cb = sizeof startup,
                                    .dwFlags = STARTF_USESTDHANDLES,
                                    .hStdInput = options->input,
                                    .hStdOutput = options->output,
                                    .hStdError = options->errors},
                                   list_handles(options)};
        flags |= EXTENDED_STARTUPINFO_PRESENT;
    }
    wchar_t *line = command_line(options->command);
    tp_buffer environment = environment_block(options->settings);
    bool started = CreateProcessW(NULL, line, NULL, NULL, TRUE, flags, environment.bytes, NULL,
                                  &startup.StartupInfo, process);
    DWORD cause = GetLastError();
    for (size_t i = 0; i < options->handle_count; i++)
        SetHandleInformation(options->handles[i], HANDLE_FLAG_INHERIT, 0);
    if (startup.lpAttributeList)
        DeleteProcThreadAttributeList(startup.lpAttributeList);
    free(startup.lpAttributeList);
    tp_buffer_free(&environment);
    free(line);
    SetLastError(cause);
    return started;
}
