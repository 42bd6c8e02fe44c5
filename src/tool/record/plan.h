/* What to record, and the sessions that this takes in one process.
 *
 * Stacks are per session and cost most on the JIT's events, so the events that name code have a
 * session of their own, without stacks. They flow from the start, which keeps the names when the
 * target is killed. Code from before then is named by a snapshot: a session stopped at once. */
#pragma once

#include "tool/record/profiles.h"
#include "tool/record/session.h"

typedef enum tp_rundown_choice {
    TP_RUNDOWN_AS_NEEDED,
    TP_RUNDOWN_ALWAYS,
    TP_RUNDOWN_NEVER,
    TP_RUNDOWN_AT_START,  /* the snapshot, and none at the end */
    TP_RUNDOWN_COLLECTOR, /* the garbage collector's settings, and no names */
} tp_rundown_choice;

/* In the order of the options' choices. */
typedef enum tp_awaits_choice {
    TP_AWAITS_WITHIN_BUDGET,
    TP_AWAITS_ALWAYS, /* and blocking waits too */
    TP_AWAITS_NEVER,
} tp_awaits_choice;

typedef enum tp_sql_choice {
    TP_SQL_MASKED,
    TP_SQL_FULL,
    TP_SQL_NONE,
} tp_sql_choice;

typedef struct tp_plan {
    tp_provider_list providers;
    bool is_default;   /* nobody chose the providers */
    bool is_always_on; /* so it must cost less */
    tp_sampling sampling;
    tp_rundown_choice rundown;
    bool inlines;
    bool requests; /* the OS sampler must then record context switches */
    tp_awaits_choice awaits;
    tp_sql_choice sql;
    uint32_t buffer_mb;
    bool block_when_full;
} tp_plan;

typedef struct tp_capabilities {
    bool from_start;       /* the runtime has run no code yet */
    bool is_page;          /* one thread does everything, so a snapshot would show in the samples */
    bool has_plain_images; /* each assembly holds its own precompiled code, in a file of its own */
    bool os_samples;       /* the OS sampler covers the process */
} tp_capabilities;

typedef enum tp_feed_role {
    TP_FEED_WAITS,    /* where threads block */
    TP_FEED_CALLS,    /* HTTP calls, database commands, and each request's route and status */
    TP_FEED_AWAITS,   /* where code awaits */
    TP_FEED_QUEUE,    /* the thread pool's work items */
    TP_FEED_REQUESTS, /* their starts and stops, and which thread works for which */
    TP_FEED_EVENTS,
    TP_FEED_NAMES,
    TP_FEED_SNAPSHOT,
    TP_FEED_STACKS, /* every thread's, once: see stall_detector.h */
    TP_FEED_ROLES,
} tp_feed_role;

/* A feed without sinks, and without providers if the role is not needed. Free its providers. Its
 * events must pass through a tp_feed_filter on their way to a file. */
tp_feed tp_plan_feed(const tp_plan *plan, tp_capabilities capabilities, tp_feed_role role);

/* A feed that lists the code of a process, and ends. Free its providers. */
tp_feed tp_plan_snapshot(void);

/* Whether the plan adds the runtime's sampler to the providers. */
bool tp_plan_needs_runtime_sampler(const tp_plan *plan, tp_capabilities capabilities);

/* Whether the plan's own providers deliver an event, whichever session it came by. */
bool tp_plan_asks_for(const tp_plan *plan, const tp_schema *schema);

/* Whether TP_FEED_NAMES asks not to get an event, which runtimes before .NET 10 send anyway. */
bool tp_plan_leaves_out(const tp_schema *schema);

/* Adds the providers whose events name code as it is loaded and compiled. */
void tp_plan_enable_names(tp_provider_list *providers);

/* The `NAME=value` settings that a launched command needs, ending with NULL. */
const char *const *tp_plan_settings(const tp_plan *plan);
