/* One runtime's sessions in a run, and the order in which they start. */
#pragma once

#include "tool/record/pool_warmup.h"

typedef struct tp_session_group {
    tp_runtime *runtime;
    void *user; /* for `join` to set */
    TP_VEC(tp_remote_session *) sessions;
    tp_pool_warmup warmup;
} tp_session_group;

tp_session_group *tp_session_group_new(tp_runtime *runtime);
void tp_session_group_free(tp_session_group *group);

/* Sessions start in the order that they are added. A feed without providers adds none. */
void tp_session_group_add(tp_session_group *group, const tp_feed *feed);

/* Starts the next session that is due, and with `resumes` lets the runtime run once they have
 * started. Call it before each turn of the loop. */
void tp_session_group_start(tp_session_group *group, bool resumes);
/* Stops every session. With `lets_start_finish`, one whose start is on its way is left for a later
 * call, so that the runtime is not left with a session that nobody stops. */
void tp_session_group_stop(tp_session_group *group, bool lets_start_finish);

/* Ends every session now, keeping what has arrived. */
void tp_session_group_abandon(tp_session_group *group);
/* See tp_remote_session_check_silence. */
void tp_session_group_check_silence(tp_session_group *group);

/* Whether every session has ended. */
bool tp_session_group_is_idle(const tp_session_group *group);
