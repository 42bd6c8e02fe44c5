#include "tool/write/nettrace_file.h"

#include "common/nettrace_writer.h"
#include "tool/base/memory.h"

#include <errno.h>

bool tp_nettrace_file_create(tp_nettrace_file *file, const char *path, FILE *given, tp_error *error)
{
    FILE *stream = given ? given : tp_file_create(path, NULL, error);
    if (!stream)
        return false;
    bool is_ours = !given && stream != stdout;
    *file = (tp_nettrace_file){tp_strdup(path), stream, .borrowed = given != NULL,
                               .rewinds = is_ours && tp_file_can_overwrite(stream)};
    return true;
}

/* Writes after the blocks so far. Returns 0 or an errno value. */
static int write_all(const tp_nettrace_file *file, const tp_buffer *buffer)
{
    if (buffer->failed)
        tp_out_of_memory();
    if (file->rewinds)
        return tp_file_write_at(file->stream, buffer->bytes, buffer->size, (int64_t)file->bytes);
    errno = 0;
    bool written = buffer->size == 0 || fwrite(buffer->bytes, buffer->size, 1, file->stream) == 1;
    if (written && fflush(file->stream) == 0)
        return 0;
    return errno ? errno : EIO;
}

static void put_provisional_ending(const tp_nettrace_file *file, tp_buffer *out)
{
    size_t size;
    const uint8_t *terminator = tp_nettrace_terminator(file->version, &size);
    tp_buffer_put(out, terminator, size);
    tp_buffer_text(out, TP_NETTRACE_UNFINISHED);
}

/* Restores the ending that a failed write ran over. Its room on the disk is already ours. */
static void roll_back(const tp_nettrace_file *file)
{
    tp_buffer ending = {0};
    if (file->bytes > 0)
        put_provisional_ending(file, &ending);
    if (tp_file_truncate(file->stream, file->bytes + ending.size) == 0)
        (void)write_all(file, &ending);
    tp_buffer_free(&ending);
}

/* The first `kept` bytes are there to stay. */
static void commit(tp_nettrace_file *file, const tp_buffer *buffer, size_t kept)
{
    if (file->failure)
        return;
    file->failure = write_all(file, buffer);
    if (!file->failure)
        file->bytes += kept;
    else if (file->rewinds)
        roll_back(file);
}

void tp_nettrace_file_append(tp_nettrace_file *file, tp_buffer *blocks)
{
    size_t size = blocks->size;
    if (size == 0)
        return;
    if (file->rewinds)
        put_provisional_ending(file, blocks);
    commit(file, blocks, size);
    tp_buffer_clear(blocks);
}

bool tp_nettrace_file_check(const tp_nettrace_file *file, tp_error *error)
{
    return !file->failure || tp_file_fail(error, file->path, "write", file->failure);
}

bool tp_nettrace_file_close(tp_nettrace_file *file, tp_buffer *last, bool complete, tp_error *error)
{
    /* A final sequence point is longer than the provisional ending, so none of that remains. */
    if (!complete && last->size > 0)
        tp_buffer_text(last, TP_NETTRACE_UNFINISHED);
    commit(file, last, last->size);
    if (file->bytes == 0 && file->rewinds)
        (void)tp_file_remove(file->path);
    bool closed = file->borrowed || tp_file_close(file->stream, file->path, error);
    bool written = tp_nettrace_file_check(file, error);
    free(file->path);
    return closed && written;
}
