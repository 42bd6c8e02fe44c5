/* Adds up weights by raw stack while a trace streams by, and names the stacks at the end. */
#pragma once

#include "tool/model/profile.h"
#include "tool/symbols/lines.h"

/* Which samples a profile keeps apart. Those of different stacks, states or labels always are. */
typedef struct tp_grouping {
    /* 0 ignores time. Otherwise events merge only within slices of this length, or TP_EVERY_EVENT.
     */
    int64_t time_slice_ns;
    bool across_threads; /* one thread stands for all, which is faster and needs less memory */
    const char *detail;  /* the key of a detail (see labels.h) to keep, or NULL */
} tp_grouping;

/* A sample of any measure, before it is named. */
typedef struct tp_raw_sample {
    int64_t time_ns;
    uint32_t pid;
    uint64_t thread;
    const uint64_t *addresses; /* leaf first */
    uint32_t depth;
    double weight;
    tp_label_set labels;
    tp_label_table *label_table;
} tp_raw_sample;

/* A step between a raw sample and the tally. It may change the labels, or point `addresses` at
 * another stack, which must last until its next call. It returns false to drop the sample.
 * Samples come late and in no order, so it cannot rely on how far the file has been read. */
typedef struct tp_stage {
    void *self;
    bool (*apply)(void *self, tp_raw_sample *sample);
} tp_stage;

typedef struct tp_tally_options {
    tp_code_map *code; /* its sink must see the same trace */
    tp_filter filter;  /* but for its states */
    tp_grouping grouping;
    int64_t continued_from_ns; /* where the file takes over from an earlier one; else 0 */
    const tp_stage *stages;
    size_t stage_count;
} tp_tally_options;

typedef struct tp_tally tp_tally;

tp_tally *tp_tally_new(const tp_tally_options *options);
void tp_tally_free(tp_tally *tally);

/* `set` with one more label. Start from TP_NO_LABELS. */
tp_label_set tp_tally_label(tp_tally *tally, tp_label_set set, const char *key, const char *value);

/* Counts an event's stack. */
void tp_tally_add(tp_tally *tally, const tp_event *event, tp_label_set labels, double weight);

/* The same in two steps, for a weight that a later event supplies, such as the end of a wait. */
typedef struct tp_tally_site {
    int64_t time_ns;
    uint32_t stack;
    uint32_t thread;
} tp_tally_site;

tp_tally_site tp_tally_site_of(tp_tally *tally, const tp_event *event);
void tp_tally_add_at(tp_tally *tally, tp_tally_site site, tp_label_set labels, double weight);

/* Makes a profile, after the trace has ended. `lines` may be NULL. The caller frees it. */
tp_profile *tp_tally_profile(tp_tally *tally, tp_unit unit, tp_cause cause, tp_lines *lines);
