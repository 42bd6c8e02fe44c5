#include "tool/target/runtime_list.h"

#include "tool/host/process.h"
#include "tool/host/socket.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    MAX_CALLERS = 256
};

typedef struct tp_caller {
    tp_runtime_list *runtime_list;
    int fd;
    tp_buffer advertise;
} tp_caller;

void tp_runtime_list_init(tp_runtime_list *runtime_list, tp_loop *loop)
{
    *runtime_list = (tp_runtime_list){.loop = loop, .listen_fd = -1};
}

static void drop_caller(tp_caller *caller)
{
    tp_runtime_list *runtime_list = caller->runtime_list;
    size_t kept = 0;
    TP_EACH (other, runtime_list->callers)
        if (*other != caller)
            runtime_list->callers.items[kept++] = *other;
    runtime_list->callers.count = kept;
    tp_loop_close(runtime_list->loop, &caller->fd);
    tp_buffer_free(&caller->advertise);
    free(caller);
}

void tp_runtime_list_free(tp_runtime_list *runtime_list)
{
    tp_loop_close(runtime_list->loop, &runtime_list->listen_fd);
    while (runtime_list->callers.count)
        drop_caller(runtime_list->callers.items[0]);
    TP_VEC_FREE(runtime_list->callers);
    TP_EACH (runtime, runtime_list->runtimes)
        tp_runtime_free(*runtime);
    TP_VEC_FREE(runtime_list->runtimes);
}

tp_runtime *tp_runtime_list_add(tp_runtime_list *runtime_list, const char *socket_path)
{
    tp_runtime *runtime = tp_runtime_new(runtime_list->loop, socket_path);
    TP_PUSH(runtime_list->runtimes, runtime);
    return runtime;
}

pid_t tp_runtime_list_verify_pid(pid_t peer, uint64_t claimed_pid)
{
    tp_process process;
    return tp_process_read(peer, &process) && (uint64_t)process.inner_pid == claimed_pid ? peer : 0;
}

static tp_runtime *find_or_add(tp_runtime_list *runtime_list, const tp_ipc_advertise *advertise,
                               int fd)
{
    TP_EACH (item, runtime_list->runtimes) {
        const tp_ipc_advertise *known = &(*item)->advertise;
        if (!(*item)->gone && known->pid == advertise->pid &&
            (runtime_list->of_pages ||
             memcmp(known->cookie, advertise->cookie, sizeof known->cookie) == 0))
            return *item;
    }
    tp_runtime *runtime = tp_runtime_list_add(runtime_list, NULL);
    runtime->advertise = *advertise;
    if (!runtime_list->of_pages)
        runtime->os_pid = tp_runtime_list_verify_pid(tp_socket_peer(fd).pid, advertise->pid);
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
        tp_loop_unwatch(caller->runtime_list->loop, caller->fd);
        tp_runtime_accept(find_or_add(caller->runtime_list, &advertise, caller->fd), caller->fd);
        caller->fd = -1;
    }
    drop_caller(caller);
}

void tp_runtime_list_accept(tp_runtime_list *runtime_list, int listen_fd)
{
    int fd = accept4(listen_fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0)
        return;
    struct ucred peer = tp_socket_peer(fd);
    if (runtime_list->family && peer.uid != geteuid() &&
        !tp_process_descends_from(peer.pid, runtime_list->family)) {
        close(fd);
        return;
    }
    if (runtime_list->callers.count == MAX_CALLERS)
        drop_caller(runtime_list->callers.items[0]);
    tp_caller *caller = tp_alloc(1, sizeof *caller);
    *caller = (tp_caller){.runtime_list = runtime_list, .fd = fd};
    TP_PUSH(runtime_list->callers, caller);
    tp_loop_watch(runtime_list->loop, fd, on_advertise_bytes, caller);
}

static void on_connection(void *self)
{
    tp_runtime_list *runtime_list = self;
    tp_runtime_list_accept(runtime_list, runtime_list->listen_fd);
}

void tp_runtime_list_listen(tp_runtime_list *runtime_list, int fd)
{
    runtime_list->listen_fd = fd;
    tp_loop_watch(runtime_list->loop, fd, on_connection, runtime_list);
}

void tp_runtime_list_advance(tp_runtime_list *runtime_list)
{
    size_t kept = 0;
    TP_EACH (item, runtime_list->runtimes) {
        tp_runtime *runtime = *item;
        tp_runtime_advance(runtime);
        if (runtime->gone && !runtime->held && !runtime->queue.count)
            tp_runtime_free(runtime);
        else
            runtime_list->runtimes.items[kept++] = runtime;
    }
    runtime_list->runtimes.count = kept;
}
