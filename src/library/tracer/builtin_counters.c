/* The events that carry counters, in both forms. */
#include "library/tracer/builtin_spec.h"
#include "library/tracer/provider.h"

#define METRIC_HEAD                                                               \
    FIELD(STR, "sessionId"), FIELD(STR, "meterName"), FIELD(STR, "meterVersion"), \
        FIELD(STR, "instrumentName")
#define METRIC_VALUE_HEAD METRIC_HEAD, FIELD(STR, "unit"), FIELD(STR, "tags")
#define COUNTER_HEAD                                                                            \
    FIELD(OBJECT, ""), FIELD(OBJECT, "Payload"), FIELD(STR, "Name"), FIELD(STR, "DisplayName"), \
        FIELD(STR, "DisplayUnits"), FIELD(STR, "Metadata"), FIELD(STR, "Series"),               \
        FIELD(STR, "CounterType"), FIELD(F32, "IntervalSec")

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

const tp_builtin_spec tp_metric_events[] = {{TP_BUILTIN_METRIC_BEGIN, METRICS, 7, 2, INFO, 0,
                                             TIME_SERIES, metric_begin, "BeginInstrumentReporting"},
                                            {TP_BUILTIN_METRIC_GAUGE, METRICS, 5, 2, INFO, 0,
                                             TIME_SERIES, metric_gauge, "GaugeValuePublished"},
                                            {TP_BUILTIN_METRIC_RATE, METRICS, 4, 2, INFO, 0,
                                             TIME_SERIES, metric_rate, "CounterRateValuePublished"},
                                            {TP_BUILTIN_METRIC_HISTOGRAM, METRICS, 6, 2, INFO, 0,
                                             TIME_SERIES, metric_histogram,
                                             "HistogramValuePublished"},
                                            {0}};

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
