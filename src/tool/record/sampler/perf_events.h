/* The kernel's side of the OS sampler: CPU-clock events, and the rings that they write to. */
#pragma once

#include "tool/base/error.h"
#include "tool/record/sampler/perf_records.h"

typedef struct tp_perf_events tp_perf_events;

/* NULL if this user may not sample. */
tp_perf_events *tp_perf_events_new(uint32_t hz, bool from_exec, bool switches, tp_error *error);
void tp_perf_events_free(tp_perf_events *events);
bool tp_perf_events_see_kernel(const tp_perf_events *events);

/* Samples a thread and all that it starts. That it has already exited is no error. */
bool tp_perf_events_add(tp_perf_events *events, uint32_t thread, tp_error *error);
void tp_perf_events_disable(tp_perf_events *events);

/* Adds what the rings hold to `records`, and sorts those by time. Free each one's `storage`. */
void tp_perf_events_read(tp_perf_events *events, tp_perf_records *records);
