#include "tool/target/runtime_list.h"

#include "tool/host/descriptors.h"

enum {
    MAX_PENDING = 4096
};

typedef struct tp_pending_runtime {
    tp_runtime_list *runtime_list;
    tp_connection *connection;
    tp_buffer advertise;
} tp_pending_runtime;

static void drop_pending(tp_pending_runtime *pending)
{
    tp_runtime_list *runtime_list = pending->runtime_list;
    size_t kept = 0;
    TP_EACH (other, runtime_list->pending)
        if (*other != pending)
            runtime_list->pending.items[kept++] = *other;
    runtime_list->pending.count = kept;
    tp_connection_close(&pending->connection);
    tp_buffer_free(&pending->advertise);
    free(pending);
}

void tp_runtime_list_stop_listening(tp_runtime_list *runtime_list)
{
    tp_port_listener_close(&runtime_list->listener);
    tp_port_copies_free(&runtime_list->port_copies);
    runtime_list->port_copies.port_path = NULL;
    while (runtime_list->pending.count)
        drop_pending(runtime_list->pending.items[0]);
}

void tp_runtime_list_free(tp_runtime_list *runtime_list)
{
    tp_runtime_list_stop_listening(runtime_list);
    TP_VEC_FREE(runtime_list->pending);
    TP_EACH (runtime, runtime_list->runtimes)
        tp_runtime_free(*runtime);
    TP_VEC_FREE(runtime_list->runtimes);
}

tp_runtime *tp_runtime_list_add(tp_runtime_list *runtime_list, const char *socket_path)
{
    tp_runtime *runtime = tp_runtime_new(socket_path);
    TP_PUSH(runtime_list->runtimes, runtime);
    return runtime;
}

tp_pid tp_runtime_list_verify_pid(tp_pid peer, uint64_t claimed_pid)
{
    tp_process process;
    return tp_process_read(peer, &process) && (uint64_t)process.inner_pid == claimed_pid ? peer : 0;
}

static tp_runtime *find_or_add(tp_runtime_list *runtime_list, const tp_ipc_advertise *advertise,
                               const tp_connection *connection)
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
        runtime->os_pid =
            tp_runtime_list_verify_pid(tp_connection_peer(connection).pid, advertise->pid);
    runtime->pid = runtime->os_pid ? (uint64_t)runtime->os_pid : advertise->pid;
    return runtime;
}

static void on_advertise(void *self, int failure)
{
    tp_pending_runtime *pending = self;
    tp_ipc_advertise advertise;
    if (!failure && tp_ipc_read_advertise(pending->advertise.bytes, &advertise) == 0) {
        tp_runtime_accept(find_or_add(pending->runtime_list, &advertise, pending->connection),
                          pending->connection);
        pending->connection = NULL;
    }
    drop_pending(pending);
}

static void on_connection(void *self, tp_connection *connection)
{
    tp_runtime_list *runtime_list = self;
    tp_peer peer = tp_connection_peer(connection);
    tp_pid ancestor = runtime_list->port_copies.ancestor;
    if (ancestor && !peer.is_our_user && !tp_process_descends_from(peer.pid, ancestor)) {
        tp_connection_close(&connection);
        return;
    }
    if (runtime_list->pending.count == MAX_PENDING)
        drop_pending(runtime_list->pending.items[0]);
    tp_pending_runtime *pending = tp_alloc(1, sizeof *pending);
    *pending = (tp_pending_runtime){.runtime_list = runtime_list, .connection = connection};
    TP_PUSH(runtime_list->pending, pending);
    tp_connection_fill(connection, &pending->advertise, TP_IPC_ADVERTISE_BYTES, on_advertise,
                       pending);
}

void tp_runtime_list_listen(tp_runtime_list *runtime_list, const tp_port *port, tp_pid ancestor)
{
    runtime_list->listener = tp_port_listener_open(port, on_connection, runtime_list);
    if (ancestor)
        runtime_list->port_copies = (tp_port_copies){.port_path = port->path,
                                                     .ancestor = ancestor,
                                                     .on_connection = on_connection,
                                                     .self = runtime_list};
}

/* Each runtime keeps a connection to us, and one that still waits to be resumed needs a descriptor
 * more than they do. They dial again, behind it. */
static void close_idle_connections(tp_runtime_list *runtime_list)
{
    TP_EACH (runtime, runtime_list->runtimes)
        if ((*runtime)->resumed && !(*runtime)->queue.count)
            tp_connection_close(&(*runtime)->idle);
}

void tp_runtime_list_advance(tp_runtime_list *runtime_list)
{
    tp_port_copies_advance(&runtime_list->port_copies);
    if (runtime_list->listener && !runtime_list->of_pages && runtime_list->runtimes.count > 1 &&
        tp_descriptors_are_short())
        close_idle_connections(runtime_list);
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
