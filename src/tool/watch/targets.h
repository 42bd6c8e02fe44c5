/* The targets of a `watch`: the one that was named, or all that a search finds as they come and go.
 * Each has a run of its own, so one that hangs holds up no other. */
#pragma once

#include "tool/watch/watcher_private.h"

/* Start from `{.watcher = ...}`. */
typedef struct tp_watch_targets {
    tp_watcher *watcher;
    TP_VEC(struct tp_watch_target *) running;
    tp_map retry_ns; /* for each process that a search has found: when to attach to it again */
    int64_t next_search_ns;
    bool listens_again; /* the runtime on our port has left, and may be restarted */
    bool is_stopping;

    int command_exit_code;
    tp_error failure; /* of the single target; its code is 0 while there is none */
} tp_watch_targets;

/* False if the single target cannot be opened. */
bool tp_watch_targets_open(tp_watch_targets *targets, tp_error *error);
/* None may be running. */
void tp_watch_targets_free(tp_watch_targets *targets);

/* Does what is due. False once none runs and none will come. */
bool tp_watch_targets_advance(tp_watch_targets *targets);

/* As tp_live_stop, tp_live_abandon and tp_live_pause, for all. */
void tp_watch_targets_stop(tp_watch_targets *targets);
void tp_watch_targets_abandon(tp_watch_targets *targets);
bool tp_watch_targets_pause(tp_watch_targets *targets, bool pauses);
/* As tp_target_lend_port. */
void tp_watch_targets_lend_ports(tp_watch_targets *targets, bool lend);
