#include "tool/host/interrupt.h"

#include "tool/base/memory.h"
#include "tool/base/units.h"
#include "tool/host/loop.h"
#include "tool/host/signals.h"

#include <stdatomic.h>

/* `timeout` and some shells signal the process and then its group, which is one request. */
static const int64_t echo_ns = 20LL * TP_NS_PER_MS;

enum {
    FATAL_SIGNAL_COUNT = 3,
    STANDARD_INPUT = 0,
    INPUT_BYTES = 256,
};

typedef union input_handle {
    uv_stream_t stream;
    uv_pipe_t pipe;
    uv_tty_t terminal;
} input_handle;

static struct {
    bool is_watching;
    uv_async_t wake; /* never closed, since a handler on another thread may be using it */
    input_handle *input;
    bool entered;
    /* Written by the handler. */
    atomic_int untaken_signals;
    _Atomic int64_t last_signal_ns;
} state;

static bool on_signal(void)
{
    int64_t now = tp_now_ns();
    if (now - atomic_exchange(&state.last_signal_ns, now) < echo_ns)
        return true;
    bool goes_on = ++state.untaken_signals < FATAL_SIGNAL_COUNT;
    uv_async_send(&state.wake);
    return goes_on;
}

static void close_input(void)
{
    if (state.input)
        tp_loop_free_handle(state.input);
    state.input = NULL;
}

/* An empty buffer makes libuv report UV_ENOBUFS without reading. */
static void lend_buffer(uv_handle_t *handle, size_t suggested_size, uv_buf_t *buffer)
{
    (void)handle, (void)suggested_size;
    static char bytes[INPUT_BYTES];
    *buffer = uv_buf_init(bytes, tp_signals_forbid_input() ? 0 : sizeof bytes);
}

/* One read a turn, since a second might wait. tp_interrupt_take asks for the next. */
static void on_input(uv_stream_t *stream, ssize_t count, const uv_buf_t *buffer)
{
    uv_read_stop(stream);
    if (count < 0 && count != UV_ENOBUFS)
        close_input();
    else if (count > 0)
        state.entered |=
            memchr(buffer->base, '\n', (size_t)count) || memchr(buffer->base, '\r', (size_t)count);
}

static void open_input(void)
{
    uv_handle_type type = uv_guess_handle(STANDARD_INPUT);
    int fd = type == UV_TTY || type == UV_NAMED_PIPE ? tp_signals_copy_input() : -1;
    if (fd < 0)
        return;
    state.input = tp_alloc(1, sizeof *state.input);
    if (type == UV_NAMED_PIPE) {
        uv_pipe_init(uv_default_loop(), &state.input->pipe, false);
        uv_pipe_open(&state.input->pipe, fd);
    } else if (uv_tty_init(uv_default_loop(), &state.input->terminal, fd, true) != 0) {
        free(state.input);
        state.input = NULL;
        return;
    }
    /* The mode is shared with whoever reads the same input after us. */
    uv_stream_set_blocking(&state.input->stream, true);
    uv_read_start(&state.input->stream, lend_buffer, on_input);
}

void tp_interrupt_watch(bool reads_stdin)
{
    if (state.is_watching)
        return;
    state.is_watching = true;
    if (!state.wake.loop)
        uv_async_init(uv_default_loop(), &state.wake, NULL);
    tp_signals_catch(on_signal);
    if (reads_stdin)
        open_input();
}

void tp_interrupt_unwatch(void)
{
    if (state.is_watching)
        tp_signals_restore();
    state.is_watching = false;
    close_input();
}

tp_interrupt tp_interrupt_take(void)
{
    if (state.input && !tp_signals_forbid_input())
        uv_read_start(&state.input->stream, lend_buffer, on_input);
    bool entered = state.entered;
    state.entered = false;
    if (atomic_exchange(&state.untaken_signals, 0))
        return TP_INTERRUPT_SIGNAL;
    return entered ? TP_INTERRUPT_ENTER : TP_INTERRUPT_NONE;
}

bool tp_interrupt_is_signalled(void)
{
    return state.untaken_signals > 0;
}
