#include "tool/host/queued_stream.h"

#include "tool/base/system.h"
#include "tool/base/units.h"
#include "tool/host/file.h"

#include <errno.h>
#include <uv.h>

typedef struct queued_stream {
    FILE *stream; /* NULL once it is closed */
    tp_write_queue *queue;
    bool failure_is_reported;
} queued_stream;

static TP_VEC(queued_stream) streams;
static bool is_hurried;

static queued_stream *find(const FILE *stream)
{
    TP_EACH (each, streams)
        if (each->stream == stream)
            return each;
    return NULL;
}

static FILE *add(tp_write_queue *queue, FILE *like)
{
    FILE *stream = tp_native_queued_stream(queue, like);
    if (stream)
        TP_PUSH(streams, (queued_stream){.stream = stream, .queue = queue});
    return stream;
}

static FILE *queue_standard_stream(FILE *original, tp_write_queue *shared, int buffering)
{
    if (tp_file_stat_open(original).kind != TP_FILE_STREAM)
        return original;
    fflush(original);
    FILE *stream = add(shared ? shared : tp_write_queue_new(fileno(original), NULL), original);
    if (stream)
        setvbuf(stream, NULL, buffering, BUFSIZ);
    return stream ? stream : original;
}

static bool are_one_file(FILE *a, FILE *b)
{
    uv_fs_t first;
    uv_fs_t second;
    return uv_fs_fstat(NULL, &first, fileno(a), NULL) == 0 &&
           uv_fs_fstat(NULL, &second, fileno(b), NULL) == 0 &&
           first.statbuf.st_dev == second.statbuf.st_dev &&
           first.statbuf.st_ino == second.statbuf.st_ino;
}

static void finish_at_exit(void)
{
    tp_error unreported;
    (void)tp_queued_streams_finish(&unreported);
}

void tp_queue_standard_streams(void)
{
    static bool is_done;
    if (is_done)
        return;
    is_done = true;
    FILE *output = queue_standard_stream(stdout, NULL, tp_terminal_is(stdout) ? _IOLBF : _IOFBF);
    /* One queue keeps the order when both go to one place. */
    bool shares = find(output) && are_one_file(output, stderr);
    tp_native_replace_standard_streams(
        output, queue_standard_stream(stderr, shares ? find(output)->queue : NULL, _IONBF));
    atexit(finish_at_exit);
}

FILE *tp_queued_stream_create(const char *path, tp_error *error)
{
    bool is_stream = strcmp(path, "-") != 0 && tp_file_stat(path).kind == TP_FILE_STREAM;
    FILE *stream = is_stream ? add(tp_write_queue_new(-1, path), NULL) : NULL;
    return stream ? stream : tp_file_create(path, NULL, error);
}

size_t tp_queued_stream_backlog(FILE *stream)
{
    const queued_stream *queued = find(stream);
    return queued ? tp_write_queue_size(queued->queue) : 0;
}

void tp_queued_streams_hurry(void)
{
    is_hurried = true;
}

static int drain(const queued_stream *queued)
{
    fflush(queued->stream);
    return tp_write_queue_drain(queued->queue, !is_hurried);
}

static bool report(queued_stream *queued, const char *path, int cause, tp_error *error)
{
    queued->failure_is_reported = true;
    clearerr(queued->stream);
    if (cause != ENOBUFS)
        return tp_file_fail(error, path, "write it", cause);
    return tp_fail(error, TP_EXIT_FAILED,
                   "%s: its reader stopped reading, so the last %s were not written. Keep the "
                   "reader going, or write to a file.",
                   path, tp_show_bytes((double)tp_write_queue_size(queued->queue)).text);
}

bool tp_queued_stream_close(FILE *stream, const char *path, tp_error *error)
{
    queued_stream *queued = find(stream);
    if (!queued)
        return tp_file_close(stream, path, error);
    int cause = drain(queued);
    bool ok = !cause || report(queued, stream == stdout ? "standard output" : path, cause, error);
    if (stream != stdout) {
        fclose(stream);
        queued->stream = NULL;
    }
    return ok;
}

bool tp_queued_streams_finish(tp_error *error)
{
    queued_stream *output = find(stdout);
    int cause = output ? drain(output) : 0;
    if (find(stderr))
        (void)drain(find(stderr));
    if (cause == EPIPE)
        clearerr(stdout);
    return !cause || cause == EPIPE || output->failure_is_reported ||
           report(output, "standard output", cause, error);
}
