/* One runtime's part in a run: its sessions, and the order in which they start. */
#pragma once

#include "tool/record/pool_warmup.h"

typedef struct tp_member {
    tp_runtime *runtime;
    void *user; /* for `join` to set */
    TP_VEC(tp_remote_session *) sessions;
    tp_pool_warmup warmup;
} tp_member;

tp_member *tp_member_new(tp_runtime *runtime);
void tp_member_free(tp_member *member);

/* Sessions start in the order that they are added. A feed without providers adds none. */
void tp_member_add(tp_member *member, const tp_feed *feed);

/* Starts the next session that is due, and with `resumes` lets the runtime run once they have
 * started. Call it before each turn of the loop. */
void tp_member_start(tp_member *member, bool resumes);
/* Stops every session. With `lets_start_finish`, one whose start is on its way is left for a later
 * call, so that the runtime is not left with a session that nobody stops. */
void tp_member_stop(tp_member *member, bool lets_start_finish);

/* Ends every session now, keeping what has arrived. */
void tp_member_abandon(tp_member *member);
/* See tp_remote_session_check_silence. */
void tp_member_check_silence(tp_member *member);

/* Whether every session has ended. */
bool tp_member_is_idle(const tp_member *member);
