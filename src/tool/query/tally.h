/* Adds up weights by raw stack while a trace streams by, and names the stacks at the end. */
#pragma once

#include "tool/model/profile.h"
#include "tool/symbols/lines.h"

/* Keep every event as a sample of its own, for timelines. Memory then grows with the trace. */
enum {
    TP_EVERY_EVENT = 1
};

typedef struct tp_tally_options {
    tp_code_map *code; /* its sink must see the same trace */
    tp_filter filter;  /* the time and thread parts apply here */
    /* 0 ignores time. Otherwise events merge only within slices of this length. */
    int64_t time_slice_ns;
} tp_tally_options;

typedef struct tp_tally tp_tally;

tp_tally *tp_tally_new(const tp_tally_options *options);
void tp_tally_free(tp_tally *tally);

/* Counts an event's stack. `label` (or NULL) is copied. */
void tp_tally_add(tp_tally *tally, const tp_event *event, const char *label, double weight);

/* The same in two steps, for a weight that a later event supplies, such as the end of a wait. */
typedef struct tp_tally_site {
    int64_t time_ns;
    uint32_t stack;
    uint32_t thread;
} tp_tally_site;

tp_tally_site tp_tally_site_of(tp_tally *tally, const tp_event *event);
void tp_tally_add_at(tp_tally *tally, tp_tally_site site, const char *label, double weight);

/* Makes a profile, after the trace has ended. `lines` may be NULL. The caller frees it. */
tp_profile *tp_tally_profile(tp_tally *tally, tp_unit unit, tp_lines *lines);
