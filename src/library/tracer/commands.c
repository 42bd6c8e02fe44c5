#include "library/tracer/commands.h"

#include <errno.h>
#include <tracepipe/tracepipe.h>

#include "library/tracer/perf_files.h"
#include "library/tracer/session.h"

#define TEXT_OF(number) #number
#define VERSION_TEXT(major, minor, patch) TEXT_OF(major) "." TEXT_OF(minor) "." TEXT_OF(patch)

enum {
    MB_SHIFT = 20,
    SUCCESS = 0
};

static uint8_t cookie[TP_IPC_COOKIE_BYTES];

void tp_commands_new_cookie(void)
{
    tp_os_random(cookie, sizeof cookie);
}

void tp_command_advertise(tp_buffer *out)
{
    tp_ipc_advertise advertise = {.pid = tp_os_describe_process().id};
    memcpy(advertise.cookie, cookie, sizeof cookie);
    tp_ipc_write_advertise(out, &advertise);
}

void tp_command_refuse(tp_exchange *exchange, uint32_t code)
{
    tp_buffer_clear(exchange->reply);
    tp_ipc_write_u32(exchange->reply, TP_IPC_ERROR, code);
}

/* Each command writes its reply and returns SUCCESS, or returns the protocol's error. */
static uint32_t code_of(int error)
{
    switch (error) {
    case 0:
        return SUCCESS;
    case -EINVAL:
        return TP_IPC_E_BAD_ENCODING;
    case -ENOTSUP:
        return TP_IPC_E_NOT_SUPPORTED;
    case -ENOMEM:
        return TP_IPC_E_OUT_OF_MEMORY;
    default:
        return TP_IPC_E_FAIL;
    }
}

static uint32_t start_session(tp_exchange *exchange, const tp_ipc_collect *request)
{
    tp_session_spec spec = {
        .owner = TP_OWNER_CLIENT,
        .providers = request->providers,
        .buffer_bytes = (uint64_t)request->buffer_mb << MB_SHIFT,
        .flags = (request->stacks ? 0 : TP_SESSION_NO_STACKS) |
                 (request->rundown_keywords ? 0 : TP_SESSION_NO_RUNDOWN) |
                 (request->block_when_full ? TP_SESSION_BLOCK : 0),
    };
    tp_ipc_write_u64(&spec.output.pending, TP_IPC_OK, tp_session_next_id());
    uint64_t id = 0;
    int error = tp_session_open(&spec, &id);
    if (error)
        return code_of(error);
    /* Only now, so that a failure can still be answered. */
    tp_output_use_channel(&tp_session_find(id)->spec.output, exchange->channel);
    exchange->channel = TP_NO_CHANNEL;
    return SUCCESS;
}

static uint32_t collect(tp_exchange *exchange, tp_ipc_command command, tp_cursor payload)
{
    tp_ipc_collect request;
    int error = tp_ipc_read_collect(&payload, command, &request);
    if (error)
        return code_of(error);
    if (request.format == TP_IPC_FORMAT_NETTRACE && request.providers.count > 0)
        return start_session(exchange, &request);
    tp_provider_list_free(&request.providers);
    return request.format == TP_IPC_FORMAT_NETPERF ? TP_IPC_E_NOT_SUPPORTED
                                                   : TP_IPC_E_INVALID_ARGUMENT;
}

/* As in .NET, stopping a session that is gone succeeds. */
static uint32_t stop(tp_exchange *exchange, tp_cursor payload)
{
    uint64_t id = tp_cursor_u64(&payload);
    if (payload.failed)
        return TP_IPC_E_BAD_ENCODING;
    tp_session *session = tp_session_find(id);
    if (session && session->spec.owner == TP_OWNER_CLIENT)
        tp_session_ask_to_stop(session);
    return code_of(tp_ipc_write_u64(exchange->reply, TP_IPC_OK, id));
}

static uint32_t describe_process(tp_exchange *exchange, tp_ipc_command command)
{
    const tp_os_process process = tp_os_describe_process();
    tp_buffer command_line = {0};
    tp_os_command_line(&command_line);
    tp_ipc_process_info info = {
        .pid = process.id,
        .command_line = tp_buffer_cstring(&command_line),
        .os = process.os,
        .architecture = process.architecture,
        .entry_assembly = process.name,
        .runtime_version =
            VERSION_TEXT(TP_VERSION_MAJOR, TP_VERSION_MINOR, TP_VERSION_PATCH) "+libtracepipe",
        .runtime_identifier = process.runtime_identifier,
    };
    memcpy(info.cookie, cookie, sizeof cookie);
    int error = tp_ipc_write_process_info(exchange->reply, command, &info);
    tp_buffer_free(&command_line);
    return code_of(error);
}

static uint32_t succeed(tp_exchange *exchange)
{
    return code_of(tp_ipc_write_u32(exchange->reply, TP_IPC_OK, SUCCESS));
}

static uint32_t enable_perf_map(tp_exchange *exchange, tp_cursor payload)
{
    uint32_t outputs = tp_perf_files_of_type(tp_cursor_u32(&payload));
    if (outputs == 0)
        return payload.failed ? TP_IPC_E_BAD_ENCODING : TP_IPC_E_INVALID_ARGUMENT;
    int error = tp_perf_files_choose(outputs);
    return error ? code_of(error) : succeed(exchange);
}

static uint32_t run(tp_exchange *exchange, tp_ipc_command command, tp_cursor payload)
{
    if (command >= TP_IPC_COLLECT_TRACING && command <= TP_IPC_COLLECT_TRACING6)
        return collect(exchange, command, payload);
    switch (command) {
    case TP_IPC_STOP_TRACING:
        return stop(exchange, payload);
    case TP_IPC_PROCESS_INFO:
    case TP_IPC_PROCESS_INFO2:
    case TP_IPC_PROCESS_INFO3:
        return describe_process(exchange, command);
    case TP_IPC_RESUME_RUNTIME:
        exchange->resumes = true;
        return succeed(exchange);
    case TP_IPC_PROCESS_ENVIRONMENT:
        return code_of(tp_ipc_write_environment(exchange->reply, tp_os_environment()));
    case TP_IPC_ENABLE_PERF_MAP:
        return enable_perf_map(exchange, payload);
    case TP_IPC_DISABLE_PERF_MAP:
        tp_perf_files_choose(0);
        return succeed(exchange);
    default:
        return TP_IPC_E_UNKNOWN_COMMAND;
    }
}

void tp_command_run(tp_exchange *exchange, uint16_t command, tp_cursor payload)
{
    uint32_t code = run(exchange, command, payload);
    if (code != SUCCESS)
        tp_command_refuse(exchange, code);
}
