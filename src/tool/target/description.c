#include "tool/target/description.h"

static void ask(tp_runtime *runtime, tp_ipc_command command);

static bool parse(const tp_description *description, tp_ipc_process_info *info)
{
    tp_cursor payload = tp_buffer_cursor(&description->payload);
    return tp_ipc_read_process_info(&payload, description->command, info) == 0;
}

static void on_reply(void *self, tp_reply *reply)
{
    tp_runtime *runtime = self;
    tp_description *description = &runtime->description;
    description->is_pending = false;
    description->failure = reply->failure;
    description->refusal = reply->refusal;
    if (reply->failure)
        return;
    description->peer = tp_connection_peer(reply->connection).pid;
    tp_buffer_clear(&description->payload);
    tp_buffer_put(&description->payload, reply->payload.at, tp_cursor_left(&reply->payload));
    tp_ipc_process_info info;
    if (!reply->refusal && parse(description, &info)) {
        tp_ipc_process_info_free(&info);
        return;
    }
    description->refusal = reply->refusal ? reply->refusal : TP_IPC_E_BAD_ENCODING;
    if (description->command != TP_IPC_PROCESS_INFO)
        ask(runtime, description->command == TP_IPC_PROCESS_INFO3 ? TP_IPC_PROCESS_INFO2
                                                                  : TP_IPC_PROCESS_INFO);
}

static void ask(tp_runtime *runtime, tp_ipc_command command)
{
    runtime->description.is_pending = true;
    runtime->description.command = command;
    tp_buffer message = {0};
    (void)tp_ipc_write_empty(&message, command);
    tp_runtime_send(runtime, message, on_reply, runtime);
}

void tp_description_request(tp_runtime *runtime)
{
    const tp_description *description = &runtime->description;
    if (!description->is_pending && (!description->command || description->failure))
        ask(runtime, TP_IPC_PROCESS_INFO3);
}

bool tp_description_read(const tp_runtime *runtime, tp_ipc_process_info *info, tp_error *error)
{
    const tp_description *description = &runtime->description;
    tp_reply reply = {.failure = description->is_pending ? UV_EINTR : description->failure,
                      .refusal = description->refusal};
    if (!reply.failure && !reply.refusal && !parse(description, info))
        reply.refusal = TP_IPC_E_BAD_ENCODING;
    return tp_reply_check(runtime, &reply, "query", error);
}
