#include "tool/host/port.h"

#include "tool/host/diagnostic_socket.h"
#include "tool/host/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static bool clear_path(const char *path, tp_error *error)
{
    struct stat status;
    if (lstat(path, &status) != 0)
        return true;
    if (!S_ISSOCK(status.st_mode))
        return tp_fail(error, TP_EXIT_UNREACHED,
                       "%s: cannot listen: it exists and is not a socket. Choose another path.",
                       path);
    int probe = tp_socket_connect(path);
    if (probe == -ECONNREFUSED) {
        unlink(path);
        return true;
    }
    if (probe >= 0)
        close(probe);
    return tp_fail(error, TP_EXIT_UNREACHED,
                   "%s: cannot listen: it is in use. If a runtime listens there, pass "
                   "--diagnostic-port %s,connect",
                   path, path);
}

bool tp_port_open(tp_port *port, const char *path, tp_error *error)
{
    if (!clear_path(path, error))
        return false;
    int fd = tp_socket_listen(path);
    if (fd < 0)
        return tp_fail(error, TP_EXIT_UNREACHED,
                       "%s: cannot listen: %s. Choose a path of under 108 bytes in a writable "
                       "folder.",
                       path, strerror(-fd));
    *port = (tp_port){.fd = fd, .path = tp_strdup(path)};
    return true;
}

static bool open_under(tp_port *port, const char *parent, tp_error *error)
{
    char *folder = tp_format("%s/tracepipe-XXXXXX", parent);
    if (!mkdtemp(folder)) {
        free(folder);
        return false;
    }
    char *path = tp_format("%s/port", folder);
    bool opened = tp_port_open(port, path, error);
    free(path);
    if (!opened) {
        rmdir(folder);
        free(folder);
        return false;
    }
    port->folder = folder;
    return true;
}

bool tp_port_open_private(tp_port *port, tp_error *error)
{
    /* The last serves a root that holds nothing but the tool. */
    const char *parents[] = {tp_temporary_folder(), "/tmp", "/dev/shm", "."};
    for (size_t i = 0; i < TP_COUNT_OF(parents); i++) {
        /* The path goes into DOTNET_DiagnosticPorts, where commas and semicolons separate. */
        char *parent = realpath(parents[i], NULL);
        bool opened = parent && !strpbrk(parent, ",;") && open_under(port, parent, error);
        free(parent);
        if (opened)
            return true;
    }
    return tp_fail(error, TP_EXIT_UNREACHED,
                   "cannot make a socket for the diagnostic port in %s. Set TMPDIR to a short, "
                   "writable path.",
                   parents[0]);
}

/* The pipe gets a descriptor of its own, so that the port outlives it. */
int tp_port_bind(const tp_port *port, uv_pipe_t *pipe)
{
    int fd = fcntl(port->fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    return fd < 0 ? uv_translate_sys_error(errno) : uv_pipe_open(pipe, fd);
}

char *tp_port_address(const tp_port *port)
{
    char *absolute = realpath(port->path, NULL);
    return absolute ? absolute : tp_strdup(port->path);
}

void tp_port_free(tp_port *port)
{
    if (port->path)
        close(port->fd);
    free(port->path);
    free(port->folder);
    port->path = port->folder = NULL;
}

void tp_port_remove(tp_port *port)
{
    if (port->path)
        unlink(port->path);
    if (port->folder)
        rmdir(port->folder);
    tp_port_free(port);
}
