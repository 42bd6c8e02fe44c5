#include "tool/query/requests/report.h"

#include "tool/model/sql_mask.h"

enum {
    SPARE_LISTED = 1024
};

/* Of the time that has a stack. A smaller guess is not worth a note. */
static const double SMALLEST_GUESS = 0.05;
/* It fits an int64_t, whatever times a damaged trace has. */
static const double LARGEST_ESTIMATE = 0x1p62;

/* By the id of a call's text. */
typedef struct tp_call_text {
    uint32_t alike;   /* the same without its values; 0 until that is known */
    uint64_t request; /* the number of the latest that made such a call */
    uint64_t count;   /* in that one */
    int64_t first_ns; /* the earliest start of those */
} tp_call_text;

static tp_route *find_route(tp_request_report *report, uint32_t name)
{
    uint64_t *number = tp_map_at(&report->routes_by_name, name);
    if (!*number) {
        tp_route *route = tp_alloc(1, sizeof *route);
        route->name = tp_request_text(report->tracker, name);
        TP_PUSH(report->routes, route);
        *number = report->routes.count;
    }
    return report->routes.items[*number - 1];
}

static tp_call_text *call_text(tp_request_report *report, uint32_t text)
{
    TP_EXTEND(report->call_texts, (size_t)text + 1);
    return &report->call_texts.items[text];
}

/* SQL has its values where it was recorded in full, or by another tool. */
static uint32_t alike_text(tp_request_report *report, const tp_step *step)
{
    if (step->kind != TP_TIME_DATABASE)
        return tp_url_patterns_apply(&report->url_patterns, step);
    if (!call_text(report, step->what)->alike) {
        tp_buffer masked = {0};
        tp_sql_mask(&masked, tp_request_text(report->tracker, step->what));
        call_text(report, step->what)->alike =
            tp_intern_text(&report->tracker->texts, tp_buffer_cstring(&masked));
        tp_buffer_free(&masked);
    }
    return call_text(report, step->what)->alike;
}

static bool is_total_of(const tp_step_total *total, const tp_route *route, const tp_step *step)
{
    return total->route == route && total->step.kind == step->kind &&
           total->step.site == step->site && total->step.what == step->what &&
           total->step.holder.site == step->holder.site &&
           total->step.holder.kind == step->holder.kind;
}

static tp_step_total *find_total(tp_request_report *report, tp_route *route, const tp_step *step)
{
    uint64_t hash =
        tp_hash_mix((uintptr_t)route + step->kind, (uint64_t)step->site << 32 | step->what);
    for (hash = tp_hash_mix(hash, step->holder.site);; hash++) {
        uint64_t *number = tp_map_at(&report->total_numbers, hash);
        if (!*number) {
            TP_PUSH(report->totals, (tp_step_total){.route = route, .step = *step});
            *number = report->totals.count;
            report->totals.items[*number - 1].step.duration_ns = 0;
        }
        if (is_total_of(&report->totals.items[*number - 1], route, step))
            return &report->totals.items[*number - 1];
    }
}

static tp_step_total *add_step(tp_request_report *report, tp_route *route, tp_step step)
{
    step.what = alike_text(report, &step);
    tp_step_total *total = find_total(report, route, &step);
    total->count++;
    total->step.duration_ns = tp_add_times(total->step.duration_ns, step.duration_ns);
    total->covered_ns = tp_add_times(total->covered_ns, step.duration_ns);
    total->max_ns = TP_MAX(total->max_ns, step.duration_ns);
    return total;
}

/* Only samples give such time a line. */
static bool is_sampled(tp_time_kind kind)
{
    return kind == TP_TIME_CPU || kind == TP_TIME_RUNNABLE || kind == TP_TIME_UNKNOWN;
}

/* A request's calls must come from the last to end, so that what they cover only grows back. */
static void count_call(tp_request_report *report, tp_step_total *total, const tp_step *step,
                       uint64_t request)
{
    tp_call_text *text = call_text(report, total->step.what);
    if (text->request != request)
        *text = (tp_call_text){.alike = text->alike, .request = request, .first_ns = INT64_MAX};
    int64_t end_ns = step->start_ns + step->duration_ns;
    if (end_ns > text->first_ns)
        total->covered_ns -= end_ns - TP_MAX(step->start_ns, text->first_ns);
    text->first_ns = TP_MIN(text->first_ns, step->start_ns);
    text->count++;
    total->most_in_request = TP_MAX(total->most_in_request, text->count);
}

static void add_steps(tp_request_report *report, tp_route *route, const tp_ended_request *ended)
{
    for (size_t i = 0; i < ended->step_count; i++)
        tp_url_patterns_learn(&report->url_patterns, &ended->steps[i]);
    for (size_t i = ended->step_count; i-- > 0;) {
        const tp_step *step = &ended->steps[i];
        if (is_sampled(step->kind) && !step->site)
            continue;
        route->samples[step->kind]++;
        tp_step_total *total = add_step(report, route, *step);
        if (total->step.what)
            count_call(report, total, step, ended->request->number);
    }
}

static void free_detail(tp_request_detail *detail)
{
    free(detail->path);
    TP_VEC_FREE(detail->steps);
}

static void offer_detail(tp_route *route, const tp_ended_request *ended, size_t most)
{
    size_t at = route->slowest.count;
    while (at > 0 && route->slowest.items[at - 1].request.duration_ns < ended->request->duration_ns)
        at--;
    if (at >= most)
        return;
    if (route->slowest.count == most)
        free_detail(&route->slowest.items[--route->slowest.count]);
    tp_request_detail detail = {.request = *ended->request, .path = tp_strdup(ended->path)};
    for (size_t i = 0; i < ended->step_count; i++)
        TP_PUSH(detail.steps, ended->steps[i]);
    TP_PUSH(route->slowest, detail);
    memmove(route->slowest.items + at + 1, route->slowest.items + at,
            (route->slowest.count - 1 - at) * sizeof detail);
    route->slowest.items[at] = detail;
}

static int by_falling_duration(const void *left, const void *right)
{
    const tp_request *a = left;
    const tp_request *b = right;
    return a->duration_ns != b->duration_ns ? TP_COMPARE(b->duration_ns, a->duration_ns)
                                            : TP_COMPARE(a->number, b->number);
}

static void keep_slowest_listed(tp_request_report *report)
{
    TP_SORT(report->listed, by_falling_duration);
    report->listed.count = TP_MIN(report->listed.count, report->options.listed_count);
}

static void add_figures(tp_route *route, const tp_request *request)
{
    route->count++;
    route->errors += request->failed;
    route->total_ns = tp_add_times(route->total_ns, request->duration_ns);
    TP_PUSH(route->durations_ns, request->duration_ns);
    for (size_t kind = 0; kind < TP_TIME_KINDS; kind++)
        route->time_ns[kind] = tp_add_times(route->time_ns[kind], request->time_ns[kind]);
}

static void on_request(void *self, const tp_ended_request *ended)
{
    tp_request_report *report = self;
    const tp_request *request = ended->request;
    const tp_query *query = report->query;
    const char *name = tp_request_text(report->tracker, request->route);
    if (!tp_filter_keeps_time(&query->filter, request->start_ns) ||
        !tp_filter_keeps_process(&query->filter, request->pid) ||
        !tp_request_filter_keeps(&query->requests, request, name))
        return;
    tp_route *route = find_route(report, request->route);
    report->unfinished_count += request->unfinished;
    report->count += !request->unfinished;
    if (!request->unfinished)
        add_figures(route, request);
    for (size_t kind = 0; kind < TP_TIME_KINDS; kind++)
        route->all_time_ns[kind] = tp_add_times(route->all_time_ns[kind], request->time_ns[kind]);
    add_steps(report, route, ended);
    offer_detail(route, ended, report->options.details_per_route);
    if (report->options.listed_count > 0)
        TP_PUSH(report->listed, *request);
    if (report->listed.count > SPARE_LISTED &&
        (report->listed.count - SPARE_LISTED) / 2 > report->options.listed_count)
        keep_slowest_listed(report);
    if (report->options.each)
        report->options.each(report->options.self, ended, name);
}

static void on_background(void *self, uint32_t pid, const tp_step *step)
{
    tp_request_report *report = self;
    const tp_query *query = report->query;
    if (tp_filter_keeps_time(&query->filter, step->start_ns) &&
        tp_filter_keeps_process(&query->filter, pid) &&
        !tp_request_filter_is_set(&query->requests)) {
        tp_url_patterns_learn(&report->url_patterns, step);
        add_step(report, NULL, *step);
    }
}

/* Of two that start together, the longer holds the other. */
static int by_start(const void *left, const void *right)
{
    const tp_step *a = left;
    const tp_step *b = right;
    return a->start_ns != b->start_ns ? TP_COMPARE(a->start_ns, b->start_ns)
                                      : TP_COMPARE(b->duration_ns, a->duration_ns);
}

static void finish_route(tp_request_report *report, tp_route *route)
{
    route->latency = tp_latency_of(route->durations_ns.items, route->durations_ns.count);
    TP_VEC_FREE(route->durations_ns);
    TP_EACH (detail, route->slowest) {
        TP_SORT(detail->steps, by_start);
        TP_EACH (step, detail->steps)
            step->what = tp_url_patterns_apply(&report->url_patterns, step);
    }
    for (tp_time_kind kind = 0; kind < TP_TIME_KINDS; kind++) {
        if (is_sampled(kind) && route->all_time_ns[kind] > 0 && route->samples[kind] == 0) {
            add_step(report, route, (tp_step){.kind = kind});
            route->samples[kind] = 1;
        }
    }
}

static int by_falling_total(const void *left, const void *right)
{
    const tp_route *a = *(tp_route *const *)left;
    const tp_route *b = *(tp_route *const *)right;
    return a->total_ns != b->total_ns ? TP_COMPARE(b->total_ns, a->total_ns)
                                      : strcmp(a->name, b->name);
}

static int64_t *unreported_blocking(const tp_request_report *report, const tp_step_total *total)
{
    tp_route *route = total->route;
    if (!route || total->step.kind != TP_TIME_BLOCKED)
        return NULL;
    if (tp_step_sites_is_taken(&report->tracker->sites, total->step.site))
        return &route->blocked_with_stack_ns;
    return total->step.site ? NULL : &route->blocked_without_stack_ns;
}

/* Stacks are taken only now and then, so they stand for all such blocking of their route. */
static void share_out_blocking(tp_request_report *report)
{
    TP_EACH (total, report->totals) {
        int64_t *sum_ns = unreported_blocking(report, total);
        if (sum_ns)
            *sum_ns = tp_add_times(*sum_ns, total->step.duration_ns);
    }
    size_t kept = 0;
    TP_EACH (total, report->totals) {
        const tp_route *route = total->route;
        if (unreported_blocking(report, total) && route->blocked_with_stack_ns > 0) {
            double more =
                (double)route->blocked_without_stack_ns / (double)route->blocked_with_stack_ns;
            report->has_guessed_lines |= more >= SMALLEST_GUESS;
            if (!total->step.site)
                continue;
            total->count += (uint64_t)TP_MIN(more * (double)total->count, LARGEST_ESTIMATE);
            total->covered_ns = total->step.duration_ns = tp_add_times(
                total->step.duration_ns,
                (int64_t)TP_MIN(more * (double)total->step.duration_ns, LARGEST_ESTIMATE));
        }
        report->totals.items[kept++] = *total;
    }
    report->totals.count = kept;
}

static void finish(void *self, tp_query *query)
{
    (void)query;
    tp_request_report *report = self;
    tp_request_tracker_finish(report->tracker);
    keep_slowest_listed(report);
    tp_url_patterns_spread(&report->url_patterns);
    TP_EACH (route, report->routes)
        finish_route(report, *route);
    TP_SORT(report->routes, by_falling_total);
    /* A route's measured time is shared out among its samples. */
    TP_EACH (total, report->totals) {
        tp_time_kind kind = total->step.kind;
        if (total->route && is_sampled(kind))
            total->covered_ns = total->step.duration_ns = total->route->all_time_ns[kind] /
                                                          (int64_t)total->route->samples[kind] *
                                                          (int64_t)total->count;
        total->step.what = tp_url_patterns_apply(&report->url_patterns, &total->step);
    }
    share_out_blocking(report);
}

static void begin(void *self, tp_pass *pass)
{
    tp_request_report *report = self;
    if (!report->options.without_lines)
        tp_pass_lines(pass);
    report->tracker->lacks_requests = pass->query->lacks_requests;
    tp_pass_add(pass, tp_request_tracker_sink(report->tracker));
}

static void end(void *self, tp_pass *pass)
{
    tp_request_report *report = self;
    tp_request_tracker_end_file(report->tracker);
    if (!report->options.without_lines)
        tp_step_sites_name(&report->tracker->sites, pass);
}

static void free_report(void *self)
{
    tp_request_report *report = self;
    TP_EACH (route, report->routes) {
        TP_EACH (detail, (*route)->slowest)
            free_detail(detail);
        TP_VEC_FREE((*route)->slowest);
        TP_VEC_FREE((*route)->durations_ns);
        free(*route);
    }
    TP_VEC_FREE(report->routes);
    TP_VEC_FREE(report->listed);
    TP_VEC_FREE(report->totals);
    TP_VEC_FREE(report->call_texts);
    tp_map_free(&report->routes_by_name);
    tp_map_free(&report->total_numbers);
    tp_url_patterns_free(&report->url_patterns);
    tp_request_tracker_free(report->tracker);
    free(report);
}

const tp_request_report *tp_query_requests(tp_query *query, tp_request_report_options options)
{
    tp_request_report *report = tp_alloc(1, sizeof *report);
    report->query = query;
    query->follows_requests = true;
    report->options = options;
    report->tracker = tp_request_tracker_new(
        (tp_request_listener){.self = report, .request = on_request, .background = on_background});
    report->url_patterns.tracker = report->tracker;
    report->tracker->keeps_samples = options.needs_samples;
    tp_query_add_analysis(
        query,
        (tp_analysis){
            .self = report, .begin = begin, .end = end, .finish = finish, .free = free_report});
    return report;
}

const tp_request_detail *tp_request_report_slowest(const tp_request_report *report)
{
    const tp_request_detail *slowest = NULL;
    TP_EACH (route, report->routes) {
        const tp_request_detail *first = (*route)->slowest.count ? (*route)->slowest.items : NULL;
        if (first && (!slowest || first->request.duration_ns > slowest->request.duration_ns))
            slowest = first;
    }
    return slowest;
}
