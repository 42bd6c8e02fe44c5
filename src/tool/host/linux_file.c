#include "tool/host/folder.h"
#include "tool/host/memory_stream.h"
#include "tool/host/native.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

int tp_errno_of_uv(int64_t result)
{
    return result < 0 ? (int)-result : 0;
}

bool tp_path_is_absolute(const char *path)
{
    return path[0] == '/';
}

char *tp_path_for_system(const char *path)
{
    return tp_strdup(path);
}

void tp_path_expand(const char *pattern, tp_paths *matches)
{
    glob_t found = {0};
    if (glob(pattern, GLOB_BRACE, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            TP_PUSH(*matches, tp_strdup(found.gl_pathv[i]));
    globfree(&found);
}

char *tp_folder_of_caches(void)
{
    const char *caches = getenv("XDG_CACHE_HOME");
    if (caches && *caches)
        return tp_format("%s/tracepipe", caches);
    const char *home = getenv("HOME");
    return home && *home ? tp_format("%s/.cache/tracepipe", home) : NULL;
}

int tp_native_create_folder(const char *path, bool is_private)
{
    return mkdir(path, is_private ? S_IRWXU : ACCESSPERMS) == 0 ? 0 : errno;
}

bool tp_file_is_program(const char *path)
{
    const char *extension = strrchr(path, '.');
    return tp_file_is_regular(path) &&
           (access(path, X_OK) == 0 || (extension && strcasecmp(extension, ".exe") == 0));
}

static FILE *stream_of(int fd, const char *mode)
{
    FILE *file = fd < 0 ? NULL : fdopen(fd, mode);
    if (fd >= 0 && !file)
        tp_out_of_memory();
    return file;
}

FILE *tp_file_open(const char *path, tp_file_mode mode)
{
    static const int flags[] = {
        [TP_FILE_READ] = O_RDONLY,
        [TP_FILE_APPEND] = O_WRONLY | O_CREAT | O_APPEND,
        [TP_FILE_REPLACE] = O_WRONLY | O_CREAT | O_TRUNC,
        [TP_FILE_CREATE] = O_WRONLY | O_CREAT | O_EXCL,
        [TP_FILE_CREATE_PRIVATE] = O_WRONLY | O_CREAT | O_EXCL,
    };
    mode_t permissions = mode == TP_FILE_CREATE_PRIVATE ? S_IRUSR | S_IWUSR : DEFFILEMODE;
    return stream_of(open(path, flags[mode] | O_CLOEXEC, permissions),
                     mode == TP_FILE_READ ? "r" : "w");
}

FILE *tp_native_open_now(const char *path)
{
    return stream_of(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), "r");
}

static int connect_to(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address.sun_path) {
        errno = ENAMETOOLONG;
        return -1;
    }
    memcpy(address.sun_path, path, strlen(path));
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || connect(fd, (const struct sockaddr *)&address, sizeof address) == 0)
        return fd;
    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

static int open_input(const char *path)
{
    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdin") == 0)
        return fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    struct stat status;
    if (stat(path, &status) == 0 && S_ISSOCK(status.st_mode))
        return connect_to(path);
    return open(path, O_RDONLY | O_CLOEXEC);
}

FILE *tp_file_open_input(const char *path)
{
    int fd = open_input(path);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
    if (fd >= 0 && !file) { /* standard input may be open for writing only */
        close(fd);
        errno = EBADF;
    }
    return file;
}

bool tp_file_can_overwrite(FILE *file)
{
    return tp_file_stat_open(file).kind == TP_FILE_REGULAR &&
           !(fcntl(fileno(file), F_GETFL) & O_APPEND);
}

bool tp_native_is_device(const char *path)
{
    (void)path;
    return false;
}

bool tp_native_is_writable(const char *path)
{
    return faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) == 0;
}

void tp_native_copy_permissions(const char *path, FILE *replacement)
{
    struct stat status;
    if (stat(path, &status) == 0)
        fchmod(fileno(replacement), status.st_mode & ACCESSPERMS);
}

void *tp_native_map(FILE *file, size_t size, bool is_writable)
{
    int protection = is_writable ? PROT_READ | PROT_WRITE : PROT_READ;
    void *bytes = mmap(NULL, size, protection, MAP_PRIVATE, fileno(file), 0);
    return bytes == MAP_FAILED ? NULL : bytes;
}

void tp_native_unmap(const void *bytes, size_t size)
{
    munmap((void *)bytes, size);
}

void tp_memory_stream_open(tp_memory_stream *stream)
{
    *stream = (tp_memory_stream){0};
    stream->file = open_memstream(&stream->text, &stream->size);
    if (!stream->file)
        tp_out_of_memory();
}

char *tp_memory_stream_take(tp_memory_stream *stream, size_t *size)
{
    if (fflush(stream->file) != 0 || ferror(stream->file))
        tp_out_of_memory();
    *size = stream->size;
    rewind(stream->file);
    return stream->text;
}

void tp_memory_stream_close(tp_memory_stream *stream)
{
    fclose(stream->file);
    free(stream->text);
}

static char *link_to_descriptor(int fd)
{
    return tp_format("/proc/self/fd/%d", fd);
}

FILE *tp_native_create_unnamed(const char *path)
{
    const char *slash = strrchr(path, '/');
    char *folder = tp_format("%.*s.", slash ? (int)(slash + 1 - path) : 0, path);
    int fd = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, DEFFILEMODE);
    free(folder);
    if (fd < 0)
        return NULL;
    char *link = link_to_descriptor(fd);
    FILE *file = access(link, F_OK) == 0 ? fdopen(fd, "wb") : NULL; /* /proc may be missing */
    free(link);
    if (!file)
        close(fd);
    return file;
}

int tp_native_name_file(FILE *unnamed, const char *path)
{
    char *link = link_to_descriptor(fileno(unnamed));
    int cause = linkat(AT_FDCWD, link, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0 ? 0 : errno;
    free(link);
    return cause;
}
