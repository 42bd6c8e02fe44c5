#include "tool/record/member.h"

tp_member *tp_member_new(tp_runtime *runtime)
{
    tp_member *member = tp_alloc(1, sizeof *member);
    member->runtime = runtime;
    return member;
}

static void for_each_session(tp_member *member, void (*act)(tp_remote_session *session))
{
    TP_EACH (session, member->sessions)
        act(*session);
    if (member->warmup.session)
        act(member->warmup.session);
}

void tp_member_free(tp_member *member)
{
    for_each_session(member, tp_remote_session_free);
    TP_VEC_FREE(member->sessions);
    free(member);
}

void tp_member_add(tp_member *member, const tp_feed *feed)
{
    if (feed->request.providers.count)
        TP_PUSH(member->sessions, tp_remote_session_new(member->runtime, feed));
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

/* These start one after another, before the runtime is resumed. True once all have. */
static bool start_early_sessions(tp_member *member)
{
    TP_EACH (item, member->sessions) {
        tp_remote_session *session = *item;
        if (session->feed.is_snapshot && !session->feed.is_awaited)
            continue;
        if (session->state == TP_SESSION_IDLE) {
            if (!tp_pool_warmup_advance(&member->warmup, member->runtime, &session->feed))
                return false;
            tp_remote_session_start(session);
        }
        if (session->state == TP_SESSION_STARTING ||
            (session->feed.is_awaited && session->state != TP_SESSION_ENDED))
            return false;
        if (!session->started && !session->feed.is_optional) {
            tp_member_stop(member, false);
            return false;
        }
    }
    return true;
}

void tp_member_start(tp_member *member, bool resumes)
{
    TP_EACH (session, member->sessions) {
        const tp_feed *feed = &(*session)->feed;
        bool is_done = feed->is_snapshot || (feed->wants_stop && *feed->wants_stop);
        if (is_done && (*session)->state == TP_SESSION_STREAMING)
            tp_remote_session_stop(*session);
    }
    if (!start_early_sessions(member))
        return;
    if (resumes)
        tp_runtime_resume(member->runtime);
    TP_EACH (session, member->sessions)
        if ((*session)->state == TP_SESSION_IDLE && is_ready_for_snapshot(member))
            tp_remote_session_start(*session);
}

static void stop_unless_starting(tp_remote_session *session)
{
    if (session->state != TP_SESSION_STARTING || !session->runtime->active)
        tp_remote_session_stop(session);
}

void tp_member_stop(tp_member *member, bool lets_start_finish)
{
    TP_EACH (session, member->sessions)
        if ((*session)->feed.stops_first)
            stop_unless_starting(*session);
    for_each_session(member, lets_start_finish ? stop_unless_starting : tp_remote_session_stop);
}

void tp_member_abandon(tp_member *member)
{
    for_each_session(member, tp_remote_session_abandon);
}

void tp_member_check_silence(tp_member *member)
{
    for_each_session(member, tp_remote_session_check_silence);
}

bool tp_member_is_idle(const tp_member *member)
{
    TP_EACH (session, member->sessions)
        if ((*session)->state != TP_SESSION_ENDED)
            return false;
    return !member->warmup.session || member->warmup.session->state == TP_SESSION_ENDED;
}
