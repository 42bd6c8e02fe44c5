/* What stands between a session of a plan and its file. It drops the events that the file has from
 * another session or has no use for, takes the secrets out of those about requests, and ends a
 * session that costs more than its budget. */
#pragma once

#include "tool/record/event_budget.h"
#include "tool/record/event_filter.h"
#include "tool/record/plan.h"
#include "tool/record/stall_detector.h"

typedef struct tp_feed_filter {
    const tp_plan *plan;
    tp_feed_role role;
    tp_sink to;
    tp_event_filter first; /* the sink that the session sees; it leads to this one */
    /* Set these two after opening. */
    int64_t clock_offset_ns;   /* how far the runtime's clock is ahead of ours */
    tp_stall_detector *stalls; /* or NULL */

    tp_trace_header header;
    TP_VEC(uint8_t) kinds; /* a tp_request_event, by schema index */
    tp_buffer payload;
    tp_buffer text;
    tp_buffer masked;
    tp_event_budget budget;
    bool is_over_budget;
    bool wants_stop;
    tp_map stacked_threads; /* of TP_FEED_STACKS, which keeps one stack of each */
} tp_feed_filter;

/* Sets up `filter`, links `feed` to it, and returns the sink for the session. The filter must stay
 * where it is until the session has ended. */
tp_sink tp_feed_filter_open(tp_feed_filter *filter, const tp_plan *plan, tp_feed_role role,
                            tp_feed *feed, tp_sink to);
/* Takes a zeroed filter too. */
void tp_feed_filter_free(tp_feed_filter *filter);
