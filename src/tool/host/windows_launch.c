#include "tool/host/launch.h"

#include "tool/base/log.h"
#include "tool/base/text.h"
#include "tool/host/path.h"
#include "tool/host/windows_spawn.h"
#include "tool/host/windows_supervisor.h"

enum {
    GRACE_MS = 3000, /* from Ctrl+Break to being ended */
    LAST_WORDS_MS = 200,
    TAIL_BYTES = 2048,
    READ_BYTES = 4096,
};

/* The end of a hidden standard error. A process may hold the pipe for longer than we run, so the
 * thread that reads it is never stopped, and this is never freed. */
typedef struct error_tail {
    HANDLE pipe;
    HANDLE thread;
    SRWLOCK lock;
    tp_buffer text;
} error_tail;

typedef struct tp_launch_state {
    uv_async_t ended;
    const char *program;
    PROCESS_INFORMATION command; /* hThread is NULL once it has been released */
    HANDLE job;
    HANDLE supervisor;
    HANDLE wait;
    error_tail *tail; /* NULL if it shares our streams */
} tp_launch_state;

static DWORD WINAPI keep_tail(void *argument)
{
    error_tail *tail = argument;
    char bytes[READ_BYTES];
    for (DWORD count; ReadFile(tail->pipe, bytes, sizeof bytes, &count, NULL);) {
        AcquireSRWLockExclusive(&tail->lock);
        for (DWORD i = 0; i < count; i++)
            if (bytes[i] != '\r')
                tp_buffer_u8(&tail->text, (uint8_t)bytes[i]);
        if (tail->text.size > TAIL_BYTES)
            tp_buffer_consume(&tail->text, tail->text.size - TAIL_BYTES);
        ReleaseSRWLockExclusive(&tail->lock);
    }
    return 0;
}

static tp_paths list_settings(const tp_launch_options *options, const tp_port *port)
{
    tp_paths settings = {0};
    const char *others = getenv(TP_PORTS_VARIABLE);
    bool has_others = others && *others;
    char *address = tp_port_address(port);
    TP_PUSH(settings, tp_format(TP_PORTS_VARIABLE "=%s%s%s", has_others ? others : "",
                                has_others ? ";" : "", address));
    free(address);
    if (!getenv(TP_TEST_HOST_VARIABLE))
        TP_PUSH(settings, tp_strdup(TP_TEST_HOST_VARIABLE "=" TP_TEST_HOST_PATIENCE_MS));
    for (const char *const *setting = options->settings; setting && *setting; setting++)
        TP_PUSH(settings, tp_strdup(*setting));
    TP_PUSH(settings, NULL);
    return settings;
}

/* In a group of its own, it does not hear the console's Ctrl+C. */
static bool spawn_hidden(tp_spawn_options options, tp_launch_state *state)
{
    error_tail *tail = state->tail = tp_alloc(1, sizeof *tail);
    if (!CreatePipe(&tail->pipe, &options.errors, NULL, 0))
        return false;
    tail->thread = CreateThread(NULL, 0, keep_tail, tail, 0, NULL);
    options.input = options.output =
        CreateFileW(L"NUL", GENERIC_READ | GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_WRITE, NULL,
                    OPEN_EXISTING, 0, NULL);
    HANDLE handles[] = {options.output, options.errors, GetStdHandle(STD_INPUT_HANDLE)};
    bool reads_file = GetFileType(handles[2]) == FILE_TYPE_DISK;
    options.input = reads_file ? handles[2] : options.input;
    options.handles = handles;
    options.handle_count = TP_COUNT_OF(handles) - !reads_file;
    options.flags |= CREATE_NEW_PROCESS_GROUP;
    bool started = tp_spawn(&options, &state->command);
    DWORD cause = GetLastError();
    CloseHandle(options.output);
    CloseHandle(options.errors);
    SetLastError(cause);
    return started;
}

static bool spawn_command(tp_launch *launch, const tp_launch_options *options, tp_error *error)
{
    tp_paths settings = list_settings(options, &launch->port);
    tp_spawn_options spawn = {.command = options->command,
                              .settings = (const char *const *)settings.items,
                              .flags = CREATE_SUSPENDED};
    bool started = options->shares_io ? tp_spawn(&spawn, &launch->state->command)
                                      : spawn_hidden(spawn, launch->state);
    bool is_no_program = GetLastError() == ERROR_BAD_EXE_FORMAT;
    int cause = tp_windows_errno();
    tp_paths_free(&settings);
    const char *program = options->command[0];
    return started || tp_fail(error, TP_EXIT_UNREACHED, "cannot run %s: %s. %s.", program,
                              is_no_program ? "it is not a Windows program" : strerror(cause),
                              tp_text_ends_with(program, ".dll")
                                  ? "Put `dotnet` before an assembly"
                                  : "Check the command after --, and give a script its .cmd");
}

static void CALLBACK on_command_exit(void *state, BOOLEAN timed_out)
{
    (void)timed_out;
    uv_async_send(state);
}

static void note_ended(uv_async_t *handle)
{
    ((tp_launch *)handle->data)->ended = true;
}

/* The job only counts and ends the processes. One that asks to leave it may. */
static HANDLE create_job(HANDLE process)
{
    HANDLE job = CreateJobObjectW(NULL, NULL);
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {.BasicLimitInformation.LimitFlags =
                                                       JOB_OBJECT_LIMIT_BREAKAWAY_OK};
    SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits);
    AssignProcessToJobObject(job, process);
    return job;
}

bool tp_launch_prepare(tp_launch *launch, const tp_launch_options *options, tp_error *error)
{
    *launch = (tp_launch){.ancestor = (tp_pid)tp_own_pid()};
    if (!tp_port_open_private(&launch->port, error))
        return false;
    tp_launch_state *state = launch->state = tp_alloc(1, sizeof *state);
    state->program = options->command[0];
    if (!spawn_command(launch, options, error)) {
        tp_port_remove(&launch->port);
        free(state);
        return false;
    }
    launch->pid = (tp_pid)state->command.dwProcessId;
    state->job = create_job(state->command.hProcess);
    state->supervisor = tp_supervisor_start(&launch->port, state->job);
    uv_async_init(uv_default_loop(), &state->ended, note_ended);
    state->ended.data = launch;
    RegisterWaitForSingleObject(&state->wait, state->command.hProcess, on_command_exit, state,
                                INFINITE, WT_EXECUTEONLYONCE);
    return true;
}

bool tp_launch_release(tp_launch *launch, tp_error *error)
{
    (void)error; /* whatever can fail has failed in tp_launch_prepare */
    HANDLE *thread = &launch->state->command.hThread;
    if (*thread) {
        ResumeThread(*thread);
        CloseHandle(*thread);
    }
    *thread = NULL;
    return true;
}

void tp_launch_lend_port(tp_launch *launch, bool lend)
{
    (void)launch, (void)lend; /* the tool is never suspended here */
}

/* Ctrl+Break is the nearest thing to SIGTERM. A command that shares our console has had the user's
 * Ctrl+C instead. */
static void end_command(const tp_launch_state *state)
{
    bool ran = !state->command.hThread;
    bool was_asked = ran && (!state->tail || GenerateConsoleCtrlEvent(CTRL_BREAK_EVENT,
                                                                      state->command.dwProcessId));
    if (WaitForSingleObject(state->command.hProcess, was_asked ? GRACE_MS : 0) == WAIT_TIMEOUT) {
        TerminateJobObject(state->job, EXIT_FAILURE);
        TerminateProcess(state->command.hProcess, EXIT_FAILURE);
        WaitForSingleObject(state->command.hProcess, GRACE_MS);
    }
    if (ran)
        tp_log_note("Ended %s, which was still running.", state->program);
}

static void show_tail(error_tail *tail)
{
    WaitForSingleObject(tail->thread, LAST_WORDS_MS);
    AcquireSRWLockExclusive(&tail->lock);
    const char *text = tp_buffer_cstring(&tail->text);
    if (*text)
        tp_log_note("The end of its standard error (--show-child-io shows everything):\n%.*s",
                    (int)(strlen(text) - tp_text_ends_with(text, "\n")), text);
    ReleaseSRWLockExclusive(&tail->lock);
}

static int report_exit(const tp_launch_state *state)
{
    DWORD code = 0;
    GetExitCodeProcess(state->command.hProcess, &code);
    if (code == 0)
        return 0;
    /* Those of crashes are known by their hexadecimal form. */
    tp_log_note(code > INT32_MAX ? "%s exited with code 0x%08lX." : "%s exited with code %lu.",
                state->program, code);
    if (state->tail)
        show_tail(state->tail);
    return (int)code;
}

int tp_launch_finish(tp_launch *launch)
{
    tp_launch_state *state = launch->state;
    if (state->wait)
        UnregisterWaitEx(state->wait, INVALID_HANDLE_VALUE);
    bool runs = WaitForSingleObject(state->command.hProcess, 0) == WAIT_TIMEOUT;
    if (runs)
        end_command(state);
    int exit_code = runs ? 0 : report_exit(state);
    if (state->supervisor && tp_job_is_empty(state->job))
        TerminateProcess(state->supervisor, 0);
    HANDLE handles[] = {state->supervisor, state->job, state->command.hThread,
                        state->command.hProcess};
    for (size_t i = 0; i < TP_COUNT_OF(handles); i++)
        if (handles[i])
            CloseHandle(handles[i]);
    tp_port_remove(&launch->port);
    tp_loop_free_handle(state);
    return exit_code;
}
