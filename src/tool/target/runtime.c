#include "tool/target/runtime.h"

#include "tool/base/system.h"
#include "tool/base/units.h"

#include <inttypes.h>

/* A process answers from a thread of its own. A page answers only between its tasks. */
static const int64_t process_patience_ns = 15LL * TP_NS_PER_S;
static const int64_t remote_patience_ns = 120LL * TP_NS_PER_S;
static const int64_t redial_period_ns = 20LL * TP_NS_PER_MS;
static const int64_t liveness_period_ns = 200LL * TP_NS_PER_MS;

tp_runtime *tp_runtime_new(const char *socket_path)
{
    tp_runtime *runtime = tp_alloc(1, sizeof *runtime);
    runtime->socket_path = socket_path ? tp_strdup(socket_path) : NULL;
    runtime->newest_collect = TP_IPC_COLLECT_TRACING6;
    return runtime;
}

void tp_runtime_free(tp_runtime *runtime)
{
    tp_connection_close(&runtime->idle);
    tp_connection_close(&runtime->active);
    TP_EACH (command, runtime->queue)
        tp_buffer_free(&command->message);
    TP_VEC_FREE(runtime->queue);
    tp_buffer_free(&runtime->reply);
    tp_buffer_free(&runtime->description.payload);
    free(runtime->socket_path);
    free(runtime);
}

/* A runtime says nothing before it is asked, so this is the connection closing. */
static void on_idle_closed(void *self, const uint8_t *bytes, size_t size)
{
    (void)bytes, (void)size;
    tp_runtime *runtime = self;
    tp_connection_close(&runtime->idle);
    runtime->gone = true;
}

void tp_runtime_accept(tp_runtime *runtime, tp_connection *connection)
{
    tp_connection_close(&runtime->idle);
    runtime->idle = connection;
    tp_connection_read(connection, on_idle_closed, runtime);
}

tp_connection *tp_runtime_take_idle(tp_runtime *runtime)
{
    tp_connection *connection = runtime->idle;
    runtime->idle = NULL;
    if (connection)
        tp_connection_pause(connection);
    return connection;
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
        if (i == 0 && runtime->active)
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
    if (reply.failure == UV_ECONNRESET && !runtime->socket_path && !runtime->idle)
        runtime->gone = true;
    tp_queued_command command = runtime->queue.items[0];
    remove_command(runtime, 0);
    reply.connection = runtime->active;
    runtime->active = NULL;
    if (command.on_reply)
        command.on_reply(command.self, &reply);
    tp_connection_close(&reply.connection);
    tp_buffer_clear(&runtime->reply);
}

/* Called for the header, and again for the payload. */
static void on_reply_bytes(void *self, int failure)
{
    tp_runtime *runtime = self;
    tp_ipc_header header = {0};
    if (!failure && (tp_ipc_read_header(runtime->reply.bytes, &header) < 0 ||
                     (header.command != TP_IPC_OK && header.command != TP_IPC_ERROR)))
        failure = UV_EPROTO;
    size_t size = TP_IPC_HEADER_BYTES + header.payload_bytes;
    if (!failure && runtime->reply.size < size) {
        tp_connection_fill(runtime->active, &runtime->reply, size, on_reply_bytes, runtime);
        return;
    }
    tp_reply reply = {.failure = failure, .payload = tp_buffer_cursor(&runtime->reply)};
    tp_cursor_skip(&reply.payload, TP_IPC_HEADER_BYTES);
    if (!failure && header.command == TP_IPC_ERROR) {
        uint32_t code = tp_cursor_u32(&reply.payload);
        reply.refusal = code ? code : TP_IPC_E_FAIL;
    }
    finish_command(runtime, reply);
}

static void write_first_command(tp_runtime *runtime)
{
    const tp_buffer *message = &runtime->queue.items[0].message;
    tp_connection_write(runtime->active, message->bytes, message->size);
    tp_connection_fill(runtime->active, &runtime->reply, TP_IPC_HEADER_BYTES, on_reply_bytes,
                       runtime);
}

static void on_dialled(void *self, int failure)
{
    tp_runtime *runtime = self;
    if (failure == UV_EAGAIN) {
        tp_connection_close(&runtime->active);
        runtime->next_retry_ns = tp_now_ns() + redial_period_ns;
    } else if (failure) {
        finish_command(runtime, (tp_reply){.failure = failure});
    } else {
        write_first_command(runtime);
    }
}

static void start_first_command(tp_runtime *runtime)
{
    if (!runtime->socket_path) {
        runtime->active = tp_runtime_take_idle(runtime);
        if (runtime->active)
            write_first_command(runtime);
    } else if (tp_now_ns() >= runtime->next_retry_ns) {
        runtime->active = tp_connection_dial(runtime->socket_path, on_dialled, runtime);
    }
}

/* Between two of its connections, nothing else would show that a runtime has ended. */
static void check_liveness(tp_runtime *runtime)
{
    bool should_dial = !runtime->socket_path && !runtime->idle && !runtime->active;
    if (!should_dial || !runtime->os_pid || tp_now_ns() < runtime->next_retry_ns)
        return;
    runtime->next_retry_ns = tp_now_ns() + liveness_period_ns;
    runtime->gone |= !tp_process_is_alive(runtime->os_pid);
}

static int64_t patience_ns(const tp_runtime *runtime)
{
    if (runtime->patience_ns)
        return runtime->patience_ns;
    return runtime->os_pid ? process_patience_ns : remote_patience_ns;
}

void tp_runtime_advance(tp_runtime *runtime)
{
    check_liveness(runtime);
    while (runtime->queue.count) {
        if (!runtime->deadline_ns)
            runtime->deadline_ns = tp_now_ns() + patience_ns(runtime);
        if (runtime->gone && !runtime->active) {
            finish_command(runtime, (tp_reply){.failure = UV_ECONNRESET});
        } else if (tp_now_ns() >= runtime->deadline_ns) {
            finish_command(runtime, (tp_reply){.failure = UV_ETIMEDOUT});
        } else {
            if (!runtime->active)
                start_first_command(runtime);
            return;
        }
    }
}

static const char *explain_failure(int failure)
{
    switch (failure) {
    case UV_EACCES:
    case UV_EPERM:
        return tp_system_is_linux()
                   ? "its diagnostic socket belongs to another user. Run as that user, or as root"
                   : "its diagnostic pipe belongs to another user. Run as that user, or as "
                     "administrator";
    case UV_ENOENT:
    case UV_ECONNREFUSED:
        return "nothing listens on its diagnostic socket. Check that it still runs";
    case UV_ECONNRESET:
        return "it closed the connection. Check that it still runs";
    case UV_ETIMEDOUT:
        return "it does not answer. It may be stopped, held by a debugger, or busy with another "
               "tool";
    case UV_EPROTO:
        return "its answer is not in the .NET diagnostics protocol. Check the socket's path";
    default:
        return uv_strerror(failure);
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
