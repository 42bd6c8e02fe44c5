#include "tool/write/page_requests.h"

#include "tool/query/requests/coverage.h"
#include "tool/write/page_profile.h"
#include "tool/write/request_json.h"

enum {
    MOST_ROUTES = 100,
    REQUESTS_PER_ROUTE = 5,
    MOST_STEPS = 300, /* of a request; the longest are kept */
    MOST_POINTS = 4000,
};

typedef struct latency_point {
    int64_t start_ns;
    int64_t duration_ns;
    const char *route;
} latency_point;

typedef struct shown_request {
    const tp_request_detail *detail;
    tp_delays steps;
    size_t steps_left_out;
} shown_request;

struct tp_page_requests {
    const tp_request_report *report;
    TP_VEC(latency_point) points;
    uint64_t stride; /* the points are of one request in so many */
    size_t route_count;
    TP_VEC(shown_request) shown;
    tp_intern_table groups; /* "", then routes, then the ids of the requests shown */
    TP_VEC(const char *) group_routes;
};

/* Counting would favour one route where several take turns. */
static bool is_drawn(uint64_t start_ns, uint64_t stride)
{
    return tp_hash_mix(0, start_ns) % stride == 0;
}

static void add_point(void *context, const tp_ended_request *ended, const char *route)
{
    tp_page_requests *self = context;
    const tp_request *request = ended->request;
    if (self->points.count == MOST_POINTS || !is_drawn((uint64_t)request->start_ns, self->stride))
        return;
    TP_PUSH(self->points, (latency_point){request->start_ns, request->duration_ns, route});
    if (self->points.count < MOST_POINTS)
        return;
    self->stride *= 2;
    size_t kept = 0;
    TP_EACH (point, self->points)
        if (is_drawn((uint64_t)point->start_ns, self->stride))
            self->points.items[kept++] = *point;
    self->points.count = kept;
}

tp_page_requests *tp_page_requests_new(tp_query *query)
{
    tp_page_requests *self = tp_alloc(1, sizeof *self);
    self->stride = 1;
    self->report = tp_query_requests(
        query, (tp_request_report_options){
                   .details_per_route = REQUESTS_PER_ROUTE, .self = self, .each = add_point});
    query->grouping.detail = TP_LABEL_REQUEST;
    return self;
}

void tp_page_requests_free(tp_page_requests *requests)
{
    if (!requests)
        return;
    TP_EACH (shown, requests->shown)
        TP_VEC_FREE(shown->steps);
    TP_VEC_FREE(requests->shown);
    TP_VEC_FREE(requests->points);
    TP_VEC_FREE(requests->group_routes);
    tp_intern_free(&requests->groups);
    free(requests);
}

static int by_falling_length(const void *left, const void *right)
{
    return TP_COMPARE(((const tp_delay *)right)->total_ns, ((const tp_delay *)left)->total_ns);
}

static void add_group(tp_page_requests *self, const char *name, const char *route)
{
    if (tp_intern_text(&self->groups, name) == self->group_routes.count)
        TP_PUSH(self->group_routes, route);
}

static void show_request(tp_page_requests *self, const tp_route *route,
                         const tp_request_detail *detail)
{
    shown_request shown = {detail, tp_delays_in_order(self->report, detail), 0};
    if (shown.steps.count > MOST_STEPS) {
        TP_SORT(shown.steps, by_falling_length);
        shown.steps_left_out = shown.steps.count - MOST_STEPS;
        shown.steps.count = MOST_STEPS;
        tp_delays_sort_by_start(&shown.steps);
    }
    TP_PUSH(self->shown, shown);
    add_group(self, tp_request_id_of(&detail->request).text, route->name);
}

bool tp_page_requests_settle(tp_page_requests *requests, tp_notes *notes)
{
    const tp_request_report *report = requests->report;
    if (report->routes.count == 0)
        return false;
    requests->route_count = TP_MIN(report->routes.count, (size_t)MOST_ROUTES);
    add_group(requests, "", "");
    for (size_t i = 0; i < requests->route_count; i++)
        add_group(requests, report->routes.items[i]->name, report->routes.items[i]->name);
    for (size_t i = 0; i < requests->route_count; i++)
        TP_EACH (detail, report->routes.items[i]->slowest)
            show_request(requests, report->routes.items[i], detail);
    tp_coverage_note_requests(&report->tracker->coverage, notes);
    tp_coverage_note_waits(report, false, notes);
    tp_coverage_note_queueing(report->tracker, notes);
    if (report->routes.count > MOST_ROUTES)
        tp_notes_explain(notes, "routes_cut", "Of %zu routes, the %d with the most time are shown.",
                         report->routes.count, MOST_ROUTES);
    return true;
}

void tp_page_requests_each_line(const tp_page_requests *requests,
                                void (*mark)(void *self, const char *file, uint32_t line),
                                void *self)
{
    const tp_intern_table *lines = &requests->report->tracker->sites.places;
    TP_EACH (entry, lines->entries) {
        const tp_code_line *line = entry->bytes;
        if (line->is_mine && line->line)
            mark(self, line->file, line->line);
    }
}

static uint32_t find_group(const tp_page_requests *self, const char *name)
{
    uint32_t group;
    return name && tp_intern_find(&self->groups, name, strlen(name), &group) ? group : 0;
}

uint32_t tp_page_requests_group(const tp_page_requests *requests, const tp_label_table *labels,
                                tp_label_set set)
{
    const char *route = tp_labels_get(labels, set, TP_LABEL_ROUTE);
    uint32_t group = find_group(requests, tp_labels_get(labels, set, TP_LABEL_REQUEST));
    /* Requests of several routes may share a trace id. */
    bool is_shown = group && route && strcmp(route, requests->group_routes.items[group]) == 0;
    return is_shown ? group : find_group(requests, route);
}

static void write_shown(tp_json *json, const tp_page_requests *self, const shown_request *shown)
{
    tp_json_begin_object(json, NULL);
    tp_request_json(json, self->report, &shown->detail->request);
    tp_json_uint(json, "steps_left_out", shown->steps_left_out);
    tp_steps_json(json, &shown->steps);
    tp_json_end_object(json);
}

void tp_page_requests_write(tp_json *json, const tp_page_requests *requests)
{
    const tp_request_report *report = requests->report;
    tp_json_begin_object(json, "requests");
    tp_json_begin_array(json, "routes");
    for (size_t i = 0; i < requests->route_count; i++) {
        tp_json_begin_object(json, NULL);
        tp_route_json(json, report, report->routes.items[i]);
        tp_json_end_object(json);
    }
    tp_json_end_array(json);
    tp_json_begin_array(json, "slowest");
    TP_EACH (shown, requests->shown)
        write_shown(json, requests, shown);
    tp_json_end_array(json);
    TP_PAGE_COLUMN(json, "groups", tp_json_string, group, requests->groups.entries, group->bytes);
    TP_PAGE_COLUMN(json, "group_routes", tp_json_string, route, requests->group_routes, *route);
    tp_json_begin_object(json, "points");
    tp_json_uint(json, "one_in", requests->stride);
    TP_PAGE_COLUMN(json, "start_ns", tp_json_int, point, requests->points, point->start_ns);
    TP_PAGE_COLUMN(json, "duration_ns", tp_json_int, point, requests->points, point->duration_ns);
    TP_PAGE_COLUMN(json, "group", tp_json_uint, point, requests->points,
                   find_group(requests, point->route));
    tp_json_end_object(json);
    tp_json_end_object(json);
}
