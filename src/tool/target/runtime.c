#include "tool/target/runtime.h"

#include "tool/base/units.h"
#include "tool/host/process.h"
#include "tool/host/socket.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/socket.h>
#include <unistd.h>

/* A process answers from a thread of its own. A page answers only between its tasks. */
static const int64_t process_patience_ns = 15LL * TP_NS_PER_S;
static const int64_t remote_patience_ns = 120LL * TP_NS_PER_S;

tp_runtime *tp_runtime_new(tp_loop *loop, const char *socket_path)
{
    tp_runtime *runtime = tp_alloc(1, sizeof *runtime);
    runtime->loop = loop;
    runtime->socket_path = socket_path ? tp_strdup(socket_path) : NULL;
    runtime->idle_fd = runtime->command_fd = -1;
    runtime->newest_collect = TP_IPC_COLLECT_TRACING6;
    return runtime;
}

void tp_runtime_free(tp_runtime *runtime)
{
    tp_loop_close(runtime->loop, &runtime->idle_fd);
    tp_loop_close(runtime->loop, &runtime->command_fd);
    TP_EACH (command, runtime->queue)
        tp_buffer_free(&command->message);
    TP_VEC_FREE(runtime->queue);
    tp_buffer_free(&runtime->reply);
    free(runtime->socket_path);
    free(runtime);
}

/* A runtime says nothing before it is asked, so this is the connection closing. */
static void on_idle_closed(void *self)
{
    tp_runtime *runtime = self;
    tp_loop_close(runtime->loop, &runtime->idle_fd);
    runtime->gone = true;
}

void tp_runtime_accept(tp_runtime *runtime, int fd)
{
    tp_loop_close(runtime->loop, &runtime->idle_fd);
    runtime->idle_fd = fd;
    tp_loop_watch(runtime->loop, fd, on_idle_closed, runtime);
}

void tp_runtime_send(tp_runtime *runtime, tp_buffer message, tp_on_reply *on_reply, void *self)
{
    if (message.failed)
        tp_out_of_memory();
    TP_PUSH(runtime->queue, (tp_queued_command){message, on_reply, self});
}

static void remove_command(tp_runtime *runtime, size_t index)
{
    tp_queued_command *command = &runtime->queue.items[index];
    tp_buffer_free(&command->message);
    memmove(command, command + 1, (--runtime->queue.count - index) * sizeof *command);
    if (index == 0)
        runtime->deadline_ns = 0;
}

void tp_runtime_forget(tp_runtime *runtime, const void *self)
{
    for (size_t i = runtime->queue.count; i-- > 0;) {
        if (runtime->queue.items[i].self != self)
            continue;
        if (i == 0 && runtime->command_fd >= 0)
            runtime->queue.items[i].on_reply = NULL;
        else
            remove_command(runtime, i);
    }
}

void tp_runtime_resume(tp_runtime *runtime)
{
    if (runtime->resumed)
        return;
    runtime->resumed = true;
    tp_buffer message = {0};
    (void)tp_ipc_write_empty(&message, TP_IPC_RESUME_RUNTIME);
    tp_runtime_send(runtime, message, NULL, NULL);
}

static void finish_command(tp_runtime *runtime, tp_reply reply)
{
    if (reply.failure == ECONNRESET && !runtime->socket_path && runtime->idle_fd < 0)
        runtime->gone = true;
    tp_queued_command command = runtime->queue.items[0];
    remove_command(runtime, 0);
    reply.fd = runtime->command_fd;
    runtime->command_fd = -1;
    tp_loop_unwatch(runtime->loop, reply.fd);
    if (command.on_reply)
        command.on_reply(command.self, &reply);
    if (reply.fd >= 0)
        close(reply.fd);
    tp_buffer_clear(&runtime->reply);
}

static void on_reply_bytes(void *self)
{
    tp_runtime *runtime = self;
    tp_ipc_header header = {0};
    int result = tp_socket_fill(runtime->command_fd, &runtime->reply, TP_IPC_HEADER_BYTES);
    if (result == 0 && (tp_ipc_read_header(runtime->reply.bytes, &header) < 0 ||
                        (header.command != TP_IPC_OK && header.command != TP_IPC_ERROR)))
        result = -EPROTO;
    if (result == 0)
        result = tp_socket_fill(runtime->command_fd, &runtime->reply,
                                TP_IPC_HEADER_BYTES + header.payload_bytes);
    if (result == -EAGAIN)
        return;

    tp_reply reply = {.failure = -result, .payload = tp_buffer_cursor(&runtime->reply)};
    tp_cursor_skip(&reply.payload, TP_IPC_HEADER_BYTES);
    if (result == 0 && header.command == TP_IPC_ERROR) {
        uint32_t code = tp_cursor_u32(&reply.payload);
        reply.refusal = code ? code : TP_IPC_E_FAIL;
    }
    finish_command(runtime, reply);
}

/* A connection for the next command, or a negative errno. */
static int take_connection(tp_runtime *runtime)
{
    if (runtime->gone)
        return -ECONNRESET;
    if (runtime->socket_path)
        return tp_socket_connect(runtime->socket_path);
    int fd = runtime->idle_fd;
    runtime->idle_fd = -1;
    tp_loop_unwatch(runtime->loop, fd);
    return fd >= 0 ? fd : -EAGAIN;
}

static int send_first_command(tp_runtime *runtime)
{
    int fd = take_connection(runtime);
    if (fd < 0)
        return fd;
    runtime->command_fd = fd;
    tp_loop_watch(runtime->loop, fd, on_reply_bytes, runtime);
    /* The largest message fits a new socket's buffer. */
    const tp_buffer *message = &runtime->queue.items[0].message;
    ssize_t sent = send(fd, message->bytes, message->size, MSG_NOSIGNAL);
    return sent == (ssize_t)message->size ? 0 : -ECONNRESET;
}

static int64_t patience_ns(const tp_runtime *runtime)
{
    if (runtime->patience_ns)
        return runtime->patience_ns;
    return runtime->os_pid ? process_patience_ns : remote_patience_ns;
}

void tp_runtime_advance(tp_runtime *runtime)
{
    bool should_dial = !runtime->socket_path && runtime->idle_fd < 0 && runtime->command_fd < 0;
    if (should_dial && runtime->os_pid && !tp_process_is_alive(runtime->os_pid))
        runtime->gone = true;

    while (runtime->queue.count) {
        if (!runtime->deadline_ns)
            runtime->deadline_ns = tp_now_ns() + patience_ns(runtime);
        int result = runtime->command_fd < 0 ? send_first_command(runtime) : 0;
        if (result == 0 || result == -EAGAIN) {
            if (tp_now_ns() < runtime->deadline_ns)
                return;
            result = -ETIMEDOUT;
        }
        finish_command(runtime, (tp_reply){.failure = -result});
    }
}

static const char *explain_failure(int failure)
{
    switch (failure) {
    case EACCES:
    case EPERM:
        return "its diagnostic socket belongs to another user. Run as that user, or as root";
    case ENOENT:
    case ECONNREFUSED:
        return "nothing listens on its diagnostic socket. Check that it still runs";
    case ECONNRESET:
        return "it closed the connection. Check that it still runs";
    case ETIMEDOUT:
        return "it does not answer. It may be stopped, held by a debugger, or busy with another "
               "tool";
    case EPROTO:
        return "its answer is not in the .NET diagnostics protocol. Check the socket's path";
    default:
        return strerror(failure);
    }
}

bool tp_reply_check(const tp_runtime *runtime, const tp_reply *reply, const char *action,
                    tp_error *error)
{
    if (!reply->failure && !reply->refusal)
        return true;
    char *who = runtime->pid || !runtime->socket_path
                    ? tp_format("process %" PRIu64, runtime->pid)
                    : tp_format("the runtime at %s", runtime->socket_path);
    if (reply->failure)
        tp_error_set(error, TP_EXIT_UNREACHED, "cannot %s %s: %s.", action, who,
                     explain_failure(reply->failure));
    else
        tp_error_set(error, TP_EXIT_UNREACHED, "cannot %s %s: %s (0x%08" PRIX32 ").", action, who,
                     tp_ipc_error_text(reply->refusal), reply->refusal);
    free(who);
    return false;
}
