#include "tool/host/file.h"

#include "tool/base/log.h"
#include "tool/base/memory.h"
#include "tool/base/text.h"
#include "tool/base/units.h"
#include "tool/host/native.h"
#include "tool/host/program.h"

#include <errno.h>
#include <uv.h>

enum {
    READ_BYTES = 64 * 1024,
    MAX_TRANSFER_BYTES = 1 << 30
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
#ifdef EDQUOT
    case EDQUOT:
#endif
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

/* Ends a request that was made without a loop. */
static int finish(uv_fs_t *request)
{
    int cause = tp_errno_of_uv(request->result);
    uv_fs_req_cleanup(request);
    return cause;
}

static tp_file_info finish_stat(uv_fs_t *request)
{
    uv_stat_t status = request->statbuf;
    if (finish(request) != 0)
        return (tp_file_info){.kind = TP_FILE_ABSENT};
    uint64_t type = status.st_mode & S_IFMT;
    tp_file_kind other = type == S_IFDIR ? TP_FILE_FOLDER : TP_FILE_STREAM;
    return (tp_file_info){type == S_IFREG ? TP_FILE_REGULAR : other, status.st_size,
                          (int64_t)status.st_mtim.tv_sec * TP_NS_PER_S + status.st_mtim.tv_nsec,
                          status.st_dev, status.st_ino};
}

tp_file_info tp_file_stat(const char *path)
{
    if (tp_native_is_device(path))
        return (tp_file_info){.kind = TP_FILE_STREAM};
    char *native = tp_path_for_system(path);
    uv_fs_t request;
    uv_fs_stat(NULL, &request, native, NULL);
    free(native);
    return finish_stat(&request);
}

tp_file_info tp_file_stat_open(FILE *file)
{
    if (uv_guess_handle(fileno(file)) != UV_FILE)
        return (tp_file_info){.kind = TP_FILE_STREAM};
    uv_fs_t request;
    uv_fs_fstat(NULL, &request, fileno(file), NULL);
    return finish_stat(&request);
}

bool tp_file_exists(const char *path)
{
    return tp_file_stat(path).kind != TP_FILE_ABSENT;
}

bool tp_file_is_regular(const char *path)
{
    return tp_file_stat(path).kind == TP_FILE_REGULAR;
}

bool tp_file_is_folder(const char *path)
{
    return tp_file_stat(path).kind == TP_FILE_FOLDER;
}

bool tp_file_is_link(const char *path)
{
    char *native = tp_path_for_system(path);
    uv_fs_t request;
    uv_fs_readlink(NULL, &request, native, NULL);
    free(native);
    return finish(&request) == 0;
}

bool tp_file_is_same(const char *a, const char *b)
{
    tp_file_info first = tp_file_stat(a);
    tp_file_info second = tp_file_stat(b);
    return first.kind == TP_FILE_REGULAR && second.kind == TP_FILE_REGULAR &&
           first.device == second.device && first.inode == second.inode;
}

int tp_file_remove(const char *path)
{
    char *native = tp_path_for_system(path);
    uv_fs_t request;
    uv_fs_unlink(NULL, &request, native, NULL);
    free(native);
    return finish(&request);
}

typedef int two_path_call(uv_loop_t *, uv_fs_t *, const char *, const char *, uv_fs_cb);

static int call_with_paths(two_path_call *call, const char *from, const char *to)
{
    char *native_from = tp_path_for_system(from);
    char *native_to = tp_path_for_system(to);
    uv_fs_t request;
    call(NULL, &request, native_from, native_to, NULL);
    free(native_to);
    free(native_from);
    return finish(&request);
}

int tp_file_rename(const char *from, const char *to)
{
    return call_with_paths(uv_fs_rename, from, to);
}

static int copy_to_new(uv_loop_t *loop, uv_fs_t *request, const char *from, const char *to,
                       uv_fs_cb done)
{
    return uv_fs_copyfile(loop, request, from, to, UV_FS_COPYFILE_EXCL, done);
}

int tp_file_link_or_copy(const char *from, const char *to)
{
    return call_with_paths(uv_fs_link, from, to) == 0 ? 0 : call_with_paths(copy_to_new, from, to);
}

int64_t tp_file_read_some(FILE *file, void *bytes, size_t size)
{
    uv_buf_t room = uv_buf_init(bytes, (unsigned)TP_MIN(size, MAX_TRANSFER_BYTES));
    int count = UV_EINTR;
    while (count == UV_EINTR) {
        uv_fs_t request;
        count = uv_fs_read(NULL, &request, fileno(file), &room, 1, -1, NULL);
        uv_fs_req_cleanup(&request);
    }
    /* These are the ways in which a pipe ends on Windows. */
    if (count == UV_EOF || count == UV_EPIPE)
        return 0;
    return count >= 0 ? count : -tp_errno_of_uv(count);
}

int tp_file_write_at(FILE *file, const void *bytes, size_t size, int64_t offset)
{
    for (size_t done = 0; done < size;) {
        uv_buf_t rest =
            uv_buf_init((char *)bytes + done, (unsigned)TP_MIN(size - done, MAX_TRANSFER_BYTES));
        uv_fs_t request;
        int count = uv_fs_write(NULL, &request, fileno(file), &rest, 1,
                                offset < 0 ? -1 : offset + (int64_t)done, NULL);
        int cause = finish(&request);
        if (count <= 0)
            return count == 0 ? ENOSPC : cause;
        done += (size_t)count;
    }
    return 0;
}

int tp_file_truncate(FILE *file, uint64_t size)
{
    uv_fs_t request;
    uv_fs_ftruncate(NULL, &request, fileno(file), (int64_t)size, NULL);
    return finish(&request);
}

static bool read_all(FILE *file, const char *path, size_t limit_bytes, tp_buffer *out,
                     tp_error *error)
{
    for (size_t total = 0; total <= limit_bytes;) {
        if (!tp_buffer_reserve(out, READ_BYTES))
            tp_out_of_memory();
        int64_t got = tp_file_read_some(file, out->bytes + out->size, READ_BYTES);
        if (got <= 0)
            return got == 0 || tp_file_fail(error, path, "read it", (int)-got);
        out->size += (size_t)got;
        total += (size_t)got;
    }
    return tp_fail(error, TP_EXIT_FAILED,
                   "%s: larger than the limit of %s. Check that it is the right file.", path,
                   tp_show_bytes((double)limit_bytes).text);
}

bool tp_file_read(const char *path, size_t limit_bytes, tp_buffer *out, tp_error *error)
{
    FILE *file = tp_file_open(path, TP_FILE_READ);
    if (!file)
        return tp_file_fail(error, path, "open it", errno);
    bool ok = read_all(file, path, limit_bytes, out, error);
    fclose(file);
    return ok;
}

static bool map_open_file(FILE *stream, const char *path, bool is_writable, tp_mapped_file *file,
                          tp_error *error)
{
    tp_file_info info = tp_file_stat_open(stream);
    if (info.kind != TP_FILE_REGULAR)
        return tp_fail(error, TP_EXIT_FAILED, "%s: not a regular file. Name a file.", path);
    if (info.size == 0)
        return true;
    void *bytes = tp_native_map(stream, info.size, is_writable);
    if (!bytes)
        return tp_file_fail(error, path, "map it", errno);
    *file = (tp_mapped_file){bytes, info.size};
    return true;
}

static bool map_file(const char *path, bool is_writable, tp_mapped_file *file, tp_error *error)
{
    *file = (tp_mapped_file){0};
    FILE *stream = tp_native_open_now(path);
    if (!stream)
        return tp_file_fail(error, path, "open it", errno);
    bool ok = map_open_file(stream, path, is_writable, file, error);
    fclose(stream);
    return ok;
}

bool tp_file_map(const char *path, tp_mapped_file *file, tp_error *error)
{
    return map_file(path, false, file, error);
}

bool tp_file_map_copy(const char *path, tp_mapped_file *file, tp_error *error)
{
    return map_file(path, true, file, error);
}

void tp_file_unmap(tp_mapped_file *file)
{
    if (file->bytes)
        tp_native_unmap(file->bytes, file->size);
    *file = (tp_mapped_file){0};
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
    FILE *file = tp_file_open(path, TP_FILE_REPLACE);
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

void tp_output_warn_of_ending(const char *path)
{
    if (tp_text_ends_with(path, ".zst"))
        tp_log_warning("%s will not be compressed. To compress it, leave out .zst and run zstd.",
                       path);
}

bool tp_output_open(tp_output_file *output, const char *path, const char *input, tp_error *error)
{
    *output = (tp_output_file){.path = path};
    tp_output_warn_of_ending(path);
    tp_file_kind kind = tp_file_stat(path).kind;
    bool exists = kind != TP_FILE_ABSENT;
    bool replaceable = !tp_file_is_link(path) &&
                       (!exists || (kind == TP_FILE_REGULAR && tp_native_is_writable(path)));
    if (replaceable && strcmp(path, "-") != 0 && !(input && tp_file_is_same(path, input))) {
        output->partial = tp_format("%s.%u.partial", path, tp_own_pid());
        output->stream = tp_native_create_unnamed(path);
        output->is_unnamed = output->stream != NULL;
        if (!output->stream)
            output->stream = tp_file_open(output->partial, TP_FILE_CREATE);
    }
    if (output->stream) {
        if (exists)
            tp_native_copy_permissions(path, output->stream);
        return true;
    }
    free(output->partial);
    *output = (tp_output_file){.stream = tp_file_create(path, input, error), .path = path};
    return output->stream != NULL;
}

bool tp_output_commit(tp_output_file *output, tp_error *error)
{
    int cause = 0;
    if (output->is_unnamed) {
        (void)tp_file_remove(output->partial); /* of an earlier process with our pid */
        cause = tp_native_name_file(output->stream, output->partial);
    }
    bool ok = tp_file_close(output->stream, output->path, error);
    output->stream = NULL;
    if (ok && !cause && output->partial)
        cause = tp_file_rename(output->partial, output->path);
    if (cause)
        ok = tp_file_fail(error, output->path, "create it", cause);
    tp_output_discard(output);
    return ok;
}

void tp_output_discard(tp_output_file *output)
{
    if (output->stream && output->stream != stdout)
        fclose(output->stream);
    if (output->partial)
        (void)tp_file_remove(output->partial);
    free(output->partial);
    *output = (tp_output_file){0};
}
