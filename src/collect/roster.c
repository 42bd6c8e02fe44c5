#include "collect/roster.h"

#include "collect/process.h"
#include "collect/socket.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    MAX_CALLERS = 256
};

typedef struct tp_caller {
    tp_roster *roster;
    int fd;
    tp_buffer advertise;
} tp_caller;

void tp_roster_init(tp_roster *roster, tp_loop *loop)
{
    *roster = (tp_roster){.loop = loop, .listen_fd = -1};
}

static void drop_caller(tp_caller *caller)
{
    tp_roster *roster = caller->roster;
    size_t kept = 0;
    TP_EACH (other, roster->callers)
        if (*other != caller)
            roster->callers.items[kept++] = *other;
    roster->callers.count = kept;
    tp_loop_close(roster->loop, &caller->fd);
    tp_buffer_free(&caller->advertise);
    free(caller);
}

void tp_roster_free(tp_roster *roster)
{
    tp_loop_close(roster->loop, &roster->listen_fd);
    while (roster->callers.count)
        drop_caller(roster->callers.items[0]);
    TP_VEC_FREE(roster->callers);
    TP_EACH (runtime, roster->runtimes)
        tp_runtime_free(*runtime);
    TP_VEC_FREE(roster->runtimes);
}

tp_runtime *tp_roster_add(tp_roster *roster, const char *socket_path)
{
    tp_runtime *runtime = tp_runtime_new(roster->loop, socket_path);
    TP_PUSH(roster->runtimes, runtime);
    return runtime;
}

pid_t tp_roster_verify_pid(pid_t peer, uint64_t claimed_pid)
{
    tp_process process;
    return tp_process_read(peer, &process) && (uint64_t)process.inner_pid == claimed_pid ? peer : 0;
}

static tp_runtime *find_or_add(tp_roster *roster, const tp_ipc_advertise *advertise, int fd)
{
    TP_EACH (item, roster->runtimes) {
        const tp_ipc_advertise *known = &(*item)->advertise;
        if (!(*item)->gone && known->pid == advertise->pid &&
            (roster->of_pages ||
             memcmp(known->cookie, advertise->cookie, sizeof known->cookie) == 0))
            return *item;
    }
    tp_runtime *runtime = tp_roster_add(roster, NULL);
    runtime->advertise = *advertise;
    if (!roster->of_pages)
        runtime->os_pid = tp_roster_verify_pid(tp_socket_peer(fd).pid, advertise->pid);
    runtime->pid = runtime->os_pid ? (uint64_t)runtime->os_pid : advertise->pid;
    return runtime;
}

static void on_advertise_bytes(void *self)
{
    tp_caller *caller = self;
    int result = tp_socket_fill(caller->fd, &caller->advertise, TP_IPC_ADVERTISE_BYTES);
    if (result == -EAGAIN)
        return;
    tp_ipc_advertise advertise;
    if (result == 0 && tp_ipc_read_advertise(caller->advertise.bytes, &advertise) == 0) {
        tp_loop_unwatch(caller->roster->loop, caller->fd);
        tp_runtime_accept(find_or_add(caller->roster, &advertise, caller->fd), caller->fd);
        caller->fd = -1;
    }
    drop_caller(caller);
}

void tp_roster_accept(tp_roster *roster, int listen_fd)
{
    int fd = accept4(listen_fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0)
        return;
    struct ucred peer = tp_socket_peer(fd);
    if (roster->family && peer.uid != geteuid() &&
        !tp_process_descends_from(peer.pid, roster->family)) {
        close(fd);
        return;
    }
    if (roster->callers.count == MAX_CALLERS)
        drop_caller(roster->callers.items[0]);
    tp_caller *caller = tp_alloc(1, sizeof *caller);
    *caller = (tp_caller){.roster = roster, .fd = fd};
    TP_PUSH(roster->callers, caller);
    tp_loop_watch(roster->loop, fd, on_advertise_bytes, caller);
}

static void on_connection(void *self)
{
    tp_roster *roster = self;
    tp_roster_accept(roster, roster->listen_fd);
}

void tp_roster_listen(tp_roster *roster, int fd)
{
    roster->listen_fd = fd;
    tp_loop_watch(roster->loop, fd, on_connection, roster);
}

void tp_roster_advance(tp_roster *roster)
{
    size_t kept = 0;
    TP_EACH (item, roster->runtimes) {
        tp_runtime *runtime = *item;
        tp_runtime_advance(runtime);
        if (runtime->gone && !runtime->held && !runtime->queue.count)
            tp_runtime_free(runtime);
        else
            roster->runtimes.items[kept++] = runtime;
    }
    roster->runtimes.count = kept;
}
