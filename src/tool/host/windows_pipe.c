/* Named pipes: dialling them, listening on them, and finding those of runtimes. */
#include "tool/host/diagnostic_socket.h"
#include "tool/host/folder.h"
#include "tool/host/pipe.h"
#include "tool/host/port.h"
#include "tool/host/port_copies.h"
#include "tool/host/windows_api.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <io.h>

enum {
    WAITING_INSTANCES = 16 /* so that runtimes that start together need not try again */
};

typedef struct finished_dial {
    uv_timer_t timer;
    uv_connect_t *request;
    uv_connect_cb on_connect;
    int status;
} finished_dial;

static void report_dial(uv_timer_t *timer)
{
    const finished_dial *dial = (finished_dial *)timer;
    dial->on_connect(dial->request, dial->status);
    tp_loop_free_handle(timer);
}

static int open_client(uv_pipe_t *pipe, const char *path)
{
    wchar_t *wide = tp_allocated(tp_windows_pipe_path(path));
    HANDLE handle = tp_windows_open_pipe(wide);
    DWORD cause = GetLastError();
    free(wide);
    if (handle == INVALID_HANDLE_VALUE)
        return cause == ERROR_PIPE_BUSY ? UV_EAGAIN : uv_translate_sys_error((int)cause);
    int fd = _open_osfhandle((intptr_t)handle, _O_NOINHERIT);
    int status = fd < 0 ? UV_EMFILE : uv_pipe_open(pipe, fd);
    if (fd < 0)
        CloseHandle(handle);
    else if (status != 0)
        _close(fd);
    return status;
}

/* uv_pipe_connect would let the server act as us, and waits for a busy one on a thread that cannot
 * be stopped. Dials are made between turns, so the timer fires before a closed pipe is freed. */
void tp_pipe_connect(uv_connect_t *request, uv_pipe_t *pipe, const char *path,
                     uv_connect_cb on_connect)
{
    finished_dial *dial = tp_alloc(1, sizeof *dial);
    *dial = (finished_dial){
        .request = request, .on_connect = on_connect, .status = open_client(pipe, path)};
    request->handle = (uv_stream_t *)pipe;
    uv_timer_init(pipe->loop, &dial->timer);
    uv_timer_start(&dial->timer, report_dial, 0, 0);
}

tp_peer tp_pipe_peer(const uv_pipe_t *pipe)
{
    uv_os_fd_t handle;
    DWORD flags;
    ULONG pid = 0;
    if (uv_fileno((const uv_handle_t *)pipe, &handle) == 0 &&
        GetNamedPipeInfo(handle, &flags, NULL, NULL, NULL))
        (flags & PIPE_SERVER_END ? GetNamedPipeClientProcessId
                                 : GetNamedPipeServerProcessId)(handle, &pid);
    return (tp_peer){.pid = (tp_pid)pid, .is_our_user = tp_windows_is_our_user(pid)};
}

bool tp_port_open(tp_port *port, const char *path, tp_error *error)
{
    wchar_t *wide = tp_allocated(tp_windows_pipe_path(path));
    HANDLE trial = tp_windows_create_pipe(wide, true);
    int cause = tp_windows_errno();
    if (trial != INVALID_HANDLE_VALUE) {
        CloseHandle(trial);
        *port = (tp_port){.path = tp_allocated(tp_windows_utf8(wide))};
    } else if (cause == EACCES || cause == EAGAIN) {
        tp_error_set(error, TP_EXIT_UNREACHED,
                     "%s: cannot listen: it is in use. If a runtime listens there, pass "
                     "--diagnostic-port %s,connect",
                     path, path);
    } else {
        tp_error_set(error, TP_EXIT_UNREACHED,
                     "%s: cannot listen: %s. Give the name of a pipe, such as my-port.", path,
                     strerror(cause));
    }
    free(wide);
    return trial != INVALID_HANDLE_VALUE;
}

bool tp_port_open_private(tp_port *port, tp_error *error)
{
    uint64_t key = 0;
    uv_random(NULL, NULL, &key, sizeof key, 0, NULL);
    char *name = tp_format("tracepipe-%u-%016" PRIx64, tp_own_pid(), key);
    bool opened = tp_port_open(port, name, error);
    free(name);
    return opened;
}

/* libuv gives a pipe the default rights, under which anyone may read it. All of its instances share
 * the rights of the first. */
int tp_port_bind(const tp_port *port, uv_pipe_t *pipe)
{
    uv_pipe_pending_instances(pipe, WAITING_INSTANCES);
    uv_os_fd_t first;
    int status = uv_pipe_bind(pipe, port->path);
    if (status != 0 || (status = uv_fileno((uv_handle_t *)pipe, &first)) != 0)
        return status;
    SECURITY_ATTRIBUTES attributes;
    if (!tp_windows_private_attributes(&attributes, false) ||
        !SetKernelObjectSecurity(first, DACL_SECURITY_INFORMATION, attributes.lpSecurityDescriptor))
        status = UV_EACCES;
    LocalFree(attributes.lpSecurityDescriptor);
    return status;
}

/* The runtime adds the prefix. */
char *tp_port_address(const tp_port *port)
{
    return tp_strdup(port->path + strlen(TP_PIPE_PREFIX));
}

void tp_port_free(tp_port *port)
{
    free(port->path);
    port->path = NULL;
}

void tp_port_remove(tp_port *port)
{
    tp_port_free(port); /* a pipe's name goes with its last handle */
}

/* Every process of a machine sees the same pipes, so none needs a copy of the port. */

void tp_port_copies_advance(tp_port_copies *port_copies)
{
    (void)port_copies;
}

void tp_port_copies_free(tp_port_copies *port_copies)
{
    (void)port_copies;
}
