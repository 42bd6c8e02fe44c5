#include "tool/host/signals.h"

#include <io.h>
#include <windows.h>

static bool (*stop_handler)(void);
static bool blocked_events[CTRL_BREAK_EVENT + 1];

static BOOL WINAPI swallow_blocked(DWORD event)
{
    return event <= CTRL_BREAK_EVENT && blocked_events[event];
}

/* Windows calls this on a new thread. */
static BOOL WINAPI on_console_event(DWORD event)
{
    if (swallow_blocked(event))
        return TRUE;
    if (!stop_handler())
        return FALSE;
    /* When its window closes, the process ends as soon as we return, or after some seconds. */
    if (event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT)
        Sleep(INFINITE);
    return TRUE;
}

void tp_signals_catch(bool (*handler)(void))
{
    stop_handler = handler;
    SetConsoleCtrlHandler(on_console_event, TRUE);
}

void tp_signals_restore(void)
{
    SetConsoleCtrlHandler(on_console_event, FALSE);
}

/* Windows has no job control, and no signals for the user. */

void tp_signals_catch_request(void)
{
}

bool tp_signals_take_request(void)
{
    return false;
}

void tp_signals_defer_suspension(bool defer)
{
    (void)defer;
}

bool tp_signals_want_suspension(void)
{
    return false;
}

bool tp_signals_forbid_input(void)
{
    return false;
}

int tp_signals_copy_input(void)
{
    return _dup(fileno(stdin));
}

/* .NET gives Ctrl+C and Ctrl+Break these names. */
bool tp_signals_block(const char *name)
{
    bool is_quit = _stricmp(name, "SIGQUIT") == 0;
    if (!is_quit && _stricmp(name, "SIGINT") != 0)
        return false;
    blocked_events[is_quit ? CTRL_BREAK_EVENT : CTRL_C_EVENT] = true;
    SetConsoleCtrlHandler(swallow_blocked, TRUE);
    return true;
}
