#include "library/tracer/builtin.h"

#include "common/clr_events.h"
#include "common/cursor.h"
#include "common/own_events.h"
#include "library/tracer/builtin_spec.h"
#include "library/tracer/provider.h"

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

static const char *const provider_names[PROVIDER_COUNT] = {
    TP_EVENTPIPE_PROVIDER, TP_SAMPLE_PROVIDER,  TP_OWN_PROVIDER,
    TP_RUNTIME_PROVIDER,   TP_RUNDOWN_PROVIDER, TP_METRICS_PROVIDER};

static const tp_builtin_spec core_events[] = {
    {TP_BUILTIN_PROCESS_INFO, EVENTPIPE, TP_PROCESS_INFO_EVENT, 1, 0, 0, 0, process_info,
     "ProcessInfo"},
    {TP_BUILTIN_SAMPLE, SAMPLER, TP_SAMPLE_EVENT, 0, INFO, BARE | TP_EVENT_OF_SAMPLER, 0, sample,
     NULL},
    {TP_BUILTIN_SAMPLER_INFO, OWN, TP_OWN_SAMPLER_INFO, 0, INFO, 0, 0, sampler_info, "SamplerInfo"},
    {TP_BUILTIN_THREAD_NAME, OWN, TP_OWN_THREAD_NAME, 0, INFO, TP_EVENT_OF_SAMPLER, 0, thread_name,
     "ThreadName"},
    {TP_BUILTIN_NATIVE_MODULE, OWN, TP_OWN_NATIVE_MODULE, 0, INFO, 0, 0, native_module,
     "NativeModule"},
    {TP_BUILTIN_LINE_TABLE, OWN, TP_OWN_LINE_TABLE, 0, INFO, TP_EVENT_NAMES_CODE, 0, line_table,
     "LineTable"},
    {TP_BUILTIN_METHOD_AT_START, RUNDOWN, TP_RUNDOWN_METHOD_AT_START, 1, INFO, BARE, JIT, method,
     NULL},
    {TP_BUILTIN_METHOD_LOAD, RUNTIME, TP_RUNTIME_METHOD_LOAD, 1, INFO, NAMING, JIT, method, NULL},
    {TP_BUILTIN_METHOD_UNLOAD, RUNTIME, TP_RUNTIME_METHOD_UNLOAD, 1, INFO, NAMING, JIT, method,
     NULL},
    {TP_BUILTIN_METHOD_RUNDOWN, RUNDOWN, TP_RUNDOWN_METHOD, 1, INFO, BARE, JIT, method, NULL},
    {TP_BUILTIN_MODULE_AT_START, RUNDOWN, TP_RUNDOWN_MODULE_AT_START, 1, INFO, BARE, LOADER, module,
     NULL},
    {TP_BUILTIN_MODULE_LOAD, RUNTIME, TP_RUNTIME_MODULE_LOAD, 1, INFO, NAMING, LOADER, module,
     NULL},
    {TP_BUILTIN_MODULE_UNLOAD, RUNTIME, TP_RUNTIME_MODULE_UNLOAD, 1, INFO, NAMING, LOADER, module,
     NULL},
    {TP_BUILTIN_MODULE_RUNDOWN, RUNDOWN, TP_RUNDOWN_MODULE, 1, INFO, BARE, LOADER, module, NULL},
    {0}};

static tp_provider providers[PROVIDER_COUNT];
static tp_event_type events[TP_BUILTIN_COUNT];

const tp_event_type *tp_builtin(tp_builtin_event event)
{
    return &events[event];
}

static int add_events(const tp_builtin_spec *list)
{
    int error = 0;
    for (const tp_builtin_spec *spec = list; spec && spec->fields && !error; spec++) {
        const tp_event_options options = {.name = spec->name ? spec->name : "bare",
                                          .fields = spec->fields,
                                          .keywords = spec->keywords,
                                          .id = spec->id,
                                          .level = spec->level,
                                          .version = spec->version,
                                          .flags = spec->flags | TP_EVENT_NO_STACK};
        error = tp_provider_add_event(&events[spec->event], &providers[spec->provider], &options);
    }
    return error;
}

int tp_builtins_add(void)
{
    const tp_builtin_spec *const lists[] = {core_events, tp_runtime_events, tp_metric_events};
    int error = 0;
    for (size_t at = 0; at < PROVIDER_COUNT && !error; at++)
        error = tp_provider_add(&providers[at], provider_names[at]);
    for (size_t at = 0; at < TP_COUNT_OF(lists) && !error; at++)
        error = add_events(lists[at]);
    return error;
}

void tp_builtins_remove(void)
{
    for (size_t at = 0; at < PROVIDER_COUNT; at++)
        tp_provider_remove(&providers[at]);
}
