#include "tool/host/port_copies.h"

#include "tool/base/units.h"
#include "tool/host/diagnostic_socket.h"
#include "tool/host/file.h"
#include "tool/host/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static const int64_t look_period_ns = 500LL * TP_NS_PER_MS;
static const int folder_flags = O_PATH | O_DIRECTORY | O_CLOEXEC;

typedef struct tp_port_copy {
    tp_port_listener *listener;
    int folder_fd;
    struct stat file;
    bool is_seen;
} tp_port_copy;

static void remove_port_copy(tp_port_copy *port_copy, const char *port_path)
{
    tp_port_listener_close(&port_copy->listener);
    const char *name = tp_path_base(port_path);
    unlinkat(port_copy->folder_fd, name, 0);
    char *folder = tp_format("%.*s", (int)(name - 1 - port_path), port_path);
    char *from_inside = tp_format("../%s", tp_path_base(folder));
    unlinkat(port_copy->folder_fd, from_inside, AT_REMOVEDIR);
    free(from_inside);
    free(folder);
    close(port_copy->folder_fd);
    free(port_copy);
}

void tp_port_copies_free(tp_port_copies *port_copies)
{
    TP_EACH (port_copy, port_copies->all)
        remove_port_copy(*port_copy, port_copies->port_path);
    TP_VEC_FREE(port_copies->all);
}

/* Makes and opens the folder of `path` under a process's root, or returns a negative errno. It
 * follows no link, since we would resolve one outside the sandbox. */
static int make_folder(pid_t pid, const char *path)
{
    char *root = tp_process_path(pid, "/");
    int fd = open(root, folder_flags);
    int cause = errno;
    free(root);
    for (const char *name = path + 1, *end; fd >= 0 && (end = strchr(name, '/')); name = end + 1) {
        char *part = tp_format("%.*s", (int)(end - name), name);
        bool exists = mkdirat(fd, part, S_IRWXU | S_IXGRP | S_IXOTH) == 0 || errno == EEXIST;
        int inner = exists ? openat(fd, part, folder_flags | O_NOFOLLOW) : -1;
        cause = errno;
        free(part);
        close(fd);
        fd = inner;
    }
    return fd >= 0 ? fd : -cause;
}

/* Returns 0 or a negative errno. */
static int add_port_copy(tp_port_copies *port_copies, pid_t pid)
{
    int folder_fd = make_folder(pid, port_copies->port_path);
    if (folder_fd < 0)
        return folder_fd;
    char *path = tp_format("/proc/self/fd/%d/%s", folder_fd, tp_path_base(port_copies->port_path));
    unlink(path); /* left by a tool that was killed */
    tp_port_copy made = {.folder_fd = folder_fd, .is_seen = true};
    tp_port port = {.fd = tp_socket_listen(path)};
    stat(path, &made.file);
    free(path);
    if (port.fd < 0) {
        close(folder_fd);
        return port.fd;
    }
    made.listener = tp_port_listener_open(&port, port_copies->on_connection, port_copies->self);
    close(port.fd);
    tp_port_copy *port_copy = tp_alloc(1, sizeof *port_copy);
    *port_copy = made;
    TP_PUSH(port_copies->all, port_copy);
    return 0;
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Whether the process finds none of our sockets at the port's path. Marks the copy that it sees. */
static bool misses_port(tp_port_copies *port_copies, pid_t pid)
{
    char *path = tp_process_path(pid, port_copies->port_path);
    struct stat seen;
    int cause = stat(path, &seen) == 0 ? 0 : errno;
    free(path);
    if (cause)
        return cause == ENOENT || cause == ENOTDIR;
    TP_EACH (port_copy, port_copies->all) {
        if (is_same_file(&seen, &(*port_copy)->file)) {
            (*port_copy)->is_seen = true;
            return false;
        }
    }
    struct stat real;
    return stat(port_copies->port_path, &real) != 0 || !is_same_file(&seen, &real);
}

static bool dials_port(pid_t pid, const char *port_path)
{
    char *ports = tp_process_getenv(pid, TP_PORTS_VARIABLE);
    tp_thread_ids threads = {0};
    if (ports && strstr(ports, port_path))
        tp_discover_diagnostics_threads(pid, &threads);
    bool dials = threads.count > 0;
    TP_VEC_FREE(threads);
    free(ports);
    return dials;
}

static void copy_if_needed(tp_port_copies *port_copies, pid_t pid)
{
    if (!misses_port(port_copies, pid) || !dials_port(pid, port_copies->port_path))
        return;
    /* Open to all, like the real port: the runtime list refuses other processes. */
    mode_t mask = umask(0);
    int result = add_port_copy(port_copies, pid);
    umask(mask);
    if (result < 0 && dials_port(pid, port_copies->port_path))
        tp_error_set(&port_copies->failure, TP_EXIT_UNREACHED,
                     "process %d waits for %s, which it cannot see and which cannot be made for "
                     "it: %s. Set TMPDIR to a folder that its sandbox shares, or attach with -p.",
                     pid, port_copies->port_path, strerror(-result));
}

void tp_port_copies_advance(tp_port_copies *port_copies)
{
    if (!port_copies->port_path || tp_now_ns() < port_copies->next_look_ns)
        return;
    port_copies->next_look_ns = tp_now_ns() + look_period_ns;
    TP_EACH (port_copy, port_copies->all)
        (*port_copy)->is_seen = false;

    tp_pids descendants = tp_process_descendants(port_copies->ancestor);
    TP_EACH (pid, descendants)
        copy_if_needed(port_copies, *pid);
    TP_VEC_FREE(descendants);

    size_t kept = 0;
    TP_EACH (port_copy, port_copies->all) {
        if ((*port_copy)->is_seen)
            port_copies->all.items[kept++] = *port_copy;
        else
            remove_port_copy(*port_copy, port_copies->port_path);
    }
    port_copies->all.count = kept;
}
