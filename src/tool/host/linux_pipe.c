#include "tool/host/pipe.h"

#include "tool/base/memory.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

void tp_pipe_connect(uv_connect_t *request, uv_pipe_t *pipe, const char *path,
                     uv_connect_cb on_connect)
{
    if (strlen(path) < sizeof((struct sockaddr_un){0}.sun_path)) {
        uv_pipe_connect(request, pipe, path, on_connect);
        return;
    }
    /* Going through /proc/PID/root makes paths long; a descriptor gives the file a short one.
     * Without a descriptor the alias names nothing, which is the right failure. */
    int file = open(path, O_PATH | O_CLOEXEC);
    char *alias = tp_format("/proc/self/fd/%d", file);
    uv_pipe_connect(request, pipe, alias, on_connect);
    free(alias);
    if (file >= 0)
        close(file);
}

tp_peer tp_pipe_peer(const uv_pipe_t *pipe)
{
    struct ucred peer = {.uid = (uid_t)-1};
    socklen_t size = sizeof peer;
    uv_os_fd_t fd;
    if (uv_fileno((const uv_handle_t *)pipe, &fd) == 0)
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size);
    return (tp_peer){.pid = peer.pid, .is_our_user = peer.uid == geteuid()};
}
