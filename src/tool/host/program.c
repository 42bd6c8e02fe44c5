#include "tool/host/program.h"

#include "tool/host/file.h"

#include <uv.h>

enum {
    SIGNAL_EXIT_BASE = 128,
    STANDARD_ERROR = 2
};

static void keep_exit_code(uv_process_t *child, int64_t status, int signal)
{
    *(int *)child->data = signal ? SIGNAL_EXIT_BASE + signal : (int)(status & INT32_MAX);
    uv_close((uv_handle_t *)child, NULL);
}

int tp_program_run(const char *const *arguments)
{
    uv_loop_t loop;
    int result = uv_loop_init(&loop);
    if (result != 0)
        return -tp_errno_of_uv(result);
    uv_stdio_container_t streams[] = {
        {.flags = UV_IGNORE}, {.flags = UV_IGNORE}, {UV_INHERIT_FD, .data.fd = STANDARD_ERROR}};
    uv_process_options_t options = {.exit_cb = keep_exit_code,
                                    .file = arguments[0],
                                    .args = (char **)arguments,
                                    .stdio_count = TP_COUNT_OF(streams),
                                    .stdio = streams};
    uv_process_t child = {.data = &result};
    result = -tp_errno_of_uv(uv_spawn(&loop, &child, &options));
    if (result != 0)
        uv_close((uv_handle_t *)&child, NULL);
    uv_run(&loop, UV_RUN_DEFAULT);
    uv_loop_close(&loop);
    return result;
}

uint32_t tp_own_pid(void)
{
    return (uint32_t)uv_os_getpid();
}
