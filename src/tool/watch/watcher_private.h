/* What the parts of a running `watch` share. */
#pragma once

#include "tool/query/scrub/scrubber.h"
#include "tool/record/live.h"
#include "tool/watch/chunk_writer.h"
#include "tool/watch/incidents.h"
#include "tool/watch/push_queue.h"
#include "tool/watch/watcher.h"

typedef struct tp_watched_process tp_watched_process;

/* What outlasts a process, until its last chunk is finished. */
typedef struct tp_pushed_process {
    uint64_t process;
    tp_paths labels; /* see process_options.h */
    char *symbols;   /* likewise */
    bool has_ended;
} tp_pushed_process;

typedef struct tp_watcher {
    const tp_watch_settings *settings;
    tp_watch_folder folder;
    tp_chunk_store chunks;
    tp_incidents incidents;
    tp_push_queue pushes;
    tp_scrubber *scrubber; /* or NULL */
    tp_chunk_losses losses;

    TP_VEC(tp_watched_process *) processes;
    TP_VEC(tp_pushed_process) pushed;
    uint64_t process_count; /* so far */
    bool is_letting_go;     /* so a process whose sessions end has not exited */
    bool uses_runtime_sampler;
} tp_watcher;

/* Call it from `join`. NULL if the process cannot be recorded as was asked. */
tp_watched_process *tp_watched_process_open(tp_watcher *watcher, tp_target *target,
                                            tp_session_group *group, tp_error *error);
/* Call it every 50 ms or so. */
void tp_watched_process_advance(tp_watched_process *process);
void tp_watched_process_fire(tp_watched_process *process, const tp_rule *rule, const char *detail);
/* Call it from `leave`. */
void tp_watched_process_close(tp_watched_process *process);

/* The watcher's own metrics, in Prometheus's text format. */
void tp_watcher_write_metrics(const tp_watcher *watcher, tp_buffer *out);
