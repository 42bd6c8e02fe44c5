#include "tool/query/requests/request.h"

#include "tool/base/text.h"

#include <inttypes.h>
#include <strings.h>

enum {
    TRACE_ID_DIGITS = 2 * TP_TRACE_ID_BYTES,
    TRACEPARENT_VERSION_CHARACTERS = 3,
    SHORTEST_ID_PREFIX = 8,
};

static const char HEX_DIGITS[] = "0123456789abcdef";

static const struct {
    const char *name;
    const char *key;
    const char *phrase;
} KINDS[TP_TIME_KINDS] = {
    [TP_TIME_CPU] = {"cpu", "cpu_ns", "on the CPU"},
    [TP_TIME_RUNNABLE] = {"runnable", "runnable_ns", "waiting for a CPU"},
    [TP_TIME_GC] = {"gc", "gc_ns", "paused by GC"},
    [TP_TIME_LOCK] = {"lock", "lock_ns", "waiting for a lock"},
    [TP_TIME_BLOCKED] = {"blocked", "blocked_ns", "blocked"},
    [TP_TIME_HTTP] = {"http", "http_ns", "in HTTP calls"},
    [TP_TIME_DATABASE] = {"database", "database_ns", "in database commands"},
    [TP_TIME_AWAIT] = {"await", "await_ns", "awaiting"},
    [TP_TIME_UNKNOWN] = {"unknown", "unknown_ns", "unknown"},
};

const char *tp_time_kind_name(tp_time_kind kind)
{
    return KINDS[kind].name;
}

const char *tp_time_kind_key(tp_time_kind kind)
{
    return KINDS[kind].key;
}

const char *tp_time_kind_phrase(tp_time_kind kind)
{
    return KINDS[kind].phrase;
}

tp_request_id tp_request_trace_id(const tp_request *request)
{
    static const uint8_t none[TP_TRACE_ID_BYTES];
    tp_request_id id = {{0}};
    if (memcmp(request->trace_id, none, sizeof none) == 0)
        return id;
    for (size_t i = 0; i < TP_TRACE_ID_BYTES; i++) {
        id.text[2 * i] = HEX_DIGITS[request->trace_id[i] >> 4];
        id.text[2 * i + 1] = HEX_DIGITS[request->trace_id[i] & 0xF];
    }
    return id;
}

tp_request_id tp_request_id_of(const tp_request *request)
{
    tp_request_id id = tp_request_trace_id(request);
    if (!id.text[0])
        snprintf(id.text, sizeof id.text, "%" PRIu64, request->number);
    return id;
}

tp_shown tp_request_outcome(const tp_request *request)
{
    enum {
        FIRST_ERROR = 400
    };
    tp_shown shown;
    if (request->status)
        snprintf(shown.text, sizeof shown.text, "%u%s", request->status,
                 request->failed && request->status < FIRST_ERROR ? ", failed" : "");
    else
        snprintf(shown.text, sizeof shown.text, "%s",
                 request->unfinished ? "in flight"
                 : request->failed   ? "failed"
                                     : "unknown");
    return shown;
}

static int by_rising_time(const void *left, const void *right)
{
    return TP_COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

tp_latency tp_latency_of(int64_t *durations_ns, size_t count)
{
    if (count == 0)
        return (tp_latency){0};
    qsort(durations_ns, count, sizeof *durations_ns, by_rising_time);
    const int64_t *last = durations_ns + count - 1;
    return (tp_latency){.p50_ns = *(last - count / 2),
                        .p95_ns = *(last - count / 20),
                        .p99_ns = *(last - count / 100),
                        .max_ns = *last};
}

static bool is_traceparent(const char *text)
{
    return strlen(text) > TRACEPARENT_VERSION_CHARACTERS + TRACE_ID_DIGITS &&
           text[TRACEPARENT_VERSION_CHARACTERS - 1] == '-' &&
           text[TRACEPARENT_VERSION_CHARACTERS + TRACE_ID_DIGITS] == '-';
}

void tp_request_set_traceparent(tp_request *request, const char *traceparent)
{
    if (!is_traceparent(traceparent))
        return;
    const char *digits = traceparent + TRACEPARENT_VERSION_CHARACTERS;
    if (strspn(digits, HEX_DIGITS) != TRACE_ID_DIGITS)
        return;
    for (size_t i = 0; i < TP_TRACE_ID_BYTES; i++)
        request->trace_id[i] =
            (uint8_t)(tp_digit_value(digits[2 * i]) << 4 | tp_digit_value(digits[2 * i + 1]));
}

static bool has_id(const tp_request *request, const char *id)
{
    size_t length = strlen(id);
    if (length < SHORTEST_ID_PREFIX)
        return id[strspn(id, "0123456789")] == '\0' && strtoull(id, NULL, 10) == request->number;
    if (is_traceparent(id)) {
        id += TRACEPARENT_VERSION_CHARACTERS;
        length = TRACE_ID_DIGITS;
    }
    return strncasecmp(tp_request_id_of(request).text, id, length) == 0;
}

bool tp_request_filter_keeps(const tp_request_filter *filter, const tp_request *request,
                             const char *route)
{
    if (filter->slower_than_ns > 0 && request->duration_ns <= filter->slower_than_ns)
        return false;
    if (filter->id && !has_id(request, filter->id))
        return false;
    const char *path = route + strcspn(route, " ");
    path += *path == ' ';
    for (size_t i = 0; i < filter->route_count; i++)
        if (tp_text_matches(route, filter->routes[i]) || tp_text_matches(path, filter->routes[i]))
            return true;
    return filter->route_count == 0;
}
