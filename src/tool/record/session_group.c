#include "tool/record/session_group.h"

tp_session_group *tp_session_group_new(tp_runtime *runtime)
{
    tp_session_group *group = tp_alloc(1, sizeof *group);
    group->runtime = runtime;
    return group;
}

static void for_each_session(tp_session_group *group, void (*act)(tp_remote_session *session))
{
    TP_EACH (session, group->sessions)
        act(*session);
    if (group->warmup.session)
        act(group->warmup.session);
}

void tp_session_group_free(tp_session_group *group)
{
    for_each_session(group, tp_remote_session_free);
    TP_VEC_FREE(group->sessions);
    free(group);
}

void tp_session_group_add(tp_session_group *group, const tp_feed *feed)
{
    if (feed->request.providers.count)
        TP_PUSH(group->sessions, tp_remote_session_new(group->runtime, feed));
}

/* A runtime that waits at start-up puts off its streams, and garbles them if a session is stopped
 * meanwhile. The first bytes of any show that it is past that. */
static bool is_ready_for_snapshot(const tp_session_group *group)
{
    bool awaits_bytes = false;
    TP_EACH (session, group->sessions) {
        if ((*session)->bytes)
            return true;
        awaits_bytes |= (*session)->state == TP_SESSION_STREAMING;
    }
    return !awaits_bytes;
}

/* These start one after another, before the runtime is resumed. True once all have. */
static bool start_early_sessions(tp_session_group *group)
{
    TP_EACH (item, group->sessions) {
        tp_remote_session *session = *item;
        if (session->feed.is_snapshot && !session->feed.is_awaited)
            continue;
        if (session->state == TP_SESSION_IDLE) {
            if (!tp_pool_warmup_advance(&group->warmup, group->runtime, &session->feed))
                return false;
            tp_remote_session_start(session);
        }
        if (session->state == TP_SESSION_STARTING ||
            (session->feed.is_awaited && session->state != TP_SESSION_ENDED))
            return false;
        if (!session->started && !session->feed.is_optional) {
            tp_session_group_stop(group, false);
            return false;
        }
    }
    return true;
}

void tp_session_group_start(tp_session_group *group, bool resumes)
{
    TP_EACH (session, group->sessions) {
        const tp_feed *feed = &(*session)->feed;
        bool is_done = feed->is_snapshot || (feed->wants_stop && *feed->wants_stop);
        if (is_done && (*session)->state == TP_SESSION_STREAMING)
            tp_remote_session_stop(*session);
    }
    if (!start_early_sessions(group))
        return;
    if (resumes)
        tp_runtime_resume(group->runtime);
    TP_EACH (session, group->sessions)
        if ((*session)->state == TP_SESSION_IDLE && is_ready_for_snapshot(group))
            tp_remote_session_start(*session);
}

static void stop_unless_starting(tp_remote_session *session)
{
    if (session->state != TP_SESSION_STARTING || !session->runtime->active)
        tp_remote_session_stop(session);
}

void tp_session_group_stop(tp_session_group *group, bool lets_start_finish)
{
    TP_EACH (session, group->sessions)
        if ((*session)->feed.stops_first)
            stop_unless_starting(*session);
    for_each_session(group, lets_start_finish ? stop_unless_starting : tp_remote_session_stop);
}

void tp_session_group_abandon(tp_session_group *group)
{
    for_each_session(group, tp_remote_session_abandon);
}

void tp_session_group_check_silence(tp_session_group *group)
{
    for_each_session(group, tp_remote_session_check_silence);
}

bool tp_session_group_is_idle(const tp_session_group *group)
{
    TP_EACH (session, group->sessions)
        if ((*session)->state != TP_SESSION_ENDED)
            return false;
    return !group->warmup.session || group->warmup.session->state == TP_SESSION_ENDED;
}
