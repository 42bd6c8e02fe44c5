/* Steps added up by their line and their call: the rows of the views. */
#pragma once

#include "tool/query/requests/report.h"

typedef struct tp_delay {
    tp_time_kind kind;
    const char *what;          /* of a call, or "" */
    const tp_code_line *place; /* the one with most of the time, if they differ */
    int64_t first_ns;          /* the earliest start */
    uint64_t count;
    int64_t total_ns;
    int64_t max_ns;
    uint64_t most_in_request; /* such calls */
    const tp_route *route;    /* with that many; else any, or NULL outside requests */
    /* Of a lock: what its holders mostly did. */
    tp_lock_holder holder;
    const tp_code_line *holder_place;
} tp_delay;

typedef TP_VEC(tp_delay) tp_delays;

typedef enum tp_delay_grouping {
    TP_DELAYS_BY_CALL = 1,
    TP_DELAYS_BY_PLACE = 2,
    TP_DELAYS_BY_BOTH = TP_DELAYS_BY_CALL | TP_DELAYS_BY_PLACE,
} tp_delay_grouping;

/* The same call so many times in one request is worth pointing out. */
enum {
    TP_MANY_REPEATS = 10
};

static inline bool tp_delay_repeats(const tp_delay *delay)
{
    return delay->most_in_request >= TP_MANY_REPEATS;
}

/* A sample in the framework's code names only one of many such functions. */
static inline bool tp_delay_is_located(const tp_delay *delay)
{
    bool is_sampled = delay->kind == TP_TIME_CPU || delay->kind == TP_TIME_UNKNOWN;
    return *delay->what || delay->place->is_mine || (*delay->place->function && !is_sampled);
}

/* A request's steps in order, with neighbours of one kind and line joined. Release it too. */
tp_delays tp_delays_in_order(const tp_request_report *report, const tp_request_detail *detail);

/* Each gives the largest first. Release the list with TP_VEC_FREE. */
tp_delays tp_delays_of_route(const tp_request_report *report, const tp_route *route);
tp_delays tp_delays_of_request(const tp_request_report *report, const tp_request_detail *detail);
/* HTTP calls and database commands, in requests or not. */
tp_delays tp_delays_outgoing(const tp_request_report *report);
/* The waits of requests. Without requests: those for locks, and those of the user's own code or of
 * pool threads; the runtime's idle threads wait all the time. */
tp_delays tp_delays_waiting(const tp_request_report *report);
/* Where pool threads blocked: while the pool was starved, if it was. */
tp_delays tp_delays_blocking_pool(const tp_request_report *report, const tp_thread_pool *pool);

void tp_delays_sort_by_start(tp_delays *delays);

tp_delay tp_delay_of_step(const tp_request_report *report, const tp_step *step);

/* "held by thread 17, on the CPU at Stock.Sign (Stock.cs:21)", or "". Free it. */
char *tp_delay_holder_text(const tp_delay *delay);
/* Its call, repeats, place and holder in one phrase, or why it has none. Free it. */
char *tp_delay_text(const tp_delay *delay);
