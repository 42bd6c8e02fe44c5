#include "tool/host/file.h"

#include "tool/base/memory.h"
#include "tool/base/text.h"
#include "tool/base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    READ_BYTES = 64 * 1024
};

static const char *remedy_for(int cause)
{
    switch (cause) {
    case ENOENT:
    case ENOTDIR:
        return "Check the path.";
    case EISDIR:
        return "Name a file.";
    case EACCES:
    case EPERM:
    case EROFS:
        return "Check its permissions, or choose another path.";
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
        return "Free some space, or write somewhere else.";
    default:
        return "Check the file and its device.";
    }
}

bool tp_file_fail(tp_error *error, const char *path, const char *action, int cause)
{
    return tp_fail(error, TP_EXIT_FAILED, "%s: cannot %s: %s. %s", path, action, strerror(cause),
                   remedy_for(cause));
}

static bool read_all(int fd, const char *path, size_t limit_bytes, tp_buffer *out, tp_error *error)
{
    for (size_t total = 0; total <= limit_bytes;) {
        if (!tp_buffer_reserve(out, READ_BYTES))
            tp_out_of_memory();
        ssize_t got = read(fd, out->bytes + out->size, READ_BYTES);
        if (got == 0)
            return true;
        if (got < 0 && errno != EINTR)
            return tp_file_fail(error, path, "read it", errno);
        out->size += (size_t)TP_MAX(got, 0);
        total += (size_t)TP_MAX(got, 0);
    }
    return tp_fail(error, TP_EXIT_FAILED,
                   "%s: larger than the limit of %s. Check that it is the right file.", path,
                   tp_show_bytes((double)limit_bytes).text);
}

bool tp_file_read(const char *path, size_t limit_bytes, tp_buffer *out, tp_error *error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return tp_file_fail(error, path, "open it", errno);
    bool ok = read_all(fd, path, limit_bytes, out, error);
    close(fd);
    return ok;
}

static bool map_open_file(int fd, const char *path, tp_mapped_file *file, tp_error *error)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
        return tp_fail(error, TP_EXIT_FAILED, "%s: not a regular file. Name a file.", path);
    if (status.st_size == 0)
        return true;
    void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (bytes == MAP_FAILED)
        return tp_file_fail(error, path, "map it", errno);
    *file = (tp_mapped_file){bytes, (size_t)status.st_size};
    return true;
}

bool tp_file_map(const char *path, tp_mapped_file *file, tp_error *error)
{
    *file = (tp_mapped_file){0};
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return tp_file_fail(error, path, "open it", errno);
    bool ok = map_open_file(fd, path, file, error);
    close(fd);
    return ok;
}

void tp_file_unmap(tp_mapped_file *file)
{
    if (file->bytes)
        munmap((void *)file->bytes, file->size);
    *file = (tp_mapped_file){0};
}

bool tp_file_is_same(const char *a, const char *b)
{
    struct stat first;
    struct stat second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

FILE *tp_file_create(const char *path, const char *input, tp_error *error)
{
    if (strcmp(path, "-") == 0)
        return stdout;
    if (input && tp_file_is_same(path, input)) {
        tp_error_set(error, TP_EXIT_USAGE,
                     "%s: the output would overwrite the input. Name another file with -o.", path);
        return NULL;
    }
    FILE *file = fopen(path, "wbe");
    if (!file)
        tp_file_fail(error, path, "create it", errno);
    return file;
}

bool tp_file_close(FILE *file, const char *path, tp_error *error)
{
    int cause = 0;
    if (fflush(file) != 0 || ferror(file))
        cause = errno ? errno : EIO;
    if (file != stdout && fclose(file) != 0 && cause == 0)
        cause = errno;
    return cause == 0 || tp_file_fail(error, path, "write it", cause);
}

bool tp_output_open(tp_output_file *output, const char *path, const char *input, tp_error *error)
{
    *output = (tp_output_file){.path = path};
    struct stat status;
    bool exists = lstat(path, &status) == 0;
    bool replaceable = !exists || (S_ISREG(status.st_mode) && access(path, W_OK) == 0);
    if (replaceable && strcmp(path, "-") != 0 && !(input && tp_file_is_same(path, input))) {
        output->partial = tp_format("%s.%d.partial", path, getpid());
        output->stream = fopen(output->partial, "wbxe");
    }
    if (output->stream) {
        if (exists)
            fchmod(fileno(output->stream), status.st_mode & ACCESSPERMS);
        return true;
    }
    free(output->partial);
    *output = (tp_output_file){.stream = tp_file_create(path, input, error), .path = path};
    return output->stream != NULL;
}

bool tp_output_commit(tp_output_file *output, tp_error *error)
{
    bool ok = tp_file_close(output->stream, output->path, error);
    output->stream = NULL;
    if (ok && output->partial && rename(output->partial, output->path) != 0)
        ok = tp_file_fail(error, output->path, "create it", errno);
    tp_output_discard(output);
    return ok;
}

void tp_output_discard(tp_output_file *output)
{
    if (output->stream && output->stream != stdout)
        fclose(output->stream);
    if (output->partial)
        unlink(output->partial);
    free(output->partial);
    *output = (tp_output_file){0};
}

const char *tp_path_base(const char *path)
{
    const char *base = path;
    for (; *path; path++)
        if (*path == '/' || *path == '\\')
            base = path + 1;
    return base;
}

static void remove_extension(char *path)
{
    const char *base = tp_path_base(path);
    char *dot = strrchr(base, '.');
    if (dot && dot != base)
        *dot = '\0';
}

char *tp_path_with_ending(const char *path, const char *ending)
{
    char *stem = tp_strdup(path);
    if (tp_text_ends_with(stem, ".gz") || tp_text_ends_with(stem, ".zst") ||
        tp_text_ends_with(stem, ".zip"))
        remove_extension(stem);
    remove_extension(stem);
    char *result = tp_format("%s%s", stem, ending);
    free(stem);
    return result;
}
