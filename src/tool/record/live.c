#include "tool/record/live.h"

#include "tool/base/log.h"
#include "tool/base/units.h"
#include "tool/host/interrupt.h"

static const int64_t tick_period_ns = 50LL * TP_NS_PER_MS;
static const int64_t slow_stop_ns = 2LL * TP_NS_PER_S;

typedef struct run {
    tp_target *target;
    tp_live *live;
    tp_live_status *status;
    TP_VEC(tp_member *) members;
    TP_VEC(tp_runtime *) met; /* held until they are gone, so that none joins twice */
    uint64_t bytes_of_past_members;
    size_t past_sessions;
    int64_t start_ns;
    int64_t stop_ns;
    int64_t next_tick_ns;
    bool told_of_slow_stop;
    tp_error failure; /* the first; its code is 0 while there is none */
} run;

void tp_member_add(tp_member *member, const tp_feed *feed)
{
    if (feed->request.providers.count)
        TP_PUSH(member->sessions, tp_remote_session_new(member->runtime, feed));
}

static void begin_stop(run *self, tp_stop_reason reason)
{
    if (self->status->stop)
        return;
    self->status->stop = reason;
    self->stop_ns = self->next_tick_ns = tp_now_ns();
}

static void start_clock(run *self)
{
    if (!self->status->recording)
        self->start_ns = tp_now_ns();
    self->status->recording = true;
}

static void resume(const run *self, tp_runtime *runtime)
{
    if (!self->target->options.keep_suspended)
        tp_runtime_resume(runtime);
}

static bool wants_member(run *self, tp_member *member)
{
    if (self->status->stop || member->runtime->gone)
        return false;
    if (self->live->join)
        return self->live->join(self->live->self, self->target, member);
    if (self->status->joined == 0)
        tp_member_add(member, &self->live->feed);
    return self->status->joined == 0;
}

static void free_member(tp_member *member)
{
    TP_EACH (session, member->sessions)
        tp_remote_session_free(*session);
    TP_VEC_FREE(member->sessions);
    free(member);
}

static void meet(run *self, tp_runtime *runtime)
{
    runtime->held = true;
    TP_PUSH(self->met, runtime);
    tp_member *member = tp_alloc(1, sizeof *member);
    member->runtime = runtime;
    if (wants_member(self, member)) {
        TP_PUSH(self->members, member);
        self->status->joined++;
        if (!member->sessions.count)
            start_clock(self);
    } else {
        free_member(member);
        resume(self, runtime);
    }
}

/* `join` may wait, and the runtime list change meanwhile, so each search starts afresh. */
static tp_runtime *find_new_runtime(const run *self)
{
    TP_EACH (runtime, self->target->runtime_list.runtimes)
        if (!(*runtime)->held)
            return *runtime;
    return NULL;
}

static bool has_member(const run *self, const tp_runtime *runtime)
{
    TP_EACH (member, self->members)
        if ((*member)->runtime == runtime)
            return true;
    return false;
}

static void join_new_runtimes(run *self)
{
    for (tp_runtime *runtime; (runtime = find_new_runtime(self));)
        meet(self, runtime);
}

static void release_departed(run *self)
{
    size_t kept = 0;
    TP_EACH (runtime, self->met) {
        (*runtime)->held = !(*runtime)->gone || has_member(self, *runtime);
        if ((*runtime)->held)
            self->met.items[kept++] = *runtime;
    }
    self->met.count = kept;
}

/* A runtime that waits at start-up puts off its streams, and garbles them if a session is stopped
 * meanwhile. The first bytes of any show that it is past that. */
static bool is_ready_for_snapshot(const tp_member *member)
{
    bool awaits_bytes = false;
    TP_EACH (session, member->sessions) {
        if ((*session)->bytes)
            return true;
        awaits_bytes |= (*session)->state == TP_SESSION_STREAMING;
    }
    return !awaits_bytes;
}

/* Sessions start one after another, before the runtime is resumed. Most snapshots follow. */
static void start_sessions(run *self, tp_member *member)
{
    TP_EACH (item, member->sessions) {
        tp_remote_session *session = *item;
        if (session->feed.is_snapshot && !session->feed.is_awaited)
            continue;
        if (session->state == TP_SESSION_IDLE)
            tp_remote_session_start(session);
        if (session->state == TP_SESSION_STARTING ||
            (session->feed.is_awaited && session->state != TP_SESSION_ENDED))
            return;
        if (!session->started && !session->feed.is_optional) {
            TP_EACH (other, member->sessions)
                tp_remote_session_stop(*other);
            return;
        }
    }
    resume(self, member->runtime);
    TP_EACH (session, member->sessions)
        if ((*session)->state == TP_SESSION_IDLE && is_ready_for_snapshot(member))
            tp_remote_session_start(*session);
}

static void advance_session(run *self, tp_remote_session *session)
{
    if (session->started && !session->feed.is_optional)
        start_clock(self);
    /* A start that is on its way gets time to land, so that the runtime is left with no session. */
    bool may_land = session->state == TP_SESSION_STARTING && session->runtime->command_fd >= 0 &&
                    tp_now_ns() - self->stop_ns < slow_stop_ns;
    if ((self->status->stop && !may_land) ||
        (session->feed.is_snapshot && session->state == TP_SESSION_STREAMING))
        tp_remote_session_stop(session);
    tp_remote_session_check_silence(session);
}

/* A member without sessions lasts as long as its runtime. */
static bool is_finished(const run *self, const tp_member *member)
{
    TP_EACH (session, member->sessions)
        if ((*session)->state != TP_SESSION_ENDED)
            return false;
    return member->sessions.count || self->status->stop || member->runtime->gone;
}

static void note_failure(run *self, const tp_remote_session *session)
{
    bool is_command = self->target->kind == TP_TARGET_COMMAND;
    if (!session->failure || session->feed.is_optional || (is_command && session->runtime->gone))
        return;
    if (self->failure.code || self->status->started)
        tp_log_warning("%s", session->failure->message);
    else
        self->failure = *session->failure;
    if (!self->status->started && (session->was_refused || !is_command))
        begin_stop(self, TP_STOP_FAILURE);
}

static bool has_worked(const tp_remote_session *session)
{
    return session->started && !session->failure;
}

static void dismiss(run *self, tp_member *member)
{
    TP_EACH (session, member->sessions) {
        note_failure(self, *session);
        self->bytes_of_past_members += (*session)->bytes;
        self->past_sessions += has_worked(*session);
        self->status->cut += (*session)->started && !(*session)->complete;
    }
    /* One that waits for us must not be left waiting, unless we are about to end it. */
    if (self->status->stop != TP_STOP_FAILURE)
        resume(self, member->runtime);
    if (self->live->leave)
        self->live->leave(self->live->self, member);
    free_member(member);
}

static void count_sessions(run *self)
{
    self->status->bytes = self->bytes_of_past_members;
    self->status->started = self->past_sessions;
    TP_EACH (member, self->members) {
        TP_EACH (session, (*member)->sessions) {
            self->status->bytes += (*session)->bytes;
            self->status->started += has_worked(*session);
        }
    }
}

static void advance_members(run *self)
{
    count_sessions(self);
    size_t kept = 0;
    TP_EACH (item, self->members) {
        tp_member *member = *item;
        if (!self->status->stop)
            start_sessions(self, member);
        TP_EACH (session, member->sessions)
            advance_session(self, *session);
        if (is_finished(self, member))
            dismiss(self, member);
        else
            self->members.items[kept++] = member;
    }
    self->members.count = kept;
    count_sessions(self);
}

static void abandon_sessions(run *self)
{
    TP_EACH (member, self->members)
        TP_EACH (session, (*member)->sessions)
            tp_remote_session_abandon(*session);
}

static void look_for_stop(run *self)
{
    tp_live_status *status = self->status;
    if (status->recording)
        status->elapsed_ns =
            TP_MAX((status->stop ? self->stop_ns : tp_now_ns()) - self->start_ns, 0);

    tp_interrupt interrupt = tp_interrupt_take();
    /* A first Ctrl+C that merely coincides with another kind of stop should not cut the file. */
    if (interrupt == TP_INTERRUPT_SIGNAL && status->stop &&
        (status->stop == TP_STOP_SIGNAL || self->told_of_slow_stop))
        abandon_sessions(self);
    else if (interrupt == TP_INTERRUPT_SIGNAL && status->stop && status->stop != TP_STOP_FAILURE)
        status->stop = TP_STOP_SIGNAL;
    if (interrupt)
        begin_stop(self, interrupt == TP_INTERRUPT_ENTER ? TP_STOP_ENTER : TP_STOP_SIGNAL);
    if (self->live->duration_ns && status->elapsed_ns >= self->live->duration_ns)
        begin_stop(self, TP_STOP_DURATION);

    bool awaits_runtime = !status->joined || self->target->kind == TP_TARGET_COMMAND;
    if (awaits_runtime && !tp_target_is_reachable(self->target, &self->failure))
        begin_stop(self, TP_STOP_FAILURE);

    bool all_left = status->joined && !self->members.count;
    bool takes_more = self->live->join || self->target->kind == TP_TARGET_COMMAND;
    if (tp_target_has_ended(self->target) ||
        (all_left && !(takes_more && tp_target_expects_more(self->target))))
        begin_stop(self, TP_STOP_TARGET_ENDED);
}

static void show_slow_stop(run *self)
{
    int64_t waited_ns = tp_now_ns() - self->stop_ns;
    if (waited_ns < slow_stop_ns)
        return;
    if (!self->told_of_slow_stop)
        tp_log_note("Still stopping: waiting for the target's last events and the names of its "
                    "code. Press Ctrl+C to keep what has arrived and leave.");
    self->told_of_slow_stop = true;
    tp_log_progress("Stopping for %s, %s received", tp_show_duration((double)waited_ns).text,
                    tp_show_bytes((double)self->status->bytes).text);
}

static void tick(run *self)
{
    if (tp_now_ns() < self->next_tick_ns)
        return;
    self->next_tick_ns = tp_now_ns() + tick_period_ns;
    if (self->live->tick && !self->live->tick(self->live->self, self->status))
        begin_stop(self, TP_STOP_TICK);
    if (self->status->stop)
        show_slow_stop(self);
}

static int64_t time_to_wait(const run *self)
{
    int64_t until_ns = self->next_tick_ns;
    if (self->live->duration_ns && self->status->recording && !self->status->stop)
        until_ns = TP_MIN(until_ns, self->start_ns + self->live->duration_ns);
    return until_ns - tp_now_ns();
}

static bool judge(const run *self, tp_error *error)
{
    if (self->failure.code && !self->status->started) {
        *error = self->failure;
        return false;
    }
    if (self->failure.code)
        tp_log_warning("%s", self->failure.message);
    if (self->status->recording)
        return true;
    if (self->status->joined)
        return tp_fail(error, TP_EXIT_UNREACHED, "stopped before the target answered.");
    if (self->target->kind == TP_TARGET_COMMAND)
        return tp_fail(error, TP_EXIT_UNREACHED,
                       "no .NET runtime connected while %s ran. Check that it is a .NET program.",
                       self->target->title);
    return tp_fail(error, TP_EXIT_UNREACHED, "stopped before any runtime connected.");
}

bool tp_live_run(tp_target *target, tp_live *live, tp_error *error)
{
    live->status = (tp_live_status){0};
    run self = {.target = target, .live = live, .status = &live->status};
    if (!tp_target_release(target, error))
        return false;
    if (live->records_without_runtime)
        start_clock(&self);
    for (;;) {
        join_new_runtimes(&self);
        look_for_stop(&self);
        tick(&self);
        advance_members(&self);
        release_departed(&self);
        if (live->status.stop && !self.members.count)
            break;
        tp_target_wait(target, time_to_wait(&self));
    }
    tp_log_progress_end();
    TP_EACH (runtime, self.met)
        (*runtime)->held = false;
    TP_VEC_FREE(self.met);
    TP_VEC_FREE(self.members);
    return judge(&self, error);
}
