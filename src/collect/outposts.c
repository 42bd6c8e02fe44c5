#include "collect/outposts.h"

#include "base/file.h"
#include "base/units.h"
#include "collect/discover.h"
#include "collect/process.h"
#include "collect/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static const int64_t look_period_ns = 500LL * TP_NS_PER_MS;
static const int folder_flags = O_PATH | O_DIRECTORY | O_CLOEXEC;

typedef struct tp_outpost {
    tp_roster *roster;
    int fd;
    int folder_fd;
    struct stat file;
    bool is_seen;
} tp_outpost;

void tp_outposts_init(tp_outposts *outposts, tp_roster *roster, const char *port_path)
{
    *outposts = (tp_outposts){.roster = roster, .port_path = tp_strdup(port_path)};
}

static void remove_outpost(tp_outpost *outpost, const char *port_path)
{
    tp_loop_close(outpost->roster->loop, &outpost->fd);
    const char *name = tp_path_base(port_path);
    unlinkat(outpost->folder_fd, name, 0);
    char *folder = tp_format("%.*s", (int)(name - 1 - port_path), port_path);
    char *from_inside = tp_format("../%s", tp_path_base(folder));
    unlinkat(outpost->folder_fd, from_inside, AT_REMOVEDIR);
    free(from_inside);
    free(folder);
    close(outpost->folder_fd);
    free(outpost);
}

void tp_outposts_free(tp_outposts *outposts)
{
    TP_EACH (outpost, outposts->all)
        remove_outpost(*outpost, outposts->port_path);
    TP_VEC_FREE(outposts->all);
    free(outposts->port_path);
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

static void on_connection(void *self)
{
    const tp_outpost *outpost = self;
    tp_roster_accept(outpost->roster, outpost->fd);
}

/* Returns 0 or a negative errno. */
static int add_outpost(tp_outposts *outposts, pid_t pid)
{
    int folder_fd = make_folder(pid, outposts->port_path);
    if (folder_fd < 0)
        return folder_fd;
    char *path = tp_format("/proc/self/fd/%d/%s", folder_fd, tp_path_base(outposts->port_path));
    unlink(path); /* left by a tool that was killed */
    tp_outpost made = {outposts->roster, tp_socket_listen(path), folder_fd, .is_seen = true};
    stat(path, &made.file);
    free(path);
    if (made.fd < 0) {
        close(folder_fd);
        return made.fd;
    }
    tp_outpost *outpost = tp_alloc(1, sizeof *outpost);
    *outpost = made;
    TP_PUSH(outposts->all, outpost);
    tp_loop_watch(outposts->roster->loop, outpost->fd, on_connection, outpost);
    return 0;
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Whether the process finds none of our sockets at the port's path. Marks the copy that it sees. */
static bool misses_port(tp_outposts *outposts, pid_t pid)
{
    char *path = tp_process_path(pid, outposts->port_path);
    struct stat seen;
    int cause = stat(path, &seen) == 0 ? 0 : errno;
    free(path);
    if (cause)
        return cause == ENOENT || cause == ENOTDIR;
    TP_EACH (outpost, outposts->all) {
        if (is_same_file(&seen, &(*outpost)->file)) {
            (*outpost)->is_seen = true;
            return false;
        }
    }
    struct stat real;
    return stat(outposts->port_path, &real) != 0 || !is_same_file(&seen, &real);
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

static void look_after(tp_outposts *outposts, pid_t pid)
{
    if (!misses_port(outposts, pid) || !dials_port(pid, outposts->port_path))
        return;
    /* Open to all, like the real port: the roster turns strangers away. */
    mode_t mask = umask(0);
    int result = add_outpost(outposts, pid);
    umask(mask);
    if (result < 0 && dials_port(pid, outposts->port_path))
        tp_error_set(&outposts->failure, TP_EXIT_UNREACHED,
                     "process %d waits for %s, which it cannot see and which cannot be made for "
                     "it: %s. Set TMPDIR to a folder that its sandbox shares, or attach with -p.",
                     pid, outposts->port_path, strerror(-result));
}

void tp_outposts_advance(tp_outposts *outposts)
{
    if (!outposts->port_path || tp_now_ns() < outposts->next_look_ns)
        return;
    outposts->next_look_ns = tp_now_ns() + look_period_ns;
    TP_EACH (outpost, outposts->all)
        (*outpost)->is_seen = false;

    tp_pids descendants = tp_discover_descendants(outposts->roster->family);
    TP_EACH (pid, descendants)
        look_after(outposts, *pid);
    TP_VEC_FREE(descendants);

    size_t kept = 0;
    TP_EACH (outpost, outposts->all) {
        if ((*outpost)->is_seen)
            outposts->all.items[kept++] = *outpost;
        else
            remove_outpost(*outpost, outposts->port_path);
    }
    outposts->all.count = kept;
}
