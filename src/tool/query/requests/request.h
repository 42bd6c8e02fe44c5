/* One request to a web service, and where its time went. */
#pragma once

#include "tool/base/memory.h"
#include "tool/base/units.h"

typedef enum tp_time_kind {
    TP_TIME_CPU,
    TP_TIME_RUNNABLE,
    TP_TIME_GC,
    TP_TIME_LOCK,
    TP_TIME_BLOCKED,
    TP_TIME_HTTP,
    TP_TIME_DATABASE,
    TP_TIME_AWAIT,
    TP_TIME_UNKNOWN,
    TP_TIME_KINDS,
} tp_time_kind;

/* For scripts: "cpu", "runnable" and so on. */
const char *tp_time_kind_name(tp_time_kind kind);
/* The same with "_ns". */
const char *tp_time_kind_key(tp_time_kind kind);
/* For people: "on the CPU", "in HTTP calls" and so on. */
const char *tp_time_kind_phrase(tp_time_kind kind);

static inline bool tp_time_kind_is_call(tp_time_kind kind)
{
    return kind == TP_TIME_HTTP || kind == TP_TIME_DATABASE;
}

/* For totals of durations, which a damaged trace can make as large as it likes. */
static inline int64_t tp_add_times(int64_t total_ns, int64_t more_ns)
{
    return total_ns > 0 && more_ns > INT64_MAX - total_ns ? INT64_MAX : total_ns + more_ns;
}

/* The thread that had a lock when another began to wait for it, and what it was doing. */
typedef struct tp_lock_holder {
    uint32_t thread; /* 0 if unknown */
    uint32_t site;
    tp_time_kind kind;
} tp_lock_holder;

/* A call, a wait, or a stretch of the time between them. Calls and waits may overlap. */
typedef struct tp_step {
    int64_t start_ns;
    int64_t duration_ns;
    tp_time_kind kind;
    uint32_t site; /* see sites.h; 0 if unknown */
    uint32_t what; /* of a call: its URL or SQL, as an id among the texts */
    tp_lock_holder holder;
} tp_step;

enum {
    TP_TRACE_ID_BYTES = 16
};

/* A request without its steps. */
typedef struct tp_request {
    uint64_t number; /* from 1, in the order of their starts */
    int64_t start_ns;
    int64_t duration_ns;
    int64_t time_ns[TP_TIME_KINDS];      /* adds up to the duration */
    uint8_t trace_id[TP_TRACE_ID_BYTES]; /* zeros if it has none */
    uint32_t route;                      /* an id among the texts */
    uint32_t pid;
    uint16_t status; /* 0 if unknown */
    bool failed;
    bool unfinished; /* still in flight at the end of the recording */
} tp_request;

typedef struct tp_request_id {
    char text[2 * TP_TRACE_ID_BYTES + 1];
} tp_request_id;

/* The W3C trace id, or "" if the request has none. */
tp_request_id tp_request_trace_id(const tp_request *request);
/* The same, or else its number. */
tp_request_id tp_request_id_of(const tp_request *request);

/* For people: "200", "in flight" or the like. */
tp_shown tp_request_outcome(const tp_request *request);

/* Takes the trace id from a traceparent such as "00-TRACE-SPAN-01". */
void tp_request_set_traceparent(tp_request *request, const char *traceparent);

typedef struct tp_latency {
    int64_t p50_ns;
    int64_t p95_ns;
    int64_t p99_ns;
    int64_t max_ns;
} tp_latency;

/* By the nearest rank. It sorts the durations. */
tp_latency tp_latency_of(int64_t *durations_ns, size_t count);

/* Which requests a user means. A zeroed one means all. */
typedef struct tp_request_filter {
    const char *const *routes; /* patterns, of which one must match */
    size_t route_count;
    const char *id; /* a number, a trace id, its first 8 or more digits, or a traceparent */
    int64_t slower_than_ns;
} tp_request_filter;

static inline bool tp_request_filter_is_set(const tp_request_filter *filter)
{
    return filter->route_count > 0 || filter->id || filter->slower_than_ns > 0;
}

bool tp_request_filter_keeps(const tp_request_filter *filter, const tp_request *request,
                             const char *route);
