#include "library/tracer/publish.h"

#include <math.h>

#include "library/os/os.h"
#include "library/tracer/builtin.h"
#include "library/tracer/number.h"
#include "library/tracer/slots.h"
#include "library/tracer/write.h"

enum {
    MAX_ARGS = 12
};

/* What one interval saw. */
typedef struct reading {
    const tp_counter *counter;
    const tp_subscription *subscription;
    double seconds;
    double value;
    double increase;
    tp_histogram_summary histogram;
} reading;

typedef struct arg_list {
    tp_arg items[MAX_ARGS];
    size_t count;
} arg_list;

static void add(arg_list *args, tp_arg arg)
{
    args->items[args->count++] = arg;
}

static void add_text(arg_list *args, const char *text)
{
    add(args, tp_arg_str(text));
}

static void add_real(arg_list *args, double value)
{
    add(args, tp_arg_f64(value));
}

static tp_arg count_of(const reading *seen)
{
    return tp_arg_u64(TP_MIN(seen->histogram.count, (uint64_t)INT32_MAX));
}

static void send(const reading *seen, const tp_event_type *event, const arg_list *args)
{
    tp_write_to(tp_slot_bit(seen->subscription->slot), event, args->items);
}

static void add_statistics(arg_list *args, const reading *seen)
{
    const tp_histogram_summary *histogram = &seen->histogram;
    bool is_gauge = seen->counter->options.kind == TP_COUNTER_GAUGE;
    double mean = histogram->count ? seen->increase / (double)histogram->count : 0;
    add_real(args, is_gauge ? seen->value : mean);
    add_real(args, histogram->deviation);
    add(args, is_gauge ? tp_arg_u64(1) : count_of(seen));
    add_real(args, is_gauge ? seen->value : histogram->lowest);
    add_real(args, is_gauge ? seen->value : histogram->highest);
}

static void publish_event_counter(const reading *seen)
{
    const tp_counter_options *options = &seen->counter->options;
    const tp_provider_state *provider = seen->counter->provider;
    bool is_sum = options->kind == TP_COUNTER_RATE;
    tp_buffer series = {0};
    tp_buffer_text(&series, "Interval=");
    tp_number_put_integer(&series, seen->subscription->interval_ns / TP_NS_PER_MS, 10);
    /* EventCounters spell a tag as "key:value". */
    tp_buffer metadata = {0};
    for (const char *tag = options->tags; *tag; tag++)
        tp_buffer_u8(&metadata, *tag == '=' ? ':' : (uint8_t)*tag);

    arg_list args = {0};
    add_text(&args, options->name);
    add_text(&args, *options->description ? options->description : options->name);
    add_text(&args, options->unit);
    add_text(&args, tp_buffer_cstring(&metadata));
    add_text(&args, tp_buffer_cstring(&series));
    add_text(&args, is_sum ? "Sum" : "Mean");
    add_real(&args, seen->seconds);
    if (is_sum) {
        add_real(&args, seen->increase);
        add_text(&args, "");
    } else {
        add_statistics(&args, seen);
    }
    send(seen, is_sum ? &provider->counter_sum : &provider->counter_mean, &args);
    tp_buffer_free(&series);
    tp_buffer_free(&metadata);
}

static arg_list metric_head(const reading *seen)
{
    arg_list args = {0};
    add_text(&args, seen->subscription->session_id);
    add_text(&args, seen->counter->provider->name);
    add_text(&args, "");
    add_text(&args, seen->counter->options.name);
    return args;
}

static void begin_metric(const reading *seen)
{
    static const char *const types[] = {"Gauge`1", "Counter`1", "Histogram`1"};
    const tp_counter_options *options = &seen->counter->options;
    arg_list args = metric_head(seen);
    add_text(&args, types[options->kind]);
    add_text(&args, options->unit);
    add_text(&args, options->description);
    add_text(&args, ""); /* the instrument's tags, the meter's, and its scope */
    add_text(&args, "");
    add_text(&args, "");
    add(&args, tp_arg_u64(seen->counter->id));
    send(seen, tp_builtin(TP_BUILTIN_METRIC_BEGIN), &args);
}

static void put_quantiles(tp_buffer *out, const tp_histogram_summary *histogram)
{
    for (size_t at = 0; histogram->count > 0 && at < TP_HISTOGRAM_QUANTILES; at++) {
        tp_buffer_text(out, at > 0 ? ";" : "");
        tp_number_put_real(out, tp_histogram_quantiles[at]);
        tp_buffer_u8(out, '=');
        tp_number_put_real(out, histogram->quantiles[at]);
    }
}

static void publish_metric(const reading *seen)
{
    static const tp_builtin_event events[] = {TP_BUILTIN_METRIC_GAUGE, TP_BUILTIN_METRIC_RATE,
                                              TP_BUILTIN_METRIC_HISTOGRAM};
    const tp_counter_options *options = &seen->counter->options;
    tp_buffer change = {0};
    tp_buffer value = {0};
    arg_list args = metric_head(seen);
    add_text(&args, options->unit);
    add_text(&args, options->tags);
    if (options->kind == TP_COUNTER_HISTOGRAM) {
        put_quantiles(&value, &seen->histogram);
        add_text(&args, tp_buffer_cstring(&value));
        add(&args, count_of(seen));
        add_real(&args, seen->increase);
    } else {
        tp_number_put_real(&change, seen->increase);
        tp_number_put_real(&value, seen->value);
        if (options->kind == TP_COUNTER_RATE)
            add_text(&args, tp_buffer_cstring(&change));
        add_text(&args, tp_buffer_cstring(&value));
    }
    add(&args, tp_arg_u64(seen->counter->id));
    send(seen, tp_builtin(events[options->kind]), &args);
    tp_buffer_free(&change);
    tp_buffer_free(&value);
}

void tp_publish(const tp_counter *counter, tp_subscription *subscription)
{
    uint64_t now_ns = tp_os_now_ns();
    reading seen = {.counter = counter, .subscription = subscription, .value = counter->value};
    seen.seconds = (double)(now_ns - subscription->published_ns) / (double)TP_NS_PER_SECOND;
    seen.increase = seen.value - subscription->published_value;
    if (!isfinite(seen.increase))
        seen.increase = 0;
    if (counter->options.kind == TP_COUNTER_HISTOGRAM)
        seen.histogram = tp_histogram_take(counter->buckets, subscription->seen_buckets);

    if (subscription->is_metric)
        (subscription->has_begun ? publish_metric : begin_metric)(&seen);
    else if (subscription->has_begun)
        publish_event_counter(&seen);
    subscription->has_begun = true;
    subscription->published_ns = now_ns;
    subscription->published_value = seen.value;
}
