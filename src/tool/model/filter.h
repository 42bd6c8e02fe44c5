/* The one set of filters that reports and exports share. */
#pragma once

#include "tool/model/event.h"

typedef enum tp_state {
    TP_STATE_RUNNING = 1,
    TP_STATE_WAITING = 2,
    TP_STATE_ALL = TP_STATE_RUNNING | TP_STATE_WAITING,
} tp_state;

typedef struct tp_label_pattern {
    const char *key;
    const char *pattern; /* as tp_text_matches takes it */
} tp_label_pattern;

typedef struct tp_filter {
    int64_t from_ns; /* inclusive */
    int64_t to_ns;   /* exclusive */
    const uint32_t *pids;
    size_t pid_count; /* 0 keeps all */
    const uint64_t *threads;
    size_t thread_count; /* 0 keeps all */
    tp_state states;
    /* Patterns, as tp_function_matches takes them, on function and module names. A stack is kept if
     * some frame matches an include (or there is none), and no frame matches an exclude. */
    const char *const *includes;
    size_t include_count;
    const char *const *excludes;
    size_t exclude_count;
    /* A sample is kept if it has each of these labels, with a value that matches. */
    const tp_label_pattern *labels;
    size_t label_count;
} tp_filter;

static inline tp_filter tp_filter_all(void)
{
    return (tp_filter){.from_ns = INT64_MIN, .to_ns = INT64_MAX, .states = TP_STATE_ALL};
}

static inline bool tp_filter_keeps_time(const tp_filter *filter, int64_t time_ns)
{
    return time_ns >= filter->from_ns && time_ns < filter->to_ns;
}

static inline tp_time_range tp_filter_clip(const tp_filter *filter, tp_time_range range)
{
    int64_t from_ns = TP_MIN(TP_MAX(range.from_ns, filter->from_ns), range.to_ns);
    return (tp_time_range){from_ns, TP_MAX(from_ns, TP_MIN(range.to_ns, filter->to_ns))};
}

static inline bool tp_filter_keeps_process(const tp_filter *filter, uint32_t pid)
{
    for (size_t i = 0; i < filter->pid_count; i++)
        if (filter->pids[i] == pid)
            return true;
    return filter->pid_count == 0;
}

static inline bool tp_filter_keeps_thread(const tp_filter *filter, uint64_t thread)
{
    for (size_t i = 0; i < filter->thread_count; i++)
        if (filter->threads[i] == thread)
            return true;
    return filter->thread_count == 0;
}

/* For providers, events and counters, of which one name is often a part of another: whether
 * `pattern` is the whole name, or has a `*` and matches it. Ignores case. */
bool tp_filter_is_named(const char *name, const char *pattern);

/* Whether the patterns take in, or shut out, a name or its owner: a module or a provider. */
bool tp_filter_includes(const tp_filter *filter, const char *name, const char *owner);
bool tp_filter_excludes(const tp_filter *filter, const char *name, const char *owner);

static inline bool tp_filter_keeps_names(const tp_filter *filter, const char *name,
                                         const char *owner)
{
    return tp_filter_includes(filter, name, owner) && !tp_filter_excludes(filter, name, owner);
}

static inline bool tp_filter_has_patterns(const tp_filter *filter)
{
    return filter->include_count > 0 || filter->exclude_count > 0;
}

/* Whether it has a part that takes the names of code to apply. */
static inline bool tp_filter_needs_names(const tp_filter *filter)
{
    return filter->states != TP_STATE_ALL || tp_filter_has_patterns(filter);
}

/* By time, process and thread. The other filters need names, and are applied when a profile is
 * made. */
static inline bool tp_filter_keeps_event(const tp_filter *filter, const tp_event *event)
{
    return tp_filter_keeps_time(filter, event->time_ns) &&
           tp_filter_keeps_process(filter, event->pid) &&
           tp_filter_keeps_thread(filter, event->thread);
}
