/* Counters in Prometheus's text format, version 0.0.4. */
#pragma once

#include "tool/model/series.h"

#define TP_PROMETHEUS_MIME "text/plain; version=0.0.4; charset=utf-8"

void tp_prometheus_write(tp_buffer *out, const tp_series_list *counters, uint64_t lost_events);
