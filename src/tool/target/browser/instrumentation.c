#include "tool/target/browser/instrumentation.h"

#include "tool/base/log.h"
#include "tool/base/text.h"
#include "tool/base/units.h"
#include "tool/host/interrupt.h"
#include "tool/target/browser/advice.h"

#define MONO_COMMAND_LINE "/managed"
#define INSTRUMENTATION_SETTING "DOTNET_WasmPerformanceInstrumentation="

enum {
    ENVIRONMENT_LIMIT_BYTES = 1 << 20,
    WAIT_NS = 50 * TP_NS_PER_MS,
};

/* The environment follows the reply, on the same connection. */
typedef struct inquiry {
    tp_connection *connection;
    size_t size;
    tp_buffer block;
    bool done;
} inquiry;

static void on_block_bytes(void *argument, int failure)
{
    (void)failure;
    ((inquiry *)argument)->done = true;
}

static void on_reply(void *argument, tp_reply *reply)
{
    inquiry *self = argument;
    self->size = tp_cursor_u32(&reply->payload);
    self->done = reply->failure || reply->refusal || self->size > ENVIRONMENT_LIMIT_BYTES;
    if (self->done)
        return;
    self->connection = reply->connection;
    reply->connection = NULL;
    tp_connection_fill(self->connection, &self->block, self->size, on_block_bytes, self);
}

static bool read_environment(tp_target *target, tp_runtime *runtime, tp_buffer *entries)
{
    inquiry self = {0};
    tp_buffer message = {0};
    (void)tp_ipc_write_empty(&message, TP_IPC_PROCESS_ENVIRONMENT);
    tp_runtime_send(runtime, message, on_reply, &self);
    while (!self.done && !tp_interrupt_is_signalled())
        tp_target_wait(target, WAIT_NS);
    tp_runtime_forget(runtime, &self);
    tp_connection_close(&self.connection);

    tp_cursor block = tp_buffer_cursor(&self.block);
    bool read = self.block.size == self.size && tp_ipc_read_environment(&block, entries) == 0;
    tp_buffer_free(&self.block);
    return read;
}

static bool lacks_setting(tp_target *target, tp_runtime *runtime)
{
    tp_buffer entries = {0};
    bool lacks = read_environment(target, runtime, &entries);
    for (tp_cursor rest = tp_buffer_cursor(&entries); lacks && tp_cursor_left(&rest) > 0;)
        lacks = !tp_text_starts_with(tp_cursor_cstring(&rest), INSTRUMENTATION_SETTING);
    tp_buffer_free(&entries);
    return lacks;
}

/* libtracepipe, and any later runtime in a browser, are left to sample in their own way. */
static bool is_mono_in_browser(tp_target *target, tp_runtime *runtime)
{
    tp_ipc_process_info info = {0};
    tp_error unanswered;
    bool is_mono = tp_target_describe(target, runtime, &info, &unanswered) &&
                   strcmp(info.runtime_identifier, "browser-wasm") == 0 &&
                   tp_text_starts_with(info.command_line, MONO_COMMAND_LINE);
    tp_ipc_process_info_free(&info);
    return is_mono;
}

bool tp_page_check_sampling(tp_target *target, tp_runtime *runtime, tp_error *error)
{
    if (runtime->os_pid || !is_mono_in_browser(target, runtime))
        return true;
    if (lacks_setting(target, runtime))
        return tp_fail(error, TP_EXIT_FAILED,
                       TP_ADVICE_NO_INSTRUMENTATION
                       "\nOr pass --sampler none, to record the rest.");
    if (target->bridge && !target->options.bridge.serve)
        tp_log_note(TP_ADVICE_ISOLATION);
    return true;
}
