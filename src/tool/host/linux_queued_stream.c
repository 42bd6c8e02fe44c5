#include "tool/host/queued_stream.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

static ssize_t write_to_queue(void *queue, const char *bytes, size_t size)
{
    errno = tp_write_queue_put(queue, bytes, size);
    return errno ? 0 : (ssize_t)size;
}

FILE *tp_native_queued_stream(tp_write_queue *queue, FILE *like)
{
    FILE *stream = fopencookie(queue, "w", (cookie_io_functions_t){.write = write_to_queue});
    /* glibc gives this to fileno, and uses it for nothing else in such a stream. */
    if (stream && like)
        stream->_fileno = fileno(like);
    return stream;
}

void tp_native_replace_standard_streams(FILE *output, FILE *errors)
{
    stdout = output;
    stderr = errors;
}

bool tp_stdout_reader_has_left(void)
{
    struct pollfd output = {.fd = STDOUT_FILENO};
    return poll(&output, 1, 0) > 0 && output.revents & (POLLERR | POLLHUP);
}
