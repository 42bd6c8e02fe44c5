/* Applies a query's filter and stages to single events, for lists and slices. It names a stack as a
 * profile does, so it keeps the same samples. */
#pragma once

#include "tool/query/query.h"

typedef struct tp_event_selector tp_event_selector;

/* Whether the query selects by more than time, process and thread. If so, set its `names_first`. */
bool tp_query_needs_selector(const tp_query *query);

/* For one file. It adds its sink, so make it before adding those that ask it. */
tp_event_selector *tp_event_selector_for(tp_pass *pass);
/* For a live stream, whose names are in `options->code` by the time that they are needed. */
tp_event_selector *tp_event_selector_new(const tp_tally_options *options);
void tp_event_selector_free(tp_event_selector *selector);

/* A sample of the runtime's that ends in a known blocking call is waiting, any other sample is
 * running, and any other event is both. */
bool tp_event_selector_keeps(tp_event_selector *selector, const tp_event *event);

/* The kind of sample (see own_events.h) that keeps the place of one that is left out. */
uint32_t tp_event_selector_stand_in(const tp_event_selector *selector, const tp_event *sample);
