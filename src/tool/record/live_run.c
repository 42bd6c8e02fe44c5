/* Drives a run for a user at a terminal: Enter, Ctrl+C, Ctrl+Z, and word of a slow stop. */
#include "tool/base/log.h"
#include "tool/base/units.h"
#include "tool/host/interrupt.h"
#include "tool/host/queued_stream.h"
#include "tool/host/signals.h"
#include "tool/record/live.h"

static const int64_t slow_stop_ns = 2LL * TP_NS_PER_S;
/* How long Ctrl+Z waits for sessions to end, before it cuts them. */
static const int64_t suspension_patience_ns = 5LL * TP_NS_PER_S;

enum {
    MESSAGE_PATIENCE_MS = 100
};

typedef struct interactive_run {
    tp_target *target;
    tp_live *live;
    int64_t stop_ns;  /* when we first saw that it stops; 0 before */
    int64_t pause_ns; /* when Ctrl+Z came; 0 if none is pending */
    bool told_of_slow_stop;
} interactive_run;

static void take_interrupt(interactive_run *self)
{
    tp_live_status *status = &self->live->status;
    tp_interrupt interrupt = tp_interrupt_take();
    /* A first Ctrl+C that merely coincides with another kind of stop should not cut the file. */
    if (interrupt == TP_INTERRUPT_SIGNAL && status->stop &&
        (status->stop == TP_STOP_SIGNAL || self->told_of_slow_stop))
        tp_live_abandon(self->live);
    else if (interrupt == TP_INTERRUPT_SIGNAL && status->stop && status->stop != TP_STOP_FAILURE)
        status->stop = TP_STOP_SIGNAL;
    if (interrupt)
        tp_live_stop(self->live, interrupt == TP_INTERRUPT_ENTER ? TP_STOP_ENTER : TP_STOP_SIGNAL);
}

static void show_slow_stop(interactive_run *self)
{
    if (!self->stop_ns)
        self->stop_ns = tp_now_ns();
    int64_t waited_ns = tp_now_ns() - self->stop_ns;
    if (waited_ns < slow_stop_ns)
        return;
    if (!self->told_of_slow_stop)
        tp_log_note("Still stopping: waiting for the target's last events and the names of its "
                    "code. Press Ctrl+C to keep what has arrived and leave.");
    self->told_of_slow_stop = true;
    tp_log_progress("Stopping for %s, %s received", tp_show_duration((double)waited_ns).text,
                    tp_show_bytes((double)self->live->status.bytes).text);
}

static void report_gap(const interactive_run *self)
{
    char *gap =
        tp_format("The runtime's events are missing for the %s that tracepipe was suspended.",
                  tp_show_duration((double)(tp_now_ns() - self->pause_ns)).text);
    tp_log_warning("%s", gap);
    if (self->live->continued)
        self->live->continued(self->live->self, gap);
    free(gap);
}

/* Otherwise what erases the status line would come after `bg`, and erase the shell's prompt. */
static void let_messages_out(void)
{
    for (int ms = 0; ms < MESSAGE_PATIENCE_MS && tp_queued_stream_backlog(stderr) > 0; ms++)
        uv_sleep(1);
}

static void suspend(interactive_run *self)
{
    tp_log_progress_end();
    let_messages_out();
    tp_target_lend_port(self->target, true);
    tp_signals_defer_suspension(false);
    tp_signals_defer_suspension(true);
    tp_target_lend_port(self->target, false);
    if (self->live->status.started)
        report_gap(self);
    tp_live_pause(self->live, false);
    self->pause_ns = 0;
}

/* A runtime cannot exit while its events go unread, nor start while its port goes unanswered. */
static void take_suspension(interactive_run *self)
{
    if (!self->pause_ns && (!tp_signals_want_suspension() || self->live->status.stop))
        return;
    if (!self->pause_ns)
        self->pause_ns = tp_now_ns();
    bool is_overdue = tp_now_ns() - self->pause_ns > suspension_patience_ns;
    if (is_overdue) {
        tp_live_abandon(self->live);
        tp_live_advance(self->live);
    }
    if (tp_live_pause(self->live, true) || is_overdue)
        suspend(self);
}

/* Otherwise a slow reader, such as a pager, is given all the time that it takes. */
static bool is_told_when_to_end(const tp_live *live)
{
    tp_stop_reason stop = live->status.stop;
    return stop == TP_STOP_SIGNAL ||
           (live->is_continuous && (stop == TP_STOP_ENTER || live->duration_ns));
}

bool tp_live_run(tp_target *target, tp_live *live, tp_error *error)
{
    if (!tp_live_begin(target, live, error))
        return false;
    interactive_run self = {.target = target, .live = live};
    /* A command that shares our terminal is suspended with us, and could not end a session. */
    bool defers_suspension = live->is_continuous && !target->options.show_child_io;
    if (defers_suspension)
        tp_signals_defer_suspension(true);
    for (take_interrupt(&self); tp_live_advance(live); take_interrupt(&self)) {
        if (live->status.stop)
            show_slow_stop(&self);
        take_suspension(&self);
        tp_loop_wait(tp_live_time_to_wait(live));
    }
    if (defers_suspension)
        tp_signals_defer_suspension(false);
    tp_log_progress_end();
    if (is_told_when_to_end(live))
        tp_queued_streams_hurry();
    return tp_live_end(live, error);
}
