/* What both products need in order to call Windows: its text, its errors, and private objects. */
#pragma once

#include <stdbool.h>
#include <windows.h>

#define TP_PIPE_PREFIX "\\\\.\\pipe\\"

/* These return what the caller frees, or NULL without memory. */
wchar_t *tp_windows_wide(const char *utf8);
char *tp_windows_utf8(const wchar_t *wide);
/* A file's path in the form that has no limit of 260 characters, if it needs that. */
wchar_t *tp_windows_path(const char *path);
/* A pipe's path. Like .NET, this takes a bare name too. */
wchar_t *tp_windows_pipe_path(const char *address);

bool tp_windows_is_pipe_path(const char *path);

/* The errno value that is nearest to GetLastError(). */
int tp_windows_errno(void);

/* The SID of the user who runs a process, as text, or NULL. Release it with LocalFree. */
wchar_t *tp_windows_user_of(HANDLE process);

/* Attributes that admit only this user, the system and administrators: Linux's mode 0600. A
 * folder's contents inherit them. Release lpSecurityDescriptor with LocalFree. */
bool tp_windows_private_attributes(SECURITY_ATTRIBUTES *attributes, bool is_folder);

bool tp_windows_pipe_exists(const wchar_t *path);
/* One instance of a private, local, overlapped pipe. The first fails if the name is taken. */
HANDLE tp_windows_create_pipe(const wchar_t *path, bool is_first);
/* The client's end, overlapped. The server cannot act as us. */
HANDLE tp_windows_open_pipe(const wchar_t *path);
