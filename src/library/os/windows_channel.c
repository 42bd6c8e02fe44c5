/* Named pipes and files. A pipe is overlapped: a read or a write is started, and reported on a
 * later call, which is how it behaves like a socket that never blocks. */
#include <errno.h>
#include <io.h>

#include "library/os/profiling.h"
#include "library/os/windows_service.h"

enum {
    MAX_CHANNELS = 256,
    READ_BYTES = 1024,
    WRITE_BYTES = 64 << 10
};

typedef struct pipe_operation {
    OVERLAPPED state;
    bool is_started;
} pipe_operation;

typedef struct open_channel {
    HANDLE handle;
    bool is_pipe;
    wchar_t *listens_at; /* a listener's path; its `handle` is the instance for the next client */
    bool has_ended;
    pipe_operation reading; /* or a listener's wait for a client */
    pipe_operation writing;
    size_t unread_from;
    size_t unread_to;
    uint8_t in[READ_BYTES];
    uint8_t out[]; /* a pipe's WRITE_BYTES */
} open_channel;

static open_channel *_Atomic channels[MAX_CHANNELS];

/* Windows writes to an operation until it has ended, so that must be waited for. */
static void abandon(HANDLE handle, pipe_operation *operation)
{
    DWORD count;
    if (operation->is_started && CancelIoEx(handle, &operation->state))
        GetOverlappedResult(handle, &operation->state, &count, TRUE);
    if (operation->state.hEvent)
        CloseHandle(operation->state.hEvent);
}

static void free_channel(open_channel *freed)
{
    abandon(freed->handle, &freed->reading);
    abandon(freed->handle, &freed->writing);
    CloseHandle(freed->handle);
    free(freed->listens_at);
    free(freed);
}

/* Takes over the handle, or if that is invalid gives the last error. */
static int add_channel(HANDLE handle, bool is_pipe)
{
    if (handle == INVALID_HANDLE_VALUE)
        return -tp_windows_errno();
    open_channel *added = calloc(1, sizeof *added + (is_pipe ? WRITE_BYTES : 0));
    if (!added) {
        CloseHandle(handle);
        return -ENOMEM;
    }
    added->handle = handle;
    added->is_pipe = is_pipe;
    added->reading.state.hEvent = CreateEventW(NULL, TRUE, FALSE, NULL);
    added->writing.state.hEvent = CreateEventW(NULL, TRUE, FALSE, NULL);
    bool is_whole = added->reading.state.hEvent && added->writing.state.hEvent;
    for (int number = 0; is_whole && number < MAX_CHANNELS; number++) {
        open_channel *none = NULL;
        if (atomic_compare_exchange_strong(&channels[number], &none, added))
            return number;
    }
    free_channel(added);
    return -EMFILE;
}

void tp_os_close(int channel)
{
    if (channel >= 0)
        free_channel(atomic_exchange(&channels[channel], NULL));
}

int tp_os_connect(const char *address)
{
    wchar_t *path = tp_windows_pipe_path(address);
    int channel = path ? add_channel(tp_windows_open_pipe(path), true) : -ENOMEM;
    free(path);
    return channel;
}

int tp_os_listen(const char *address)
{
    wchar_t *path = tp_windows_pipe_path(address);
    int listener = path ? add_channel(tp_windows_create_pipe(path, true), true) : -ENOMEM;
    if (listener >= 0)
        channels[listener]->listens_at = path;
    else
        free(path);
    return listener == -EACCES || listener == -EAGAIN ? -EADDRINUSE : listener;
}

void tp_os_remove_address(const char *address)
{
    (void)address; /* a pipe's name goes with its last handle */
}

/* Notes how the call that starts an operation went. False if it has failed already. */
static bool start(pipe_operation *operation, BOOL is_done)
{
    operation->is_started = is_done || GetLastError() == ERROR_IO_PENDING;
    return operation->is_started;
}

/* The bytes moved, -EAGAIN while it runs, or -EPIPE. */
static ptrdiff_t outcome(HANDLE handle, pipe_operation *operation)
{
    DWORD count = 0;
    bool succeeded = GetOverlappedResult(handle, &operation->state, &count, FALSE);
    if (!succeeded && GetLastError() == ERROR_IO_INCOMPLETE)
        return -EAGAIN;
    operation->is_started = false;
    return succeeded ? (ptrdiff_t)count : -EPIPE;
}

int tp_os_accept(int listener)
{
    open_channel *self = channels[listener];
    pipe_operation *waiting = &self->reading;
    /* The call fails if a client came before it, even one that has left. Reading will tell. */
    if ((waiting->is_started || start(waiting, ConnectNamedPipe(self->handle, &waiting->state))) &&
        outcome(self->handle, waiting) == -EAGAIN)
        return -EAGAIN;
    HANDLE next = tp_windows_create_pipe(self->listens_at, false);
    if (next == INVALID_HANDLE_VALUE)
        return -EMFILE;
    HANDLE client = self->handle;
    self->handle = next;
    return add_channel(client, true);
}

/* Has a read running, unless there are bytes to take or the pipe has ended. */
static void keep_reading(open_channel *self)
{
    pipe_operation *reading = &self->reading;
    while (!self->has_ended && self->unread_from == self->unread_to) {
        bool runs =
            reading->is_started ||
            start(reading, ReadFile(self->handle, self->in, READ_BYTES, NULL, &reading->state));
        ptrdiff_t count = runs ? outcome(self->handle, reading) : -EPIPE;
        if (count == -EAGAIN)
            return;
        self->has_ended = count < 0;
        self->unread_from = 0;
        self->unread_to = (size_t)TP_MAX(count, 0);
    }
}

ptrdiff_t tp_os_read(int channel, void *bytes, size_t size)
{
    open_channel *self = channels[channel];
    keep_reading(self);
    size_t count = TP_MIN(size, self->unread_to - self->unread_from);
    memcpy(bytes, self->in + self->unread_from, count);
    self->unread_from += count;
    return self->has_ended ? -EPIPE : (ptrdiff_t)count;
}

/* After "not now" every caller offers the same bytes again, so a write counts only once it is
 * done. Closing then loses nothing that was reported as sent. */
ptrdiff_t tp_os_write(int channel, const void *bytes, size_t size)
{
    open_channel *self = channels[channel];
    DWORD count = (DWORD)TP_MIN(size, WRITE_BYTES);
    if (!self->is_pipe)
        return WriteFile(self->handle, bytes, count, &count, NULL) ? (ptrdiff_t)count
                                                                   : -tp_windows_errno();
    pipe_operation *writing = &self->writing;
    if (!writing->is_started &&
        !start(writing, WriteFile(self->handle, memcpy(self->out, bytes, count), count, NULL,
                                  &writing->state)))
        return -EPIPE;
    ptrdiff_t sent = outcome(self->handle, writing);
    return sent == -EAGAIN ? 0 : sent;
}

bool tp_os_hung_up(int channel)
{
    open_channel *self = channels[channel];
    if (!self->is_pipe)
        return false;
    /* Whatever a session's client sends after its command means nothing. */
    self->unread_from = self->unread_to;
    keep_reading(self);
    return self->has_ended;
}

void tp_os_watch(int channel, tp_channel_need need)
{
    open_channel *self = channels[channel];
    if (!self->is_pipe)
        return;
    if (need != TP_CHANNEL_WRITE && !self->listens_at)
        keep_reading(self);
    const pipe_operation *awaited = need == TP_CHANNEL_WRITE ? &self->writing : &self->reading;
    if (awaited->is_started)
        tp_windows_watch_event(awaited->state.hEvent);
    else if (need != TP_CHANNEL_HANGUP || self->has_ended)
        tp_windows_watch_event(NULL);
}

int tp_os_create_file(const char *path, bool overwrite)
{
    wchar_t *wide = tp_windows_path(path);
    SECURITY_ATTRIBUTES attributes;
    int channel = -ENOMEM;
    if (wide && tp_windows_private_attributes(&attributes, false)) {
        channel = add_channel(CreateFileW(wide, GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_DELETE,
                                          &attributes, overwrite ? CREATE_ALWAYS : CREATE_NEW,
                                          FILE_ATTRIBUTE_NORMAL, NULL),
                              false);
        LocalFree(attributes.lpSecurityDescriptor);
    }
    free(wide);
    return channel;
}

int tp_os_adopt(int descriptor)
{
    HANDLE theirs = (HANDLE)_get_osfhandle(descriptor); // NOLINT(performance-no-int-to-ptr)
    HANDLE ours;
    if (theirs == INVALID_HANDLE_VALUE ||
        !DuplicateHandle(GetCurrentProcess(), theirs, GetCurrentProcess(), &ours, 0, FALSE,
                         DUPLICATE_SAME_ACCESS))
        return -EBADF;
    return add_channel(ours, false);
}

/* Linux perf does not run here. */

int tp_os_create_perf_file(const char *path, void **mapping)
{
    (void)path;
    (void)mapping;
    return -ENOTSUP;
}

bool tp_os_append_to_perf_file(int channel, const void *bytes, size_t size)
{
    (void)channel;
    (void)bytes;
    (void)size;
    return false;
}

void tp_os_unmap_perf_file(void *mapping)
{
    (void)mapping;
}
