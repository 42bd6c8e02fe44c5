#include "tool/write/request_json.h"

static void write_time_split(tp_json *json, const int64_t time_ns[TP_TIME_KINDS])
{
    tp_json_begin_object(json, "time");
    for (tp_time_kind kind = 0; kind < TP_TIME_KINDS; kind++)
        tp_json_int(json, tp_time_kind_key(kind), time_ns[kind]);
    tp_json_end_object(json);
}

static void write_text(tp_json *json, const char *key, const char *text)
{
    tp_json_string(json, key, *text ? text : NULL);
}

static void write_positive(tp_json *json, const char *key, uint64_t value)
{
    if (value > 0)
        tp_json_uint(json, key, value);
    else
        tp_json_string(json, key, NULL);
}

void tp_request_json(tp_json *json, const tp_request_report *report, const tp_request *request)
{
    tp_json_string(json, "id", tp_request_id_of(request).text);
    tp_json_uint(json, "number", request->number);
    write_text(json, "trace_id", tp_request_trace_id(request).text);
    tp_json_uint(json, "pid", request->pid);
    tp_json_string(json, "route", tp_request_text(report->tracker, request->route));
    write_positive(json, "status", request->status);
    tp_json_bool(json, "failed", request->failed);
    tp_json_bool(json, "unfinished", request->unfinished);
    tp_json_int(json, "start_ns", request->start_ns);
    tp_json_int(json, "duration_ns", request->duration_ns);
    write_time_split(json, request->time_ns);
}

static void write_code_line(tp_json *json, const tp_code_line *place)
{
    write_text(json, "function", place->function);
    write_text(json, "file", place->file);
    write_positive(json, "line", place->line);
    tp_json_bool(json, "mine", place->is_mine);
}

void tp_delay_json(tp_json *json, const tp_delay *delay)
{
    tp_json_string(json, "kind", tp_time_kind_name(delay->kind));
    tp_json_string(json, "what", delay->what);
    write_code_line(json, delay->place);
    if (!delay->holder.thread)
        return;
    tp_json_begin_object(json, "holder");
    tp_json_uint(json, "thread", delay->holder.thread);
    tp_json_string(json, "kind", tp_time_kind_name(delay->holder.kind));
    write_code_line(json, delay->holder_place);
    tp_json_end_object(json);
}

void tp_steps_json(tp_json *json, const tp_delays *steps)
{
    tp_json_begin_array(json, "rows");
    TP_EACH (step, *steps) {
        tp_json_begin_object(json, NULL);
        tp_delay_json(json, step);
        tp_json_int(json, "start_ns", step->first_ns);
        tp_json_int(json, "duration_ns", step->total_ns);
        tp_json_end_object(json);
    }
    tp_json_end_array(json);
}

void tp_route_json(tp_json *json, const tp_request_report *report, const tp_route *route)
{
    tp_json_string(json, "route", route->name);
    tp_json_uint(json, "count", route->count);
    tp_json_uint(json, "errors", route->errors);
    tp_json_int(json, "p50_ns", route->latency.p50_ns);
    tp_json_int(json, "p95_ns", route->latency.p95_ns);
    tp_json_int(json, "p99_ns", route->latency.p99_ns);
    tp_json_int(json, "max_ns", route->latency.max_ns);
    tp_json_int(json, "total_ns", route->total_ns);
    write_time_split(json, route->time_ns);
    tp_delays delays = tp_delays_of_route(report, route);
    tp_json_begin_array(json, "delays");
    for (size_t i = 0; i < delays.count && i < TP_DELAYS_PER_ROUTE; i++) {
        tp_json_begin_object(json, NULL);
        tp_delay_json(json, &delays.items[i]);
        tp_json_int(json, "total_ns", delays.items[i].total_ns);
        tp_json_uint(json, "most_in_request", delays.items[i].most_in_request);
        tp_json_end_object(json);
    }
    tp_json_end_array(json);
    TP_VEC_FREE(delays);
}
