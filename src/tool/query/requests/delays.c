#include "tool/query/requests/delays.h"

#include "tool/base/text.h"
#include "tool/base/units.h"

enum {
    MOST_CALL_COLUMNS = 72
};

/* Totals are merged twice: by all that they have, and then by what the rows are about. A row so
 * gets the place and the holder that took most of its time. */
typedef struct delay_merger {
    tp_delays delays;
    tp_intern_table keys;
} delay_merger;

static void merge(delay_merger *merger, const tp_delay *delay, tp_delay_grouping grouping,
                  bool by_holder)
{
    const uintptr_t key[] = {delay->kind, grouping & TP_DELAYS_BY_CALL ? (uintptr_t)delay->what : 0,
                             grouping & TP_DELAYS_BY_PLACE ? (uintptr_t)delay->place : 0,
                             by_holder ? (uintptr_t)delay->holder_place : 0,
                             by_holder ? delay->holder.kind : 0};
    uint32_t index = tp_intern(&merger->keys, key, sizeof key);
    if (index == merger->delays.count) {
        TP_PUSH(merger->delays, *delay);
        return;
    }
    tp_delay *sum = &merger->delays.items[index];
    sum->count += delay->count;
    sum->total_ns = tp_add_times(sum->total_ns, delay->total_ns);
    sum->max_ns = TP_MAX(sum->max_ns, delay->max_ns);
    sum->first_ns = TP_MIN(sum->first_ns, delay->first_ns);
    if (delay->most_in_request > sum->most_in_request) {
        sum->most_in_request = delay->most_in_request;
        sum->route = delay->route;
    }
    if (!*sum->holder_place->function && *delay->holder_place->function) {
        sum->holder = delay->holder;
        sum->holder_place = delay->holder_place;
    }
}

static int by_falling_time(const void *left, const void *right)
{
    const tp_delay *a = left;
    const tp_delay *b = right;
    return a->total_ns != b->total_ns ? TP_COMPARE(b->total_ns, a->total_ns)
                                      : TP_COMPARE(a->first_ns, b->first_ns);
}

static int by_start(const void *left, const void *right)
{
    return TP_COMPARE(((const tp_delay *)left)->first_ns, ((const tp_delay *)right)->first_ns);
}

void tp_delays_sort_by_start(tp_delays *delays)
{
    TP_SORT(*delays, by_start);
}

static tp_delays take_sorted(delay_merger *merger)
{
    tp_intern_free(&merger->keys);
    TP_SORT(merger->delays, by_falling_time);
    return merger->delays;
}

static void add(delay_merger *merger, tp_delay delay)
{
    merge(merger, &delay, TP_DELAYS_BY_BOTH, true);
}

static tp_delays finish(delay_merger *merger, tp_delay_grouping grouping)
{
    tp_delays parts = take_sorted(merger);
    delay_merger rows = {0};
    TP_EACH (part, parts)
        merge(&rows, part, grouping, false);
    TP_VEC_FREE(parts);
    return take_sorted(&rows);
}

tp_delay tp_delay_of_step(const tp_request_report *report, const tp_step *step)
{
    const tp_step_sites *sites = &report->tracker->sites;
    return (tp_delay){.kind = step->kind,
                      .what = tp_request_text(report->tracker, step->what),
                      .place = tp_step_sites_place(sites, step->site),
                      .first_ns = step->start_ns,
                      .count = 1,
                      .total_ns = step->duration_ns,
                      .max_ns = step->duration_ns,
                      .holder = step->holder,
                      .holder_place = tp_step_sites_place(sites, step->holder.site)};
}

static tp_delay delay_of_total(const tp_request_report *report, const tp_step_total *total)
{
    tp_delay delay = tp_delay_of_step(report, &total->step);
    delay.count = total->count;
    delay.max_ns = total->max_ns;
    delay.most_in_request = total->most_in_request;
    delay.route = total->route;
    return delay;
}

tp_delays tp_delays_of_route(const tp_request_report *report, const tp_route *route)
{
    delay_merger merger = {0};
    TP_EACH (total, report->totals) {
        if (total->route != route)
            continue;
        tp_delay delay = delay_of_total(report, total);
        delay.total_ns = total->covered_ns;
        add(&merger, delay);
    }
    return finish(&merger, TP_DELAYS_BY_BOTH);
}

tp_delays tp_delays_of_request(const tp_request_report *report, const tp_request_detail *detail)
{
    delay_merger merger = {0};
    tp_delays steps = tp_delays_in_order(report, detail);
    TP_EACH (step, steps)
        add(&merger, *step);
    TP_VEC_FREE(steps);
    tp_delays delays = finish(&merger, TP_DELAYS_BY_BOTH);
    TP_EACH (delay, delays)
        delay->most_in_request = tp_time_kind_is_call(delay->kind) ? delay->count : 0;
    return delays;
}

tp_delays tp_delays_in_order(const tp_request_report *report, const tp_request_detail *detail)
{
    tp_delays delays = {0};
    TP_EACH (step, detail->steps) {
        tp_delay delay = tp_delay_of_step(report, step);
        tp_delay *last = delays.count > 0 ? &delays.items[delays.count - 1] : NULL;
        /* The time after a stretch's last sample most likely went to the same line. */
        bool continues = last && last->kind == delay.kind && !*delay.what && !delay.holder.thread &&
                         last->first_ns + last->total_ns == delay.first_ns &&
                         (last->place == delay.place || (delay.kind == TP_TIME_CPU && !step->site));
        if (continues)
            last->max_ns = last->total_ns += delay.total_ns;
        else
            TP_PUSH(delays, delay);
    }
    return delays;
}

tp_delays tp_delays_outgoing(const tp_request_report *report)
{
    delay_merger merger = {0};
    TP_EACH (total, report->totals)
        if (tp_time_kind_is_call(total->step.kind))
            add(&merger, delay_of_total(report, total));
    return finish(&merger, TP_DELAYS_BY_CALL);
}

static bool is_wait(const tp_request_report *report, const tp_step_total *total)
{
    const tp_step_sites *sites = &report->tracker->sites;
    tp_time_kind kind = total->step.kind;
    if (kind < TP_TIME_LOCK || kind > TP_TIME_AWAIT)
        return false;
    if (total->route || kind == TP_TIME_LOCK)
        return true;
    return !tp_request_report_has_requests(report) &&
           (kind != TP_TIME_BLOCKED || tp_step_sites_place(sites, total->step.site)->is_mine ||
            tp_step_sites_is_on_pool(sites, total->step.site));
}

tp_delays tp_delays_waiting(const tp_request_report *report)
{
    delay_merger merger = {0};
    TP_EACH (total, report->totals)
        if (is_wait(report, total))
            add(&merger, delay_of_total(report, total));
    return finish(&merger, TP_DELAYS_BY_PLACE);
}

tp_delays tp_delays_blocking_pool(const tp_request_report *report, const tp_thread_pool *pool)
{
    delay_merger merger = {0};
    TP_EACH (wait, pool->waits) {
        if (!tp_step_sites_is_on_pool(&report->tracker->sites, wait->site) ||
            ((pool->starved_ns > 0 || wait->is_estimate) && !wait->met_starvation))
            continue;
        tp_delay delay = tp_delay_of_step(
            report,
            &(tp_step){.kind = wait->kind, .site = wait->site, .duration_ns = wait->wait_ns});
        delay.count = wait->count;
        delay.max_ns = wait->max_ns;
        add(&merger, delay);
    }
    return finish(&merger, TP_DELAYS_BY_PLACE);
}

char *tp_delay_holder_text(const tp_delay *delay)
{
    if (!delay->holder.thread)
        return tp_strdup("");
    tp_buffer text = {0};
    if (delay->count == 1)
        tp_buffer_printf(&text, "held by thread %u", delay->holder.thread);
    else
        tp_buffer_text(&text, "held by a thread");
    if (delay->holder.kind != TP_TIME_UNKNOWN)
        tp_buffer_printf(&text, " that was %s", tp_time_kind_phrase(delay->holder.kind));
    char *place = tp_code_line_text(delay->holder_place);
    char *result = tp_format("%s%s%s", tp_buffer_cstring(&text), *place ? " at " : "", place);
    free(place);
    tp_buffer_free(&text);
    return result;
}

static void append(tp_buffer *text, const char *separator, char *owned)
{
    if (*owned)
        tp_buffer_printf(text, "%s%s", text->size ? separator : "", owned);
    free(owned);
}

static const char *why_no_line(tp_time_kind kind)
{
    static const char *const REASONS[TP_TIME_KINDS] = {
        [TP_TIME_CPU] = "(between samples)",
        [TP_TIME_RUNNABLE] = "(waiting for a CPU)",
        [TP_TIME_BLOCKED] = "(Thread.Sleep, a native call or the runtime; no stack was taken)",
    };
    return REASONS[kind] ? REASONS[kind] : "(no line recorded)";
}

char *tp_delay_text(const tp_delay *delay)
{
    tp_buffer text = {0};
    if (!*delay->what && !*delay->place->function)
        tp_buffer_text(&text, why_no_line(delay->kind));
    if (delay->kind == TP_TIME_GC && *delay->place->function)
        tp_buffer_text(&text, "caused by");
    append(&text, " ", tp_code_line_text(delay->place));
    if (tp_delay_repeats(delay))
        append(&text, ", ",
               tp_format("%s times in one request", tp_show_count(delay->most_in_request).text));
    if (*delay->what) {
        tp_buffer_text(&text, text.size ? ": " : "");
        tp_text_fit(&text, delay->what, MOST_CALL_COLUMNS);
    }
    append(&text, ", ", tp_delay_holder_text(delay));
    char *result = tp_strdup(tp_buffer_cstring(&text));
    tp_buffer_free(&text);
    return result;
}
