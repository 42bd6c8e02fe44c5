/* A run, step by step. live_run.c drives one for a user at a terminal. */
#include "tool/record/live.h"

#include "tool/base/log.h"
#include "tool/base/units.h"
#include "tool/host/write_queue.h"
#include "tool/target/description.h"

static const int64_t tick_period_ns = 50LL * TP_NS_PER_MS;
/* How long a stop waits for the reply to a start that is on its way. */
static const int64_t start_patience_ns = 2LL * TP_NS_PER_S;

/* A runtime that the run has seen. It is held until it is gone, so that it does not join twice. */
typedef struct seen_runtime {
    tp_runtime *runtime;
    bool is_decided;         /* it has joined, or been left out */
    tp_session_group *group; /* or NULL */
} seen_runtime;

typedef struct tp_live_state {
    tp_target *target;
    TP_VEC(seen_runtime) seen;
    size_t group_count;
    uint64_t bytes_of_past_groups;
    size_t past_sessions;
    bool is_pausing;
    bool has_undecided; /* a runtime has yet to describe itself */
    int64_t start_ns;
    int64_t stop_ns; /* when the stop or the pause began */
    int64_t next_tick_ns;
    tp_error failure; /* the first; its code is 0 while there is none */
} tp_live_state;

void tp_live_stop(tp_live *live, tp_stop_reason reason)
{
    if (live->status.stop)
        return;
    live->status.stop = reason;
    live->state->stop_ns = live->state->next_tick_ns = tp_now_ns();
}

static bool is_stopping_sessions(const tp_live *live)
{
    return live->status.stop || live->state->is_pausing;
}

static void start_clock(tp_live *live)
{
    if (!live->status.recording)
        live->state->start_ns = tp_now_ns();
    live->status.recording = true;
}

static void resume(const tp_live *live, tp_runtime *runtime)
{
    if (!live->state->target->options.keep_suspended)
        tp_runtime_resume(runtime);
}

static bool wants_group(tp_live *live, tp_session_group *group)
{
    tp_target *target = live->state->target;
    if (is_stopping_sessions(live) || group->runtime->gone || target->process_ended)
        return false;
    if (live->join)
        return live->join(live->self, target, group);
    if (live->status.joined == 0)
        tp_session_group_add(group, &live->feed);
    return live->status.joined == 0;
}

static void join_or_leave_out(tp_live *live, seen_runtime *seen)
{
    seen->is_decided = true;
    tp_session_group *group = tp_session_group_new(seen->runtime);
    if (!wants_group(live, group)) {
        tp_session_group_free(group);
        resume(live, seen->runtime);
        return;
    }
    seen->group = group;
    live->state->group_count++;
    live->status.joined++;
    if (!group->sessions.count)
        start_clock(live);
}

static void join_new_runtimes(tp_live *live)
{
    tp_live_state *state = live->state;
    TP_EACH (runtime, state->target->runtime_list.runtimes) {
        if ((*runtime)->held)
            continue;
        (*runtime)->held = true;
        TP_PUSH(state->seen, (seen_runtime){.runtime = *runtime});
        if (live->needs_description)
            tp_description_request(*runtime);
    }
    state->has_undecided = false;
    TP_EACH (seen, state->seen) {
        bool is_ready = !seen->runtime->description.is_pending || is_stopping_sessions(live);
        if (!seen->is_decided && is_ready)
            join_or_leave_out(live, seen);
        state->has_undecided |= !seen->is_decided;
    }
}

static void note_failure(tp_live *live, const tp_remote_session *session)
{
    tp_live_state *state = live->state;
    bool is_command = state->target->kind == TP_TARGET_COMMAND;
    if (!session->failure || session->feed.is_optional || (is_command && session->runtime->gone))
        return;
    if (state->failure.code || live->status.started)
        tp_log_warning("%s", session->failure->message);
    else
        state->failure = *session->failure;
    if (!live->status.started && (session->was_refused || !is_command))
        tp_live_stop(live, TP_STOP_FAILURE);
}

static bool has_worked(const tp_remote_session *session)
{
    return session->started && !session->failure;
}

static void remove_group(tp_live *live, seen_runtime *seen)
{
    tp_session_group *group = seen->group;
    TP_EACH (session, group->sessions) {
        note_failure(live, *session);
        live->state->bytes_of_past_groups += (*session)->bytes;
        live->state->past_sessions += has_worked(*session);
        live->status.cut += (*session)->started && !(*session)->complete;
    }
    /* One that waits for us must not be left waiting, unless we are about to end it. */
    if (live->status.stop != TP_STOP_FAILURE)
        resume(live, group->runtime);
    if (live->leave)
        live->leave(live->self, group);
    tp_session_group_free(group);
    seen->group = NULL;
    live->state->group_count--;
}

static void advance_group(tp_live *live, seen_runtime *seen)
{
    tp_session_group *group = seen->group;
    bool stops = is_stopping_sessions(live);
    if (stops)
        tp_session_group_stop(group, tp_now_ns() - live->state->stop_ns < start_patience_ns);
    else
        tp_session_group_start(group, !live->state->target->options.keep_suspended);
    TP_EACH (session, group->sessions)
        if ((*session)->started && !(*session)->feed.is_optional)
            start_clock(live);
    tp_session_group_check_silence(group);
    /* A group without sessions lasts as long as its runtime. */
    if (tp_session_group_is_idle(group) && (group->sessions.count || stops || group->runtime->gone))
        remove_group(live, seen);
}

static void count_sessions(tp_live *live)
{
    live->status.bytes = live->state->bytes_of_past_groups;
    live->status.started = live->state->past_sessions;
    TP_EACH (seen, live->state->seen) {
        if (!seen->group)
            continue;
        TP_EACH (session, seen->group->sessions) {
            live->status.bytes += (*session)->bytes;
            live->status.started += has_worked(*session);
        }
    }
}

static void advance_groups(tp_live *live)
{
    tp_live_state *state = live->state;
    count_sessions(live);
    size_t kept = 0;
    TP_EACH (seen, state->seen) {
        if (seen->group)
            advance_group(live, seen);
        seen->runtime->held = seen->group || !seen->runtime->gone;
        if (seen->runtime->held)
            state->seen.items[kept++] = *seen;
    }
    state->seen.count = kept;
    count_sessions(live);
}

static bool has_nothing_left_to_record(const tp_live *live)
{
    const tp_live_state *state = live->state;
    const tp_target *target = state->target;
    bool all_left =
        live->status.joined && !state->group_count && !state->is_pausing && !state->has_undecided;
    bool takes_more = live->join || target->kind == TP_TARGET_COMMAND;
    return tp_target_has_ended(target) ||
           (all_left && !(takes_more && tp_target_expects_more(target)));
}

static void look_for_stop(tp_live *live)
{
    tp_live_state *state = live->state;
    tp_live_status *status = &live->status;
    if (status->recording)
        status->elapsed_ns =
            TP_MAX((status->stop ? state->stop_ns : tp_now_ns()) - state->start_ns, 0);
    if (live->duration_ns && status->elapsed_ns >= live->duration_ns)
        tp_live_stop(live, TP_STOP_DURATION);
    bool awaits_runtime = !status->joined || state->target->kind == TP_TARGET_COMMAND;
    if (awaits_runtime && !tp_target_is_reachable(state->target, &state->failure))
        tp_live_stop(live, TP_STOP_FAILURE);
    if (has_nothing_left_to_record(live))
        tp_live_stop(live, TP_STOP_TARGET_ENDED);
}

static void tick(tp_live *live)
{
    if (tp_now_ns() < live->state->next_tick_ns)
        return;
    live->state->next_tick_ns = tp_now_ns() + tick_period_ns;
    if (live->tick && !live->tick(live->self, &live->status))
        tp_live_stop(live, TP_STOP_TICK);
}

bool tp_live_begin(tp_target *target, tp_live *live, tp_error *error)
{
    live->status = (tp_live_status){0};
    if (!tp_target_release(target, error))
        return false;
    live->state = tp_alloc(1, sizeof *live->state);
    live->state->target = target;
    if (live->is_continuous)
        tp_write_queues_never_wait();
    if (live->records_without_runtime)
        start_clock(live);
    return true;
}

bool tp_live_advance(tp_live *live)
{
    join_new_runtimes(live);
    look_for_stop(live);
    tick(live);
    advance_groups(live);
    if (live->status.stop && !live->state->group_count)
        return false;
    tp_target_advance(live->state->target);
    return true;
}

int64_t tp_live_time_to_wait(const tp_live *live)
{
    int64_t until_ns = live->state->next_tick_ns;
    if (live->duration_ns && live->status.recording && !live->status.stop)
        until_ns = TP_MIN(until_ns, live->state->start_ns + live->duration_ns);
    return until_ns - tp_now_ns();
}

bool tp_live_pause(tp_live *live, bool pauses)
{
    tp_live_state *state = live->state;
    if (pauses && !is_stopping_sessions(live))
        state->stop_ns = tp_now_ns();
    bool is_complete = pauses && !state->group_count;
    TP_EACH (seen, state->seen) {
        is_complete &= seen->is_decided && !seen->runtime->queue.count;
        if (state->is_pausing && !pauses && !seen->group)
            seen->is_decided = false;
    }
    if (state->is_pausing && !pauses)
        tp_target_advance(state->target); /* its process may have ended meanwhile */
    state->is_pausing = pauses;
    return is_complete;
}

void tp_live_abandon(tp_live *live)
{
    TP_EACH (seen, live->state->seen)
        if (seen->group)
            tp_session_group_abandon(seen->group);
}

static bool check_outcome(const tp_live *live, tp_error *error)
{
    const tp_live_state *state = live->state;
    if (state->failure.code && !live->status.started) {
        *error = state->failure;
        return false;
    }
    if (state->failure.code)
        tp_log_warning("%s", state->failure.message);
    if (live->status.recording)
        return true;
    if (live->status.joined || state->seen.count)
        return tp_fail(error, TP_EXIT_UNREACHED, "stopped before the target answered.");
    if (state->target->kind == TP_TARGET_COMMAND) {
        const char *reason = tp_target_lacks_diagnostics(state->target);
        if (reason)
            return tp_fail(error, TP_EXIT_UNREACHED, "%s cannot be traced: %s.",
                           state->target->title, reason);
        return tp_fail(error, TP_EXIT_UNREACHED,
                       "no .NET runtime connected while %s ran. Check that it is a .NET program.",
                       state->target->title);
    }
    return tp_fail(error, TP_EXIT_UNREACHED, "stopped before any runtime connected.");
}

bool tp_live_end(tp_live *live, tp_error *error)
{
    bool ok = check_outcome(live, error);
    TP_EACH (seen, live->state->seen)
        seen->runtime->held = false;
    TP_VEC_FREE(live->state->seen);
    free(live->state);
    live->state = NULL;
    return ok;
}
