#include "common/windows_support.h"

#include "common/buffer.h"

#include <errno.h>
#include <sddl.h>
#include <wchar.h>

enum {
    LONGEST_PLAIN_PATH = MAX_PATH - 13, /* a folder must leave room for an 8.3 name */
    PIPE_BUFFER_BYTES = 256 << 10,
    DESCRIPTOR_CHARACTERS = 320
};

wchar_t *tp_windows_wide(const char *utf8)
{
    int length = MultiByteToWideChar(CP_UTF8, 0, utf8, -1, NULL, 0);
    wchar_t *wide = calloc((size_t)length + 1, sizeof *wide);
    if (wide)
        MultiByteToWideChar(CP_UTF8, 0, utf8, -1, wide, length);
    return wide;
}

char *tp_windows_utf8(const wchar_t *wide)
{
    int size = WideCharToMultiByte(CP_UTF8, 0, wide, -1, NULL, 0, NULL, NULL);
    char *utf8 = calloc((size_t)size + 1, 1);
    if (utf8)
        WideCharToMultiByte(CP_UTF8, 0, wide, -1, utf8, size, NULL, NULL);
    return utf8;
}

static wchar_t *join(const wchar_t *prefix, const wchar_t *rest)
{
    wchar_t *whole = calloc(wcslen(prefix) + wcslen(rest) + 1, sizeof *whole);
    if (whole)
        wcscat(wcscpy(whole, prefix), rest);
    return whole;
}

wchar_t *tp_windows_path(const char *path)
{
    wchar_t *wide = tp_windows_wide(path);
    DWORD length = wide ? GetFullPathNameW(wide, 0, NULL, NULL) : 0;
    wchar_t *full = length > LONGEST_PLAIN_PATH ? calloc(length, sizeof *full) : NULL;
    if (full && GetFullPathNameW(wide, length, full, NULL) < length && full[2] != L'?' &&
        full[2] != L'.') {
        free(wide);
        wide = full[0] == L'\\' ? join(L"\\\\?\\UNC", full + 1) : join(L"\\\\?\\", full);
    }
    free(full);
    return wide;
}

bool tp_windows_is_pipe_path(const char *path)
{
    return _strnicmp(path, TP_PIPE_PREFIX, strlen(TP_PIPE_PREFIX)) == 0;
}

wchar_t *tp_windows_pipe_path(const char *address)
{
    wchar_t *name =
        tp_windows_wide(address + (tp_windows_is_pipe_path(address) ? strlen(TP_PIPE_PREFIX) : 0));
    wchar_t *path = name ? join(L"" TP_PIPE_PREFIX, name) : NULL;
    free(name);
    return path;
}

int tp_windows_errno(void)
{
    switch (GetLastError()) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_DRIVE:
    case ERROR_INVALID_NAME:
    case ERROR_BAD_NETPATH:
        return ENOENT;
    case ERROR_DIRECTORY:
        return ENOTDIR;
    case ERROR_ACCESS_DENIED:
        return EACCES;
    case ERROR_WRITE_PROTECT:
        return EROFS;
    case ERROR_SHARING_VIOLATION:
    case ERROR_LOCK_VIOLATION:
    case ERROR_USER_MAPPED_FILE:
        return EBUSY;
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS:
        return EEXIST;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL:
        return ENOSPC;
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_OUTOFMEMORY:
    case ERROR_COMMITMENT_LIMIT:
        return ENOMEM;
    case ERROR_FILENAME_EXCED_RANGE:
        return ENAMETOOLONG;
    case ERROR_PIPE_BUSY:
        return EAGAIN;
    case ERROR_BROKEN_PIPE:
    case ERROR_PIPE_NOT_CONNECTED:
    case ERROR_NO_DATA:
        return EPIPE;
    case ERROR_INVALID_HANDLE:
        return EBADF;
    default:
        return EIO;
    }
}

wchar_t *tp_windows_user_of(HANDLE process)
{
    union {
        TOKEN_USER user;
        uint8_t room[sizeof(TOKEN_USER) + SECURITY_MAX_SID_SIZE];
    } answer;
    HANDLE token;
    if (!OpenProcessToken(process, TOKEN_QUERY, &token))
        return NULL;
    DWORD size;
    wchar_t *text = NULL;
    if (GetTokenInformation(token, TokenUser, &answer, sizeof answer, &size))
        ConvertSidToStringSidW(answer.user.User.Sid, &text);
    CloseHandle(token);
    return text;
}

bool tp_windows_private_attributes(SECURITY_ATTRIBUTES *attributes, bool is_folder)
{
    *attributes = (SECURITY_ATTRIBUTES){.nLength = sizeof *attributes};
    wchar_t *user = tp_windows_user_of(GetCurrentProcess());
    if (!user)
        return false;
    const wchar_t *flags = is_folder ? L"OICI" : L"";
    wchar_t text[DESCRIPTOR_CHARACTERS] = L"";
    _snwprintf(text, TP_COUNT_OF(text) - 1, L"D:P(A;%ls;FA;;;%ls)(A;%ls;FA;;;SY)(A;%ls;FA;;;BA)",
               flags, user, flags, flags);
    LocalFree(user);
    return ConvertStringSecurityDescriptorToSecurityDescriptorW(
        text, SDDL_REVISION_1, &attributes->lpSecurityDescriptor, NULL);
}

/* Opening a pipe, or asking for its attributes, would count as a connection. */
bool tp_windows_pipe_exists(const wchar_t *path)
{
    return WaitNamedPipeW(path, 1) || GetLastError() == ERROR_SEM_TIMEOUT;
}

HANDLE tp_windows_create_pipe(const wchar_t *path, bool is_first)
{
    if (is_first && tp_windows_pipe_exists(path)) { /* Wine ignores the flag below */
        SetLastError(ERROR_ACCESS_DENIED);
        return INVALID_HANDLE_VALUE;
    }
    SECURITY_ATTRIBUTES attributes;
    if (!tp_windows_private_attributes(&attributes, false))
        return INVALID_HANDLE_VALUE;
    HANDLE pipe = CreateNamedPipeW(
        path,
        PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED | (is_first ? FILE_FLAG_FIRST_PIPE_INSTANCE : 0),
        PIPE_TYPE_BYTE | PIPE_REJECT_REMOTE_CLIENTS, PIPE_UNLIMITED_INSTANCES, PIPE_BUFFER_BYTES,
        PIPE_BUFFER_BYTES, 0, &attributes);
    DWORD cause = GetLastError();
    LocalFree(attributes.lpSecurityDescriptor);
    SetLastError(cause);
    return pipe;
}

HANDLE tp_windows_open_pipe(const wchar_t *path)
{
    return CreateFileW(path, GENERIC_READ | GENERIC_WRITE, 0, NULL, OPEN_EXISTING,
                       FILE_FLAG_OVERLAPPED | SECURITY_SQOS_PRESENT | SECURITY_IDENTIFICATION,
                       NULL);
}
