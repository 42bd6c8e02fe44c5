#include "tool/host/loop.h"

#include "tool/base/memory.h"
#include "tool/base/units.h"

/* libuv runs due timers before it sleeps, and would then sleep all the same. */
static void end_turn(uv_timer_t *timer)
{
    uv_stop(timer->loop);
}

void tp_loop_wait(int64_t timeout_ns)
{
    static uv_timer_t timer;
    uv_loop_t *loop = uv_default_loop();
    if (!timer.loop || uv_is_closing((uv_handle_t *)&timer))
        uv_timer_init(loop, &timer);
    uv_update_time(loop);
    uint64_t timeout_ms = ((uint64_t)TP_MAX(timeout_ns, 0) + TP_NS_PER_MS - 1) / TP_NS_PER_MS;
    uv_timer_start(&timer, end_turn, timeout_ms, 0);
    uv_run(loop, UV_RUN_ONCE);
    uv_timer_stop(&timer);
}

static void free_closed(uv_handle_t *handle)
{
    free(handle);
}

void tp_loop_free_handle(void *handle)
{
    uv_close(handle, free_closed);
}
