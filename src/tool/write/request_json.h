/* Requests as JSON, for the views and the page. Each writes members of the open object. */
#pragma once

#include "tool/base/json.h"
#include "tool/query/requests/delays.h"

enum {
    TP_DELAYS_PER_ROUTE = 10
};

/* Its figures, and its largest "delays". */
void tp_route_json(tp_json *json, const tp_request_report *report, const tp_route *route);
/* "id" to "time". */
void tp_request_json(tp_json *json, const tp_request_report *report, const tp_request *request);
/* "kind", "what", the line of code, and for a lock "holder". */
void tp_delay_json(tp_json *json, const tp_delay *delay);
/* The array "rows". */
void tp_steps_json(tp_json *json, const tp_delays *steps);
