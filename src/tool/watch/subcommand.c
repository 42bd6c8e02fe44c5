#include "tool/watch/subcommand.h"

#include "tool/base/text.h"
#include "tool/base/units.h"

#include <uv.h>

enum {
    MAX_PATH_BYTES = 4096,
    READ_BYTES = 1024,
    KEPT_MESSAGE_BYTES = 4096,
    KILL_SIGNAL = 9,
    STANDARD_STREAMS = 3,
};

struct tp_subcommand {
    uv_process_t process;
    uv_pipe_t errors;
    uv_timer_t timer;
    int open_handles;
    bool is_running;
    int exit_code;
    tp_buffer message;
    char received[READ_BYTES];
    void *self;
    tp_on_subcommand_exit *on_exit;
};

/* Asked for once: an upgrade may replace the file, and the new one then serves as well. */
static const char *own_path(void)
{
    static char path[MAX_PATH_BYTES];
    size_t size = sizeof path;
    if (!*path)
        uv_exepath(path, &size);
    return path;
}

static const char *last_line(tp_buffer *text)
{
    while (text->size > 0 && text->bytes[text->size - 1] == '\n')
        text->size--;
    const char *all = tp_buffer_cstring(text);
    const char *line = strrchr(all, '\n') ? strrchr(all, '\n') + 1 : all;
    return tp_text_starts_with(line, "error: ") ? line + strlen("error: ") : line;
}

static void on_closed(uv_handle_t *handle)
{
    tp_subcommand *command = handle->data;
    if (--command->open_handles > 0)
        return;
    command->on_exit(command->self, command->exit_code, last_line(&command->message));
    tp_buffer_free(&command->message);
    free(command);
}

static void on_process_exit(uv_process_t *process, int64_t status, int signal)
{
    tp_subcommand *command = process->data;
    command->is_running = false;
    command->exit_code = signal ? -1 : (int)status;
    if (signal)
        tp_buffer_printf(&command->message, "\nit was ended by signal %d.", signal);
    uv_close((uv_handle_t *)&command->timer, on_closed);
    uv_close((uv_handle_t *)process, on_closed);
}

static void lend_buffer(uv_handle_t *handle, size_t wanted, uv_buf_t *buffer)
{
    (void)wanted;
    tp_subcommand *command = handle->data;
    *buffer = uv_buf_init(command->received, sizeof command->received);
}

static void on_message(uv_stream_t *stream, ssize_t count, const uv_buf_t *buffer)
{
    tp_subcommand *command = stream->data;
    if (count < 0) {
        uv_close((uv_handle_t *)stream, on_closed);
        return;
    }
    tp_buffer_put(&command->message, buffer->base, (size_t)count);
    if (command->message.size > KEPT_MESSAGE_BYTES)
        tp_buffer_consume(&command->message, command->message.size - KEPT_MESSAGE_BYTES);
}

void tp_subcommand_kill(tp_subcommand *command)
{
    if (command->is_running)
        uv_process_kill(&command->process, KILL_SIGNAL);
}

static void on_timeout(uv_timer_t *timer)
{
    tp_subcommand_kill(timer->data);
}

/* Detached, so that the Ctrl+C which stops `watch` lets a report finish. */
static int spawn(tp_subcommand *command, const tp_subcommand_options *options)
{
    TP_VEC(const char *) arguments = {0};
    TP_PUSH(arguments, own_path());
    for (const char *const *argument = options->arguments; *argument; argument++)
        TP_PUSH(arguments, *argument);
    TP_PUSH(arguments, NULL);
    uv_stdio_container_t streams[STANDARD_STREAMS] = {
        {.flags = UV_IGNORE},
        {.flags = options->output ? UV_INHERIT_FD : UV_IGNORE,
         .data.fd = options->output ? fileno(options->output) : -1},
        {.flags = UV_CREATE_PIPE | UV_WRITABLE_PIPE,
         .data.stream = (uv_stream_t *)&command->errors},
    };
    uv_process_options_t process = {.exit_cb = on_process_exit,
                                    .file = arguments.items[0],
                                    .args = (char **)arguments.items,
                                    .flags = UV_PROCESS_DETACHED,
                                    .stdio_count = STANDARD_STREAMS,
                                    .stdio = streams};
    int result = uv_spawn(uv_default_loop(), &command->process, &process);
    TP_VEC_FREE(arguments);
    return result;
}

tp_subcommand *tp_subcommand_start(const tp_subcommand_options *options)
{
    tp_subcommand *command = tp_alloc(1, sizeof *command);
    command->self = options->self;
    command->on_exit = options->on_exit;
    command->open_handles = 3;
    uv_pipe_init(uv_default_loop(), &command->errors, false);
    uv_timer_init(uv_default_loop(), &command->timer);
    int result = spawn(command, options);
    command->process.data = command->errors.data = command->timer.data = command;
    if (result < 0) {
        tp_buffer_printf(&command->message, "cannot run %s: %s.", own_path(), uv_strerror(result));
        on_process_exit(&command->process, -1, 0);
        uv_close((uv_handle_t *)&command->errors, on_closed);
        return command;
    }
    command->is_running = true;
    uv_os_setpriority(command->process.pid, UV_PRIORITY_BELOW_NORMAL);
    uv_read_start((uv_stream_t *)&command->errors, lend_buffer, on_message);
    uv_timer_start(&command->timer, on_timeout, (uint64_t)(options->timeout_ns / TP_NS_PER_MS), 0);
    return command;
}
