#include "tool/base/system.h"
#include "tool/base/units.h"
#include "tool/host/descriptors.h"
#include "tool/host/program.h"
#include "tool/host/queued_stream.h"
#include "tool/host/windows_api.h"

#include <fcntl.h>
#include <io.h>

enum {
    MOST_STREAMS = 2048,
    BUFFER_BYTES = 32 << 10,
    FIRST_SUCCESS_OF_SHELL_EXECUTE = 33
};

const char tp_desktop_opener[] = "the default browser";

/* The console is the shell's, and gets its settings back. */
static struct {
    UINT code_page;
    DWORD modes[2];
} console_before;

static HANDLE handle_of(FILE *stream)
{
    return (HANDLE)_get_osfhandle(fileno(stream)); // NOLINT(performance-no-int-to-ptr)
}

static void restore_console(void)
{
    fflush(NULL);
    SetConsoleMode(handle_of(stderr), console_before.modes[1]);
    SetConsoleMode(handle_of(stdout), console_before.modes[0]);
    SetConsoleOutputCP(console_before.code_page);
}

/* Ctrl+C ends a verb that does not catch it without running what atexit has noted. */
static BOOL WINAPI restore_on_interrupt(DWORD event)
{
    (void)event;
    SetConsoleOutputCP(console_before.code_page);
    return FALSE;
}

void tp_system_init(void)
{
    _fmode = _O_BINARY;
    _setmaxstdio(MOST_STREAMS);
    _setmode(fileno(stdin), _O_BINARY);
    FILE *const outputs[] = {stdout, stderr};
    bool has_console = false;
    for (size_t i = 0; i < TP_COUNT_OF(outputs); i++) {
        _setmode(fileno(outputs[i]), _O_BINARY);
        /* Unbuffered, a console gets one byte at a time, which is slow and splits characters. */
        setvbuf(outputs[i], NULL, _IOFBF, BUFFER_BYTES);
        if (!GetConsoleMode(handle_of(outputs[i]), &console_before.modes[i]))
            continue;
        has_console = true;
        SetConsoleMode(handle_of(outputs[i]), console_before.modes[i] | ENABLE_PROCESSED_OUTPUT |
                                                  ENABLE_VIRTUAL_TERMINAL_PROCESSING);
    }
    if (!has_console)
        return;
    console_before.code_page = GetConsoleOutputCP();
    SetConsoleOutputCP(CP_UTF8);
    SetConsoleCtrlHandler(restore_on_interrupt, TRUE);
    atexit(restore_console);
}

bool tp_system_is_linux(void)
{
    return false;
}

uint32_t tp_processor_count(void)
{
    return GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

int64_t tp_thread_work_ns(void)
{
    return tp_now_ns();
}

bool tp_terminal_is(FILE *stream)
{
    DWORD mode;
    return GetConsoleMode(handle_of(stream), &mode);
}

bool tp_terminal_is_ours(FILE *stream)
{
    return tp_terminal_is(stream);
}

bool tp_terminal_size(FILE *stream, size_t *columns, size_t *rows)
{
    CONSOLE_SCREEN_BUFFER_INFO screen;
    bool known = GetConsoleScreenBufferInfo(handle_of(stream), &screen);
    *columns = known ? (size_t)screen.srWindow.Right - (size_t)screen.srWindow.Left + 1 : 0;
    *rows = known ? (size_t)screen.srWindow.Bottom - (size_t)screen.srWindow.Top + 1 : 0;
    return known;
}

int32_t tp_utc_offset_s(int64_t unix_s)
{
    time_t seconds = unix_s;
    struct tm parts;
    return (int32_t)(timegm(localtime_r(&seconds, &parts)) - seconds);
}

void tp_memory_prefer_large_pages(void *memory, size_t bytes)
{
    (void)memory, (void)bytes; /* they need a privilege that users do not have */
}

bool tp_desktop_is_present(void)
{
    return !getenv("SSH_CONNECTION");
}

/* The shell's DLL is loaded only here, as it would slow down every start. */
bool tp_desktop_open(const char *target)
{
    typedef intptr_t WINAPI shell_execute(HWND, LPCWSTR, LPCWSTR, LPCWSTR, LPCWSTR, int);
    shell_execute *execute = (shell_execute *)tp_windows_function(L"shell32.dll", "ShellExecuteW");
    wchar_t *wide = tp_allocated(tp_windows_wide(target));
    bool opened = execute && execute(NULL, L"open", wide, NULL, NULL, SW_SHOWNORMAL) >=
                                 FIRST_SUCCESS_OF_SHELL_EXECUTE;
    free(wide);
    return opened;
}

void tp_descriptors_raise_limit(void)
{
    /* Handles have no limit that we could reach. */
}

size_t tp_descriptors_spare(void)
{
    return MOST_STREAMS;
}

/* The C runtime has no streams of a program's own making, so output is written directly. */
FILE *tp_native_queued_stream(tp_write_queue *queue, FILE *like)
{
    (void)queue, (void)like;
    return NULL;
}

void tp_native_replace_standard_streams(FILE *output, FILE *errors)
{
    (void)output, (void)errors; /* they are the originals */
}

bool tp_stdout_reader_has_left(void)
{
    return ferror(stdout);
}
