/* The events that the library itself writes, laid out as the tools of .NET expect them. */
#pragma once

#include <tracepipe/events.h>

#define TP_METRICS_PROVIDER "System.Diagnostics.Metrics"

/* The thread of events that only describe the trace. The stock tools take an event of a thread
 * for a sample of it, unless its id is -1. */
#define TP_NO_THREAD UINT32_MAX

/* Ids that no provider's own events can have. TraceEvent reserves the two above them. */
enum {
    TP_COUNTER_MEAN_ID = TP_MAX_EVENT_ID + 1,
    TP_COUNTER_SUM_ID = 0xFFFD
};

typedef enum tp_builtin_event {
    TP_BUILTIN_PROCESS_INFO,
    TP_BUILTIN_SAMPLE,
    TP_BUILTIN_SAMPLER_INFO,
    TP_BUILTIN_THREAD_NAME,
    TP_BUILTIN_NATIVE_MODULE,
    TP_BUILTIN_LINE_TABLE,
    TP_BUILTIN_METHOD_AT_START,
    TP_BUILTIN_METHOD_LOAD,
    TP_BUILTIN_METHOD_UNLOAD,
    TP_BUILTIN_METHOD_RUNDOWN,
    TP_BUILTIN_MODULE_AT_START,
    TP_BUILTIN_MODULE_LOAD,
    TP_BUILTIN_MODULE_UNLOAD,
    TP_BUILTIN_MODULE_RUNDOWN,
    TP_BUILTIN_SUSPEND_BEGIN,
    TP_BUILTIN_SUSPEND_END,
    TP_BUILTIN_GC_BEGIN,
    TP_BUILTIN_GC_END,
    TP_BUILTIN_HEAP_STATS,
    TP_BUILTIN_RESTART_BEGIN,
    TP_BUILTIN_RESTART_END,
    TP_BUILTIN_TYPE_LOAD_BEGIN,
    TP_BUILTIN_TYPE_LOAD_END,
    TP_BUILTIN_METRIC_BEGIN,
    TP_BUILTIN_METRIC_GAUGE,
    TP_BUILTIN_METRIC_RATE,
    TP_BUILTIN_METRIC_HISTOGRAM,
    TP_BUILTIN_COUNT
} tp_builtin_event;

/* Enabled for nobody while the library is stopped. */
const tp_event_type *tp_builtin(tp_builtin_event event);

/* These need the lock. */
int tp_builtins_add(void);
void tp_builtins_remove(void);
/* Gives a provider its two forms of the EventCounters event. */
int tp_builtins_add_event_counters(tp_provider *provider, tp_event_type *mean, tp_event_type *sum);
