/* Incidents: for each, a folder with the chunks around the moment when a rule fired, a summary and
 * the page. Times are on the monotonic clock. */
#pragma once

#include "tool/watch/chunk_store.h"
#include "tool/watch/rule.h"
#include "tool/watch/subcommand.h"

typedef struct tp_incidents_options {
    tp_watch_folder *folder;
    const tp_chunk_store *chunks;
    int64_t before_ns;
    int64_t after_ns;
    size_t keep_count;
    uint64_t keep_bytes;
    const char *const *report_options; /* for `report` and `view`, ending with NULL */
    bool scrubs;
} tp_incidents_options;

typedef struct tp_incidents {
    tp_incidents_options options;
    TP_VEC(struct tp_incident *) all; /* oldest first */
    tp_map quiet_until;               /* by a hash of the program's name and the rule */
    struct tp_incident_report *report;
    uint64_t started_count;
} tp_incidents;

typedef struct tp_firing {
    const tp_rule *rule;
    uint64_t process; /* as in its chunks */
    uint32_t pid;
    const char *title;
    const char *symbols; /* see process_options.h */
    const char *detail;  /* what was seen: "a request took 2.01 s" */
    bool is_crash;       /* which an orderly exit just before must not hide */
} tp_firing;

/* Takes over the incidents of earlier runs. */
void tp_incidents_open(tp_incidents *incidents, const tp_incidents_options *options);
/* They must be idle. */
void tp_incidents_free(tp_incidents *incidents);

/* Starts an incident now, unless this rule fired a short while ago for a program of this name. */
void tp_incidents_fire(tp_incidents *incidents, const tp_firing *firing);
void tp_incidents_add_chunk(tp_incidents *incidents, const tp_stored_chunk *chunk);
/* The process will have no more chunks than those that the store knows. */
void tp_incidents_end_process(tp_incidents *incidents, uint64_t process);

/* Reports on those that have all their chunks, and deletes those past the limits. */
void tp_incidents_advance(tp_incidents *incidents);
/* Gives up the reports. The next run makes them. */
void tp_incidents_abandon(tp_incidents *incidents);
bool tp_incidents_are_idle(const tp_incidents *incidents);
uint64_t tp_incidents_bytes(const tp_incidents *incidents);
