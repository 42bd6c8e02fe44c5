#include "tool/query/requests/findings.h"

#include "tool/base/units.h"
#include "tool/query/requests/delays.h"

enum {
    MOST_ROUTES = 3,
    MOST_SPANS = 3,
    OUTLIER_FACTOR = 10,
};

static const int64_t shortest_outlier_ns = 100LL * TP_NS_PER_MS;
/* A delay with a line is named in place of a larger one without, if it is this large beside it. */
static const double SMALLEST_LOCATED_SHARE = 0.25;

/* "93% in HTTP calls at Checkout.Total (Checkout.cs:9): GET pricing/quote". Takes `delays`. */
static char *main_delay(tp_delays delays, double total_ns)
{
    const tp_delay *chosen = delays.count > 0 ? delays.items : NULL;
    TP_EACH (delay, delays)
        if (!tp_delay_is_located(chosen) && tp_delay_is_located(delay) &&
            (double)delay->total_ns >= SMALLEST_LOCATED_SHARE * (double)chosen->total_ns)
            chosen = delay;
    char *where = chosen && tp_delay_is_located(chosen) ? tp_delay_text(chosen) : tp_strdup("");
    char *text = !chosen
                     ? tp_strdup("no time")
                     : tp_format("%.0f%% %s%s%s",
                                 100 * TP_MIN(tp_share((double)chosen->total_ns, total_ns), 1.0),
                                 tp_time_kind_phrase(chosen->kind),
                                 !*where                      ? ""
                                 : chosen->kind == TP_TIME_GC ? ", "
                                                              : " at ",
                                 where);
    free(where);
    TP_VEC_FREE(delays);
    return text;
}

static bool is_outlier(const tp_route *route)
{
    const tp_request *slowest = route->slowest.count ? &route->slowest.items[0].request : NULL;
    return slowest && slowest->duration_ns >= shortest_outlier_ns &&
           slowest->duration_ns / OUTLIER_FACTOR > route->latency.p95_ns;
}

static void find_outlier(const tp_request_report *report, tp_finding_taker *take, void *self)
{
    const tp_request_detail *worst = NULL;
    const tp_route *route = NULL;
    TP_EACH (each, report->routes) {
        if (is_outlier(*each) && (!worst || (*each)->slowest.items[0].request.duration_ns >
                                                worst->request.duration_ns)) {
            route = *each;
            worst = route->slowest.items;
        }
    }
    if (!worst)
        return;
    double duration_ns = (double)worst->request.duration_ns;
    char *cause = main_delay(tp_delays_of_request(report, worst), duration_ns);
    char *usual = route->count ? tp_format(", against a median of %s",
                                           tp_show_duration((double)route->latency.p50_ns).text)
                               : tp_strdup("");
    take(self, "requests", duration_ns,
         tp_format("One %s %s %s%s: %s.", route->name,
                   worst->request.unfinished ? "had not ended after" : "took",
                   tp_show_duration(duration_ns).text, usual, cause));
    free(usual);
    free(cause);
}

static void find_repeats(const tp_request_report *report, tp_finding_taker *take, void *self)
{
    tp_delays calls = tp_delays_outgoing(report);
    TP_EACH (call, calls) {
        if (!tp_delay_repeats(call))
            continue;
        char *text = tp_delay_text(call);
        take(self, "outgoing", (double)call->total_ns,
             tp_format("%s repeats a call at %s.", call->route->name, text));
        free(text);
        break;
    }
    TP_VEC_FREE(calls);
}

void tp_find_slow_requests(const tp_request_report *report, tp_finding_taker *take, void *self)
{
    for (size_t i = 0; i < report->routes.count && i < MOST_ROUTES; i++) {
        const tp_route *route = report->routes.items[i];
        if (route->count == 0)
            continue;
        char *cause = main_delay(tp_delays_of_route(report, route), tp_route_all_ns(route));
        take(self, "requests", (double)route->total_ns,
             tp_format("%s took %s (%s%s request%s): %s.", route->name,
                       tp_show_duration((double)route->latency.p50_ns).text,
                       route->count > 1 ? "the median of " : "", tp_show_count(route->count).text,
                       tp_plural(route->count), cause));
        free(cause);
    }
    find_outlier(report, take, self);
    find_repeats(report, take, self);
}

/* It delays every request, in a queue that no request's time shows. So it comes before them all. */
void tp_find_starvation(const tp_request_report *report, tp_finding_taker *take, void *self)
{
    const tp_thread_pool *pool = tp_request_tracker_pool(report->tracker);
    if (pool->starved_ns == 0)
        return;
    double delay_ns = (double)pool->starved_ns * TP_MAX(pool->most_threads, 1);
    TP_EACH (route, report->routes)
        delay_ns += (double)(*route)->total_ns;
    tp_delays blocked = tp_delays_blocking_pool(report, pool);
    char *place = blocked.count > 0 ? tp_code_line_text(blocked.items[0].place) : tp_strdup("");
    take(self, "threadpool", delay_ns + (blocked.count > 0 ? (double)blocked.items[0].total_ns : 0),
         tp_format("The thread pool was starved for %s%s%s. Requests queue meanwhile, before their "
                   "start.",
                   tp_show_duration((double)pool->starved_ns).text,
                   *place ? ": its threads blocked at " : "", place));
    free(place);
    TP_VEC_FREE(blocked);
}

void tp_find_long_spans(const tp_span_kinds *spans, tp_finding_taker *take, void *self)
{
    for (size_t i = 0; i < spans->count && i < MOST_SPANS && spans->items[i].count > 0; i++) {
        const tp_span_kind *kind = &spans->items[i];
        take(self, "spans", (double)kind->total_ns,
             tp_format("%s of %s took %s in %s span%s; the median is %s, the longest %s.",
                       kind->name, kind->provider, tp_show_duration((double)kind->total_ns).text,
                       tp_show_count(kind->count).text, tp_plural(kind->count),
                       tp_show_duration((double)kind->latency.p50_ns).text,
                       tp_show_duration((double)kind->latency.max_ns).text));
    }
}
