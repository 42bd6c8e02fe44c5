#include "tracer/builtin.h"

#include "tracer/provider.h"
#include "wire/clr_events.h"
#include "wire/own_events.h"

#define FIELD(type, name)     \
    {                         \
        name, TP_FIELD_##type \
    }
#define END                \
    {                      \
        NULL, TP_FIELD_END \
    }
#define FIELDS(...)      \
    {                    \
        __VA_ARGS__, END \
    }
/* The fields of a bare event need no names. */
#define U16 FIELD(U16, "")
#define U32 FIELD(U32, "")
#define U64 FIELD(U64, "")
#define STR FIELD(STR, "")
#define METRIC_HEAD                                                               \
    FIELD(STR, "sessionId"), FIELD(STR, "meterName"), FIELD(STR, "meterVersion"), \
        FIELD(STR, "instrumentName")
#define METRIC_VALUE_HEAD METRIC_HEAD, FIELD(STR, "unit"), FIELD(STR, "tags")
#define COUNTER_HEAD                                                                            \
    FIELD(OBJECT, ""), FIELD(OBJECT, "Payload"), FIELD(STR, "Name"), FIELD(STR, "DisplayName"), \
        FIELD(STR, "DisplayUnits"), FIELD(STR, "Metadata"), FIELD(STR, "Series"),               \
        FIELD(STR, "CounterType"), FIELD(F32, "IntervalSec")

typedef const tp_field_spec field_list[];

static field_list process_info =
    FIELDS(FIELD(STR, "CommandLine"), FIELD(STR, "OSInformation"), FIELD(STR, "ArchInformation"));
static field_list sample = FIELDS(U32, U64);
static field_list sampler_info = FIELDS(FIELD(U32, "Clock"), FIELD(U64, "PeriodNs"),
                                        FIELD(U32, "MaxFrames"), FIELD(STR, "Sampler"));
static field_list thread_name = FIELDS(FIELD(U64, "Thread"), FIELD(STR, "Name"));
static field_list native_module =
    FIELDS(FIELD(U64, "ModuleId"), FIELD(U64, "Start"), FIELD(U64, "Size"), FIELD(U64, "LoadBias"),
           FIELD(U32, "Kind"), FIELD(STR, "Path"), FIELD(STR, "BuildId"));
static field_list line_table =
    FIELDS(FIELD(U64, "Start"), FIELD(STR, "File"), FIELD(U32 | TP_FIELD_ARRAY, "Offsets"),
           FIELD(U32 | TP_FIELD_ARRAY, "Lines"));
static field_list method = FIELDS(U64, U64, U64, U32, U32, U32, STR, STR, STR, U16);
static field_list module = FIELDS(U64, U64, U32, U32, STR, STR, U16);
static field_list instance_only = FIELDS(U16);
static field_list two_words = FIELDS(U32, U32, U16);
static field_list gc_begin = FIELDS(U32, U32, U32, U32, U16);
static field_list heap_stats =
    FIELDS(U64, U64, U64, U64, U64, U64, U64, U64, U64, U64, U32, U32, U32, U16);
static field_list type_load_begin = FIELDS(U32, U16);
static field_list type_load_end = FIELDS(U32, U16, U16, U64, STR);
static field_list metric_begin =
    FIELDS(METRIC_HEAD, FIELD(STR, "instrumentType"), FIELD(STR, "unit"), FIELD(STR, "description"),
           FIELD(STR, "instrumentTags"), FIELD(STR, "meterTags"), FIELD(STR, "meterScopeHash"),
           FIELD(I32, "instrumentId"));
static field_list metric_gauge =
    FIELDS(METRIC_VALUE_HEAD, FIELD(STR, "lastValue"), FIELD(I32, "instrumentId"));
static field_list metric_rate =
    FIELDS(METRIC_VALUE_HEAD, FIELD(STR, "rate"), FIELD(STR, "value"), FIELD(I32, "instrumentId"));
static field_list metric_histogram =
    FIELDS(METRIC_VALUE_HEAD, FIELD(STR, "quantiles"), FIELD(I32, "count"), FIELD(F64, "sum"),
           FIELD(I32, "instrumentId"));
static field_list counter_mean =
    FIELDS(COUNTER_HEAD, FIELD(F64, "Mean"), FIELD(F64, "StandardDeviation"), FIELD(I32, "Count"),
           FIELD(F64, "Min"), FIELD(F64, "Max"), END, END);
static field_list counter_sum =
    FIELDS(COUNTER_HEAD, FIELD(F64, "Increment"), FIELD(STR, "DisplayRateTimeScale"), END, END);

enum {
    EVENTPIPE,
    SAMPLER,
    OWN,
    RUNTIME,
    RUNDOWN,
    METRICS,
    PROVIDER_COUNT
};

static const char *const provider_names[PROVIDER_COUNT] = {
    TP_EVENTPIPE_PROVIDER, TP_SAMPLE_PROVIDER,  TP_OWN_PROVIDER,
    TP_RUNTIME_PROVIDER,   TP_RUNDOWN_PROVIDER, TP_METRICS_PROVIDER};

enum {
    BARE = TP_EVENT_BARE,
    NAMING = TP_EVENT_BARE | TP_EVENT_NAMES_CODE,
    INFO = TP_LEVEL_INFO,
    /* Keywords of .NET's providers. */
    GC = 0x1,
    LOADER = 0x8,
    JIT = 0x10,
    TIME_SERIES = 0x2
};
#define TYPE_DIAGNOSTIC UINT64_C(0x8000000000)

static const struct builtin {
    uint8_t provider;
    uint8_t id;
    uint8_t version;
    uint8_t level;
    uint32_t flags;
    uint64_t keywords;
    const tp_field_spec *fields;
    const char *name; /* unless it is bare */
} builtins[TP_BUILTIN_COUNT] = {
    [TP_BUILTIN_PROCESS_INFO] = {EVENTPIPE, TP_PROCESS_INFO_EVENT, 1, 0, 0, 0, process_info,
                                 "ProcessInfo"},
    [TP_BUILTIN_SAMPLE] = {SAMPLER, TP_SAMPLE_EVENT, 0, INFO, BARE | TP_EVENT_OF_SAMPLER, 0, sample,
                           NULL},
    [TP_BUILTIN_SAMPLER_INFO] = {OWN, TP_OWN_SAMPLER_INFO, 0, INFO, 0, 0, sampler_info,
                                 "SamplerInfo"},
    [TP_BUILTIN_THREAD_NAME] = {OWN, TP_OWN_THREAD_NAME, 0, INFO, TP_EVENT_OF_SAMPLER, 0,
                                thread_name, "ThreadName"},
    [TP_BUILTIN_NATIVE_MODULE] = {OWN, TP_OWN_NATIVE_MODULE, 0, INFO, 0, 0, native_module,
                                  "NativeModule"},
    [TP_BUILTIN_LINE_TABLE] = {OWN, TP_OWN_LINE_TABLE, 0, INFO, TP_EVENT_NAMES_CODE, 0, line_table,
                               "LineTable"},
    [TP_BUILTIN_METHOD_AT_START] = {RUNDOWN, TP_RUNDOWN_METHOD_AT_START, 1, INFO, BARE, JIT, method,
                                    NULL},
    [TP_BUILTIN_METHOD_LOAD] = {RUNTIME, TP_RUNTIME_METHOD_LOAD, 1, INFO, NAMING, JIT, method,
                                NULL},
    [TP_BUILTIN_METHOD_UNLOAD] = {RUNTIME, TP_RUNTIME_METHOD_UNLOAD, 1, INFO, NAMING, JIT, method,
                                  NULL},
    [TP_BUILTIN_METHOD_RUNDOWN] = {RUNDOWN, TP_RUNDOWN_METHOD, 1, INFO, BARE, JIT, method, NULL},
    [TP_BUILTIN_MODULE_AT_START] = {RUNDOWN, TP_RUNDOWN_MODULE_AT_START, 1, INFO, BARE, LOADER,
                                    module, NULL},
    [TP_BUILTIN_MODULE_LOAD] = {RUNTIME, TP_RUNTIME_MODULE_LOAD, 1, INFO, NAMING, LOADER, module,
                                NULL},
    [TP_BUILTIN_MODULE_UNLOAD] = {RUNTIME, TP_RUNTIME_MODULE_UNLOAD, 1, INFO, NAMING, LOADER,
                                  module, NULL},
    [TP_BUILTIN_MODULE_RUNDOWN] = {RUNDOWN, TP_RUNDOWN_MODULE, 1, INFO, BARE, LOADER, module, NULL},
    [TP_BUILTIN_SUSPEND_BEGIN] = {RUNTIME, 9, 1, INFO, BARE, GC, two_words, NULL},
    [TP_BUILTIN_SUSPEND_END] = {RUNTIME, 8, 1, INFO, BARE, GC, instance_only, NULL},
    [TP_BUILTIN_GC_BEGIN] = {RUNTIME, 1, 1, INFO, BARE, GC, gc_begin, NULL},
    [TP_BUILTIN_GC_END] = {RUNTIME, 2, 1, INFO, BARE, GC, two_words, NULL},
    [TP_BUILTIN_HEAP_STATS] = {RUNTIME, 4, 1, INFO, BARE, GC, heap_stats, NULL},
    [TP_BUILTIN_RESTART_BEGIN] = {RUNTIME, 7, 1, INFO, BARE, GC, instance_only, NULL},
    [TP_BUILTIN_RESTART_END] = {RUNTIME, 3, 1, INFO, BARE, GC, instance_only, NULL},
    [TP_BUILTIN_TYPE_LOAD_BEGIN] = {RUNTIME, 73, 0, INFO, BARE, TYPE_DIAGNOSTIC, type_load_begin,
                                    NULL},
    [TP_BUILTIN_TYPE_LOAD_END] = {RUNTIME, 74, 0, INFO, BARE, TYPE_DIAGNOSTIC, type_load_end, NULL},
    [TP_BUILTIN_METRIC_BEGIN] = {METRICS, 7, 2, INFO, 0, TIME_SERIES, metric_begin,
                                 "BeginInstrumentReporting"},
    [TP_BUILTIN_METRIC_GAUGE] = {METRICS, 5, 2, INFO, 0, TIME_SERIES, metric_gauge,
                                 "GaugeValuePublished"},
    [TP_BUILTIN_METRIC_RATE] = {METRICS, 4, 2, INFO, 0, TIME_SERIES, metric_rate,
                                "CounterRateValuePublished"},
    [TP_BUILTIN_METRIC_HISTOGRAM] = {METRICS, 6, 2, INFO, 0, TIME_SERIES, metric_histogram,
                                     "HistogramValuePublished"},
};

static tp_provider providers[PROVIDER_COUNT];
static tp_event_type events[TP_BUILTIN_COUNT];

const tp_event_type *tp_builtin(tp_builtin_event event)
{
    return &events[event];
}

int tp_builtins_add(void)
{
    int error = 0;
    for (size_t at = 0; at < PROVIDER_COUNT && !error; at++)
        error = tp_provider_add(&providers[at], provider_names[at]);
    for (size_t at = 0; at < TP_BUILTIN_COUNT && !error; at++) {
        const struct builtin *event = &builtins[at];
        const tp_event_options options = {.name = event->name ? event->name : "bare",
                                          .fields = event->fields,
                                          .keywords = event->keywords,
                                          .id = event->id,
                                          .level = event->level,
                                          .version = event->version,
                                          .flags = event->flags | TP_EVENT_NO_STACK};
        error = tp_provider_add_event(&events[at], &providers[event->provider], &options);
    }
    return error;
}

void tp_builtins_remove(void)
{
    for (size_t at = 0; at < PROVIDER_COUNT; at++)
        tp_provider_remove(&providers[at]);
}

int tp_builtins_add_event_counters(tp_provider *provider, tp_event_type *mean, tp_event_type *sum)
{
    tp_event_options options = {.name = "EventCounters",
                                .fields = counter_mean,
                                .id = TP_COUNTER_MEAN_ID,
                                .flags = TP_EVENT_NO_STACK};
    int error = mean->state ? 0 : tp_provider_add_event(mean, provider, &options);
    options.fields = counter_sum;
    options.id = TP_COUNTER_SUM_ID;
    return error || sum->state ? error : tp_provider_add_event(sum, provider, &options);
}
