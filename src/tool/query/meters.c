/* Decodes the events of System.Diagnostics.Metrics. Their field names differ between runtimes, but
 * their positions do not, and later versions only append. Most numbers travel as text. */
#include "tool/query/counters_private.h"

#include "common/clr_events.h"
#include "tool/base/units.h"
#include "tool/model/payload.h"

#include <math.h>

enum {
    SESSION,
    METER,
    METER_VERSION,
    INSTRUMENT,
    FIRST_OWN_FIELD,
    MAX_FIELDS = 12
};
enum {
    BEGIN_UNIT = FIRST_OWN_FIELD + 1,
    BEGIN_INSTRUMENT_TAGS = BEGIN_UNIT + 2,
    BEGIN_METER_TAGS,
    BEGIN_ID = BEGIN_METER_TAGS + 2
};
enum {
    UNIT = FIRST_OWN_FIELD,
    TAGS,
    FIRST_VALUE
};

static const double TICKS_PER_SECOND = 1e7;

typedef struct fields {
    tp_value values[MAX_FIELDS];
    tp_buffer texts[MAX_FIELDS];
    size_t count;
    int64_t time_ns;
    double interval_s;
} fields;

static void keep_value(void *self, const char *name, const tp_value *value)
{
    (void)name;
    fields *event = self;
    if (event->count < MAX_FIELDS) {
        tp_value_text(value, &event->texts[event->count]);
        event->values[event->count++] = *value;
    }
}

/* "" for a field that this version lacks. */
static const char *text_at(fields *event, size_t index)
{
    return tp_buffer_cstring(&event->texts[index]);
}

static double number_at(fields *event, size_t index)
{
    return tp_counter_parse_number(text_at(event, index), event->texts[index].size);
}

static tp_instrument *instrument_of(tp_counters *counters, fields *event, size_t id_field)
{
    const uint32_t key[] = {tp_intern_text(&counters->strings, text_at(event, METER)),
                            tp_intern_text(&counters->strings, text_at(event, INSTRUMENT)),
                            (uint32_t)event->values[id_field].integer, counters->instance,
                            counters->pid};
    tp_map_at(&counters->meters, key[0]);
    uint32_t index = tp_intern(&counters->instrument_keys, key, sizeof key);
    TP_EXTEND(counters->instruments, (size_t)index + 1);
    return &counters->instruments.items[index];
}

static void on_begin(tp_counters *counters, fields *event)
{
    tp_intern_table *strings = &counters->strings;
    tp_instrument described = {
        .unit = tp_intern_string(strings, text_at(event, BEGIN_UNIT)),
        .meter_tags = tp_intern_string(strings, text_at(event, BEGIN_METER_TAGS)),
        .instrument_tags = tp_intern_string(strings, text_at(event, BEGIN_INSTRUMENT_TAGS)),
        .heard_ns = event->time_ns,
    };
    *instrument_of(counters, event, BEGIN_ID) = described;
}

/* libtracepipe does not announce its collections, but sends one value of an instrument in each. */
static double interval_of(const tp_counters *counters, const tp_instrument *instrument,
                          int64_t now_ns)
{
    if (counters->meter_interval_s > 0)
        return counters->meter_interval_s;
    double since_s = ((double)now_ns - (double)instrument->heard_ns) / TP_NS_PER_S;
    return instrument->heard_ns != 0 ? since_s : counters->options.interval_s;
}

/* Also sets the event's interval. */
static tp_series identity_of(tp_counters *counters, fields *event, tp_series_kind kind,
                             size_t id_field)
{
    tp_instrument *instrument = instrument_of(counters, event, id_field);
    event->interval_s = interval_of(counters, instrument, event->time_ns);
    instrument->heard_ns = event->time_ns;
    return (tp_series){
        .provider = text_at(event, METER),
        .name = text_at(event, INSTRUMENT),
        .display_name = text_at(event, INSTRUMENT),
        .unit = instrument->unit ? instrument->unit : text_at(event, UNIT),
        .tags = text_at(event, TAGS),
        .meter_tags = instrument->meter_tags,
        .instrument_tags = instrument->instrument_tags,
        .instrument = (uint32_t)event->values[id_field].integer,
        .is_meter = true,
        .kind = kind,
        .nominal_s = counters->options.interval_s,
    };
}

static tp_series *add(tp_counters *counters, const fields *event, const tp_series *identity,
                      double value)
{
    return tp_counters_add(counters, identity,
                           (tp_reading){event->time_ns, value, event->interval_s});
}

/* An empty text stands for "no value in this interval". Each culture has its own word for NaN. */
static tp_series *add_field(tp_counters *counters, fields *event, const tp_series *identity,
                            size_t index)
{
    return *text_at(event, index) ? add(counters, event, identity, number_at(event, index)) : NULL;
}

static void on_gauge(tp_counters *counters, fields *event)
{
    tp_series identity = identity_of(counters, event, TP_SERIES_GAUGE, FIRST_VALUE + 1);
    add_field(counters, event, &identity, FIRST_VALUE);
}

static void on_up_down(tp_counters *counters, fields *event)
{
    tp_series identity = identity_of(counters, event, TP_SERIES_GAUGE, FIRST_VALUE + 2);
    add_field(counters, event, &identity, FIRST_VALUE + 1);
}

/* .NET 9 and 10 declare these two levels as counters, which only grow. */
static bool is_misdeclared_level(fields *event)
{
    const char *name = text_at(event, INSTRUMENT);
    return strcmp(text_at(event, METER), "System.Runtime") == 0 &&
           (strcmp(name, "dotnet.thread_pool.queue.length") == 0 ||
            strcmp(name, "dotnet.thread_pool.thread.count") == 0);
}

static void on_rate(tp_counters *counters, fields *event)
{
    if (is_misdeclared_level(event)) {
        on_up_down(counters, event);
        return;
    }
    tp_series identity = identity_of(counters, event, TP_SERIES_RATE, FIRST_VALUE + 2);
    tp_series *counter = add_field(counters, event, &identity, FIRST_VALUE);
    double total = number_at(event, FIRST_VALUE + 1);
    if (counter && !isnan(total))
        counter->total = total;
}

/* Quantiles are "0.5=12;0.95=40". */
static void on_histogram(tp_counters *counters, fields *event)
{
    tp_series identity = identity_of(counters, event, TP_SERIES_HISTOGRAM, FIRST_VALUE + 3);
    tp_series *counter = add_field(counters, event, &identity, FIRST_VALUE + 1);
    if (counter)
        counter->sum += event->values[FIRST_VALUE + 2].real;
    identity.kind = TP_SERIES_QUANTILE;
    identity.histogram = counter;
    for (const char *rest = text_at(event, FIRST_VALUE); *rest; rest += *rest == ';') {
        size_t length = strcspn(rest, ";");
        size_t key = strcspn(rest, "=;");
        identity.quantile = tp_counter_parse_number(rest, key);
        if (key < length && !isnan(identity.quantile))
            add(counters, event, &identity,
                tp_counter_parse_number(rest + key + 1, length - key - 1));
        rest += length;
    }
}

static void on_collection_start(tp_counters *counters, fields *event)
{
    uint64_t start = event->values[1].integer;
    uint64_t end = event->values[2].integer;
    if (event->values[1].kind == TP_VALUE_TIME && end > start)
        counters->meter_interval_s = (double)(end - start) / TICKS_PER_SECOND;
}

static void on_series_limit(tp_counters *counters, fields *event)
{
    (void)event;
    tp_counters_complain(counters, false,
                         "The target leaves out some series. Raise --maxTimeSeries.");
}

static void on_histogram_limit(tp_counters *counters, fields *event)
{
    (void)event;
    tp_counters_complain(counters, false,
                         "The target leaves out some histograms. Raise --maxHistograms.");
}

static void on_error(tp_counters *counters, fields *event)
{
    const char *message = text_at(event, 1);
    char *text = tp_format("Reading a metric failed in the target: %.*s",
                           (int)strcspn(message, "\r\n"), message);
    tp_counters_complain(counters, false, text);
    free(text);
}

/* These two are sent to every listener, and name the session or client that they are about. */
static void on_refusal(tp_counters *counters, fields *event, const char *name)
{
    enum {
        HISTOGRAMS = 1,
        SERIES = 3,
        INTERVAL = 5
    }; /* those of the running session */
    const tp_counters_options *options = &counters->options;
    if (strcmp(name, "MultipleSessionsNotSupportedError") == 0 &&
        strcmp(text_at(event, SESSION), options->session_id) != 0) {
        tp_counters_complain(counters, true,
                             "another tool is reading this process's Meters, and does not share "
                             "them. Stop it first.");
    } else if (strcmp(name, "MultipleSessionsConfiguredIncorrectlyError") == 0 &&
               strcmp(text_at(event, SESSION), options->client_id) == 0) {
        char *text = tp_format(
            "another tool is reading this process's Meters. To share them, use its settings: "
            "--refresh-interval %g --maxHistograms %s --maxTimeSeries %s",
            number_at(event, INTERVAL), text_at(event, HISTOGRAMS), text_at(event, SERIES));
        tp_counters_complain(counters, true, text);
        free(text);
    }
}

static const struct {
    const char *name;
    void (*handle)(tp_counters *counters, fields *event);
} HANDLERS[] = {
    {"CounterRateValuePublished", on_rate},
    {"GaugeValuePublished", on_gauge},
    {"UpDownCounterRateValuePublished", on_up_down},
    {"HistogramValuePublished", on_histogram},
    {"BeginInstrumentReporting", on_begin},
    {"CollectionStart", on_collection_start},
    {"TimeSeriesLimitReached", on_series_limit},
    {"HistogramLimitReached", on_histogram_limit},
    {"Error", on_error},
    {"ObservableInstrumentCallbackError", on_error},
};

bool tp_is_metrics_event(const tp_schema *schema)
{
    return strcmp(schema->provider, TP_METRICS_PROVIDER) == 0;
}

void tp_counters_on_metrics_event(tp_counters *counters, const tp_event *event)
{
    fields decoded = {.time_ns = event->time_ns};
    tp_payload_visit(event, &(tp_payload_visitor){.self = &decoded, .value = keep_value});
    const char *session_id = counters->options.session_id;
    if (session_id)
        on_refusal(counters, &decoded, event->schema->name);
    bool is_ours = !session_id || strcmp(text_at(&decoded, SESSION), session_id) == 0;
    for (size_t i = 0; is_ours && i < TP_COUNT_OF(HANDLERS); i++)
        if (strcmp(HANDLERS[i].name, event->schema->name) == 0)
            HANDLERS[i].handle(counters, &decoded);
    for (size_t i = 0; i < MAX_FIELDS; i++)
        tp_buffer_free(&decoded.texts[i]);
}
