/* Finds the parameters of URLs that do not look like ids: the segments in which the calls from one
 * site keep differing. */
#pragma once

#include "tool/query/requests/tracker.h"

/* Set the tracker, and zero the rest. */
typedef struct tp_url_patterns {
    tp_request_tracker *tracker;
    tp_map by_site;
    tp_map by_place;
    TP_VEC(struct tp_url_pattern) all;
    tp_buffer scratch;
} tp_url_patterns;

void tp_url_patterns_free(tp_url_patterns *patterns);

/* Steps other than HTTP calls are ignored. */
void tp_url_patterns_learn(tp_url_patterns *patterns, const tp_step *step);
/* Once the sites are named: a pattern also serves the other sites of its line, which differ in
 * their callers or in how far the JIT has got. */
void tp_url_patterns_spread(tp_url_patterns *patterns);
/* The step's `what`, or else the pattern that stands for it. */
uint32_t tp_url_patterns_apply(tp_url_patterns *patterns, const tp_step *step);
