#include "tool/host/folder.h"
#include "tool/host/memory_stream.h"
#include "tool/host/native.h"
#include "tool/host/program.h"
#include "tool/host/windows_api.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <uv.h>

enum {
    /* As on Linux, an open file keeps nobody from reading, renaming or deleting it. */
    SHARE_ALL = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
    SECURITY_BYTES = 4096
};

int tp_errno_of_uv(int64_t result)
{
#define SAME(name)      \
    {                   \
        UV_##name, name \
    }
    static const struct {
        int uv, posix;
    } codes[] = {SAME(EACCES), SAME(EAGAIN), SAME(EBADF),  SAME(EBUSY),   SAME(ECONNRESET),
                 SAME(EEXIST), SAME(EINVAL), SAME(EISDIR), SAME(EMFILE),  SAME(ENAMETOOLONG),
                 SAME(ENOENT), SAME(ENOMEM), SAME(ENOSPC), SAME(ENOTDIR), SAME(ENOTEMPTY),
                 SAME(EPERM),  SAME(EPIPE),  SAME(EROFS),  SAME(EXDEV),   {UV_EOF, EPIPE}};
    for (size_t i = 0; i < TP_COUNT_OF(codes); i++)
        if (codes[i].uv == result)
            return codes[i].posix;
    return result < 0 ? EIO : 0;
}

bool tp_path_is_absolute(const char *path)
{
    const char *root = isalpha((unsigned char)path[0]) && path[1] == ':' ? path + 2 : path;
    return *root == '/' || *root == '\\';
}

static char *with_backslashes(const char *text)
{
    char *copy = tp_strdup(text);
    for (char *at = copy; (at = strchr(at, '/'));)
        *at = '\\';
    return copy;
}

/* Windows signs in to whatever server a path names, and a trace is full of paths that a stranger
 * may have chosen. So a path outside the drives is followed only if the user typed its start. */
static bool may_follow(const char *path)
{
    char *start = with_backslashes(path);
    bool may = start[0] != '\\' || (start[1] != '\\' && start[1] != '?');
    if (!may) {
        /* Keeps \\server\share, \\?\C: or \\?\UNC\server. */
        char *end = start + 1;
        for (int parts = strcasestr(start, "\\UNC\\") ? 3 : 2; parts > 0 && *end; parts--)
            end += 1 + strcspn(end + 1, "\\");
        *end = '\0';
        char *typed = with_backslashes(GetCommandLineA());
        may = strcasestr(typed, start) != NULL;
        free(typed);
    }
    free(start);
    return may;
}

/* An empty path names nothing. */
static wchar_t *wide_path(const char *path)
{
    return tp_allocated(tp_windows_path(may_follow(path) ? path : ""));
}

char *tp_path_for_system(const char *path)
{
    wchar_t *wide = wide_path(path);
    char *native = tp_allocated(tp_windows_utf8(wide));
    free(wide);
    return native;
}

char *tp_folder_of_caches(void)
{
    const char *local = getenv("LOCALAPPDATA");
    return local && *local ? tp_format("%s/tracepipe", local) : NULL;
}

int tp_native_create_folder(const char *path, bool is_private)
{
    SECURITY_ATTRIBUTES attributes = {.nLength = sizeof attributes};
    wchar_t *wide = wide_path(path);
    bool created = (!is_private || tp_windows_private_attributes(&attributes, true)) &&
                   CreateDirectoryW(wide, &attributes);
    int cause = created ? 0 : tp_windows_errno();
    LocalFree(attributes.lpSecurityDescriptor);
    free(wide);
    return cause;
}

/* A program for Linux has no extension, or one that is only part of its name, as in Shop.Web. */
bool tp_file_is_program(const char *path)
{
    const char *extension = strrchr(path, '.');
    if (!tp_file_is_regular(path))
        return false;
    if (extension && _stricmp(extension, ".exe") == 0)
        return true;
    char magic[4] = "";
    FILE *file = tp_file_open(path, TP_FILE_READ);
    bool is_elf = file && fread(magic, sizeof magic, 1, file) == 1 &&
                  memcmp(magic, "\177ELF", sizeof magic) == 0;
    if (file)
        fclose(file);
    return is_elf;
}

static HANDLE handle_of(FILE *file)
{
    return (HANDLE)_get_osfhandle(fileno(file)); // NOLINT(performance-no-int-to-ptr)
}

static FILE *stream_of(HANDLE handle, int flags, const char *mode)
{
    int fd = _open_osfhandle((intptr_t)handle, flags | _O_NOINHERIT);
    FILE *file = fd < 0 ? NULL : _fdopen(fd, mode);
    if (!file && fd < 0)
        CloseHandle(handle);
    else if (!file)
        _close(fd);
    errno = file ? 0 : EMFILE;
    return file;
}

/* Windows has no umask with which to ask for privacy, and a trace may hold secrets. So every file
 * that we create is private. */
static HANDLE open_handle(const char *path, DWORD access, DWORD disposition, DWORD flags)
{
    SECURITY_ATTRIBUTES attributes = {.nLength = sizeof attributes};
    wchar_t *wide = wide_path(path);
    HANDLE handle = INVALID_HANDLE_VALUE;
    if (disposition == OPEN_EXISTING || tp_windows_private_attributes(&attributes, false))
        handle = CreateFileW(wide, access, SHARE_ALL, &attributes, disposition, flags, NULL);
    int cause = tp_windows_errno();
    LocalFree(attributes.lpSecurityDescriptor);
    free(wide);
    errno = handle == INVALID_HANDLE_VALUE && tp_file_is_folder(path) ? EISDIR : cause;
    return handle;
}

FILE *tp_file_open(const char *path, tp_file_mode mode)
{
    static const DWORD dispositions[] = {
        [TP_FILE_READ] = OPEN_EXISTING,        [TP_FILE_APPEND] = OPEN_ALWAYS,
        [TP_FILE_REPLACE] = CREATE_ALWAYS,     [TP_FILE_CREATE] = CREATE_NEW,
        [TP_FILE_CREATE_PRIVATE] = CREATE_NEW,
    };
    bool is_device = tp_native_is_device(path);
    /* A pipe's server gets no right to act as us. */
    DWORD flags = is_device ? SECURITY_SQOS_PRESENT | SECURITY_IDENTIFICATION : 0;
    HANDLE handle = open_handle(
        path, mode == TP_FILE_READ ? GENERIC_READ : GENERIC_WRITE | FILE_READ_ATTRIBUTES,
        is_device ? OPEN_EXISTING : dispositions[mode], flags | FILE_ATTRIBUTE_NORMAL);
    if (handle == INVALID_HANDLE_VALUE)
        return NULL;
    return stream_of(handle, mode == TP_FILE_APPEND ? _O_APPEND : 0,
                     mode == TP_FILE_READ ? "rb" : "wb");
}

FILE *tp_native_open_now(const char *path)
{
    return tp_file_open(path, TP_FILE_READ);
}

FILE *tp_file_open_input(const char *path)
{
    if (strcmp(path, "-") != 0)
        return tp_file_open(path, TP_FILE_READ);
    HANDLE copy;
    if (DuplicateHandle(GetCurrentProcess(), handle_of(stdin), GetCurrentProcess(), &copy, 0, FALSE,
                        DUPLICATE_SAME_ACCESS))
        return stream_of(copy, 0, "rb");
    errno = EBADF;
    return NULL;
}

/* A shell's `>>` may give a handle that can only append, so only our own files count. */
bool tp_file_can_overwrite(FILE *file)
{
    return file != stdout && tp_file_stat_open(file).kind == TP_FILE_REGULAR;
}

/* A lock keeps others from reading the bytes that it covers, so ours is on one far beyond the end.
 */
static bool lock_far_byte(FILE *file, DWORD flags)
{
    OVERLAPPED place = {.OffsetHigh = INT32_MAX};
    return LockFileEx(handle_of(file), flags | LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, &place);
}

int tp_file_lock(FILE *file)
{
    if (lock_far_byte(file, LOCKFILE_EXCLUSIVE_LOCK))
        return 0;
    return GetLastError() == ERROR_LOCK_VIOLATION ? EAGAIN : tp_windows_errno();
}

bool tp_file_is_locked(const char *path)
{
    FILE *file = tp_file_open(path, TP_FILE_READ);
    if (!file)
        return false;
    bool is_locked = !lock_far_byte(file, 0) && GetLastError() == ERROR_LOCK_VIOLATION;
    fclose(file);
    return is_locked;
}

bool tp_native_is_device(const char *path)
{
    return tp_windows_is_pipe_path(path) || _stricmp(path, "NUL") == 0 ||
           _stricmp(path, "CON") == 0;
}

bool tp_native_is_writable(const char *path)
{
    HANDLE handle = open_handle(path, GENERIC_WRITE, OPEN_EXISTING, 0);
    return handle != INVALID_HANDLE_VALUE && CloseHandle(handle);
}

void tp_native_copy_permissions(const char *path, FILE *replacement)
{
    wchar_t *wide = wide_path(path);
    void *security = tp_alloc(SECURITY_BYTES, 1);
    DWORD size;
    HANDLE handle = ReOpenFile(handle_of(replacement), WRITE_DAC, SHARE_ALL, 0);
    if (handle != INVALID_HANDLE_VALUE) {
        if (GetFileSecurityW(wide, DACL_SECURITY_INFORMATION, security, SECURITY_BYTES, &size))
            SetKernelObjectSecurity(handle, DACL_SECURITY_INFORMATION, security);
        CloseHandle(handle);
    }
    free(security);
    free(wide);
}

void *tp_native_map(FILE *file, size_t size, bool is_writable)
{
    HANDLE mapping = CreateFileMappingW(handle_of(file), NULL, PAGE_READONLY, 0, 0, NULL);
    void *bytes =
        mapping ? MapViewOfFile(mapping, is_writable ? FILE_MAP_COPY : FILE_MAP_READ, 0, 0, size)
                : NULL;
    errno = tp_windows_errno();
    if (mapping)
        CloseHandle(mapping);
    return bytes;
}

void tp_native_unmap(const void *bytes, size_t size)
{
    (void)size;
    UnmapViewOfFile(bytes);
}

/* The C runtime has no stream in memory. Windows keeps a temporary file there while it can. */
void tp_memory_stream_open(tp_memory_stream *stream)
{
    char *folder = tp_folder_of_temporary_files();
    char *path = tp_format("%s/tracepipe-%u-%llx.tmp", folder, tp_own_pid(), uv_hrtime());
    HANDLE handle = open_handle(path, GENERIC_READ | GENERIC_WRITE, CREATE_NEW,
                                FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE);
    *stream = (tp_memory_stream){
        .file = handle == INVALID_HANDLE_VALUE ? NULL : stream_of(handle, 0, "w+b")};
    tp_error error;
    if (!stream->file && !tp_file_fail(&error, path, "create it", errno))
        exit(tp_error_report(&error));
    free(path);
    free(folder);
}

char *tp_memory_stream_take(tp_memory_stream *stream, size_t *size)
{
    int64_t end = fflush(stream->file) == 0 && !ferror(stream->file) ? _ftelli64(stream->file) : -1;
    *size = stream->size = (size_t)TP_MAX(end, 0);
    stream->text = tp_realloc(stream->text, *size, 1);
    rewind(stream->file);
    tp_error error;
    if ((end < 0 || fread(stream->text, 1, *size, stream->file) != *size) &&
        !tp_file_fail(&error, "a file in the TEMP folder", "write it", errno))
        exit(tp_error_report(&error));
    rewind(stream->file);
    return stream->text;
}

void tp_memory_stream_close(tp_memory_stream *stream)
{
    fclose(stream->file);
    free(stream->text);
}

/* Windows cannot create a file without a name and name it later. */
FILE *tp_native_create_unnamed(const char *path)
{
    (void)path;
    return NULL;
}

int tp_native_name_file(FILE *unnamed, const char *path)
{
    (void)unnamed, (void)path;
    return ENOTSUP;
}
