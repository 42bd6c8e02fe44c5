/* The summary's sentences about requests, starvation and spans. */
#pragma once

#include "tool/query/requests/report.h"
#include "tool/query/spans.h"

/* Takes `text`. `delay_ns` is how long the finding kept the program's users waiting. */
typedef void tp_finding_taker(void *self, const char *view, double delay_ns, char *text);

void tp_find_slow_requests(const tp_request_report *report, tp_finding_taker *take, void *self);
void tp_find_starvation(const tp_request_report *report, tp_finding_taker *take, void *self);
void tp_find_long_spans(const tp_span_kinds *spans, tp_finding_taker *take, void *self);
