/* Avoids a deadlock in .NET, by making a process use its ArrayPool before we turn its meters on.
 *
 * The runtime carries out a command with the event listeners' lock held, and the command for meters
 * uses the pool. A thread that is using the pool for the first time takes the same two locks in the
 * other order. The thread that polls EventCounters uses the pool without the listeners' lock, so a
 * brief session asks it for one reading. */
#pragma once

#include "tool/record/session.h"

/* Starts zeroed, and must stay where it is. */
typedef struct tp_pool_warmup {
    tp_remote_session *session; /* or NULL; the owner stops and frees it as any other */
    bool has_asked;
    bool is_decided;
    bool has_reading;
    int64_t deadline_ns;
} tp_pool_warmup;

/* Whether the feed may start now. Until then, call it before each turn of the loop. */
bool tp_pool_warmup_advance(tp_pool_warmup *warmup, tp_runtime *runtime, const tp_feed *feed);

/* Whether a local process's runtime waits for a tool to resume it. */
bool tp_runtime_waits_at_start_up(tp_pid pid);
