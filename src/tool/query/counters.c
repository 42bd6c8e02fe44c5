#include "tool/query/counters_private.h"

#include "tool/base/text.h"
#include "tool/base/units.h"
#include "tool/model/payload.h"

#include <math.h>

enum {
    MAX_PROBLEMS = 16,
    /* A series that misses this many intervals has ended. */
    STALE_INTERVALS = 3,
    NUMBER_BYTES = 64,
};

tp_counters *tp_counters_new(const tp_counters_options *options)
{
    tp_counters *counters = tp_alloc(1, sizeof *counters);
    counters->options = *options;
    return counters;
}

void tp_counters_free(tp_counters *counters)
{
    if (!counters)
        return;
    TP_EACH (counter, counters->all) {
        TP_VEC_FREE((*counter)->readings);
        free(*counter);
    }
    TP_VEC_FREE(counters->all);
    TP_VEC_FREE(counters->problems);
    TP_VEC_FREE(counters->instruments);
    tp_intern_free(&counters->strings);
    tp_intern_free(&counters->keys);
    tp_intern_free(&counters->instrument_keys);
    tp_map_free(&counters->meters);
    tp_buffer_free(&counters->scratch);
    free(counters);
}

double tp_counter_parse_number(const char *text, size_t length)
{
    static const struct {
        const char *spelled;
        const char *meant;
    } SPELLINGS[] = {{",", "."}, {"\u066B", "."}, {"\u2212", "-"}, {"\u221E", "inf"}};
    char plain[NUMBER_BYTES] = "";
    char *out = plain;
    for (const char *end = text + length; text < end;) {
        if (out + sizeof "inf" > plain + sizeof plain)
            return NAN;
        size_t i = 0;
        while (i < TP_COUNT_OF(SPELLINGS) && !tp_text_starts_with(text, SPELLINGS[i].spelled))
            i++;
        if (i == TP_COUNT_OF(SPELLINGS)) {
            *out++ = *text++;
        } else {
            out = stpcpy(out, SPELLINGS[i].meant);
            text += strlen(SPELLINGS[i].spelled);
        }
    }
    char *end = NULL;
    double number = strtod(plain, &end);
    return end == out && end != plain ? number : NAN;
}

void tp_counters_complain(tp_counters *counters, bool is_fatal, const char *text)
{
    if (counters->problems.count >= MAX_PROBLEMS && !is_fatal)
        return;
    text = tp_intern_string(&counters->strings, text);
    TP_EACH (problem, counters->problems)
        if (problem->text == text || problem->is_fatal)
            return;
    TP_PUSH(counters->problems, (tp_counter_problem){text, is_fatal});
}

const tp_counter_problem *tp_counters_problem(const tp_counters *counters, size_t index)
{
    return index < counters->problems.count ? &counters->problems.items[index] : NULL;
}

uint64_t tp_counters_lost_events(const tp_counters *counters)
{
    return counters->lost_events;
}

/* Where a Meter and an EventSource share a name, a user who names it means the Meter. */
static bool is_selected(tp_counters *counters, const tp_series *counter)
{
    if (!counters->options.selection)
        return true;
    tp_counter_verdict verdict = tp_counter_selection_test(
        counters->options.selection, counter->provider, counter->name, counter->is_meter);
    if (verdict != TP_SELECTED_UNLESS_METER)
        return verdict == TP_SELECTED;
    return !tp_map_find(&counters->meters, tp_intern_text(&counters->strings, counter->provider));
}

static tp_series *find_counter(tp_counters *counters, const tp_series *identity)
{
    tp_series copy = *identity;
    const char **texts[] = {&copy.provider,        &copy.name,         &copy.tags, &copy.meter_tags,
                            &copy.instrument_tags, &copy.display_name, &copy.unit};
    tp_buffer *key = &counters->scratch;
    tp_buffer_clear(key);
    copy.pid = counters->pid;
    tp_buffer_printf(key, "%u %u %d %d %u %g", counters->instance, copy.pid, copy.is_meter,
                     copy.kind, copy.instrument, copy.quantile);
    for (size_t i = 0; i < TP_COUNT_OF(texts); i++) {
        *texts[i] = *texts[i] ? *texts[i] : "";
        tp_buffer_put(key, *texts[i], strlen(*texts[i]) + 1);
    }
    uint32_t index;
    if (tp_intern_find(&counters->keys, key->bytes, key->size, &index))
        return counters->all.items[index];
    if (counters->all.count == TP_MAX_COUNTERS) {
        tp_counters_complain(counters, false, "Series beyond the first 100,000 are left out.");
        return NULL;
    }
    tp_intern(&counters->keys, key->bytes, key->size);
    for (size_t i = 0; i < TP_COUNT_OF(texts); i++)
        *texts[i] = tp_intern_string(&counters->strings, *texts[i]);
    tp_series *counter = tp_alloc(1, sizeof *counter);
    *counter = copy;
    TP_PUSH(counters->all, counter);
    return counter;
}

tp_series *tp_counters_add(tp_counters *counters, const tp_series *identity, tp_reading reading)
{
    const tp_counters_options *options = &counters->options;
    if (!tp_filter_keeps_time(&options->filter, reading.time_ns) ||
        !is_selected(counters, identity) ||
        !tp_filter_keeps_names(&options->filter, identity->name, identity->provider))
        return NULL;
    tp_series *counter = find_counter(counters, identity);
    if (!counter)
        return NULL;
    if (options->history > 0 && counter->readings.count >= options->history)
        TP_DROP_FRONT(counter->readings, 1);
    TP_PUSH(counter->readings, reading);
    counter->nominal_s = identity->nominal_s;
    if (tp_series_accumulates(counter))
        counter->total += reading.value;
    counters->latest_ns = TP_MAX(counters->latest_ns, reading.time_ns);
    uint64_t unix_ns = (uint64_t)counters->start_unix_ns + (uint64_t)reading.time_ns;
    if (options->on_reading)
        options->on_reading(options->self, counter, (int64_t)unix_ns);
    return counter;
}

static void on_event_counter(tp_counters *counters, const tp_event *event)
{
    enum {
        NAME,
        DISPLAY_NAME,
        UNIT,
        TAGS,
        TYPE,
        SERIES,
        TEXTS
    };
    static const char *const FIELDS[TEXTS] = {"Name",     "DisplayName", "DisplayUnits",
                                              "Metadata", "CounterType", "Series"};
    tp_buffer buffers[TEXTS] = {0};
    const char *texts[TEXTS];
    for (size_t i = 0; i < TEXTS; i++)
        texts[i] = tp_payload_text(event, FIELDS[i], &buffers[i]);
    bool is_rate = strcmp(texts[TYPE], "Sum") == 0;
    const char *series_ms = strchr(texts[SERIES], '=');
    tp_series identity = {
        .provider = event->schema->provider,
        .name = texts[NAME],
        .display_name = *texts[DISPLAY_NAME] ? texts[DISPLAY_NAME] : texts[NAME],
        .unit = texts[UNIT],
        .tags = texts[TAGS],
        .kind = is_rate ? TP_SERIES_RATE : TP_SERIES_GAUGE,
        .nominal_s = series_ms ? strtod(series_ms + 1, NULL) * TP_NS_PER_MS / TP_NS_PER_S : 0,
    };
    tp_reading reading = {event->time_ns, tp_payload_real(event, is_rate ? "Increment" : "Mean"),
                          tp_payload_real(event, "IntervalSec")};
    if (*identity.name)
        tp_counters_add(counters, &identity, reading);
    for (size_t i = 0; i < TEXTS; i++)
        tp_buffer_free(&buffers[i]);
}

static bool wants(void *self, const tp_schema *schema)
{
    (void)self;
    return tp_is_metrics_event(schema) || strcmp(schema->name, "EventCounters") == 0;
}

static void on_event(void *self, const tp_event *event)
{
    tp_counters *counters = self;
    if (!tp_filter_keeps_process(&counters->options.filter, event->pid))
        return;
    counters->pid = counters->options.by_process ? event->pid : 0;
    (tp_is_metrics_event(event->schema) ? tp_counters_on_metrics_event : on_event_counter)(self,
                                                                                           event);
}

static void on_header(void *self, const tp_trace_header *header)
{
    tp_counters *counters = self;
    counters->start_unix_ns = header->start_unix_ns;
    counters->instance = counters->options.by_process ? header->instance : 0;
}

static void on_loss(void *self, uint64_t capture_thread, uint64_t count, int64_t time_ns)
{
    (void)capture_thread, (void)time_ns;
    ((tp_counters *)self)->lost_events += count;
}

tp_sink tp_counters_sink(tp_counters *counters)
{
    return (tp_sink){
        .self = counters, .header = on_header, .wants = wants, .event = on_event, .loss = on_loss};
}

static int compare_counters(const void *left, const void *right)
{
    const tp_series *a = *(const tp_series *const *)left;
    const tp_series *b = *(const tp_series *const *)right;
    const int orders[] = {
        TP_COMPARE(a->pid, b->pid),
        strcmp(a->provider, b->provider),
        TP_COMPARE(b->is_meter, a->is_meter),
        strcmp(a->name, b->name),
        TP_COMPARE(a->instrument, b->instrument),
        strverscmp(a->tags, b->tags),
        TP_COMPARE(a->kind, b->kind),
    };
    for (size_t i = 0; i < TP_COUNT_OF(orders); i++)
        if (orders[i] != 0)
            return orders[i];
    return TP_COMPARE(a->quantile, b->quantile);
}

/* A quantile has a value only for an interval with measurements. */
static bool is_current(const tp_counters *counters, const tp_series *counter)
{
    const tp_reading *latest = tp_series_latest(counter);
    if (counter->histogram && tp_series_latest(counter->histogram)->time_ns > latest->time_ns)
        return false;
    double age_s = ((double)counters->latest_ns - (double)latest->time_ns) / TP_NS_PER_S;
    double interval_s = fmax(latest->interval_s, counter->nominal_s);
    return age_s <= interval_s * STALE_INTERVALS;
}

bool tp_counters_have(const tp_counters *counters, const tp_counter_choice *choice)
{
    TP_EACH (counter, counters->all)
        if (tp_counter_choice_covers(choice, (*counter)->provider, (*counter)->name))
            return true;
    return false;
}

tp_series_list tp_counters_list(tp_counters *counters, bool current_only)
{
    tp_series_list list = {0};
    TP_EACH (counter, counters->all)
        if (is_selected(counters, *counter) && (!current_only || is_current(counters, *counter)))
            TP_PUSH(list, *counter);
    TP_SORT(list, compare_counters);
    return list;
}
