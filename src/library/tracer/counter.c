#include "library/tracer/counter.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "library/tracer/builtin.h"
#include "library/tracer/number.h"
#include "library/tracer/options.h"
#include "library/tracer/publish.h"
#include "library/tracer/session.h"
#include "library/tracer/slots.h"

#define SHORTEST_INTERVAL_NS (10 * TP_NS_PER_MS)
#define LONGEST_INTERVAL_SECONDS 1e6

enum {
    SHORT_ARGUMENT_BYTES = 128,
    MAX_TEXT_BYTES = 1024
};

static tp_counter *counters;
/* exit() unregisters providers under threads that still count, so from then on counters are kept.
 */
static atomic_bool is_exiting;
static bool watches_exit;
static tp_counter *orphans;
static tp_counter *publishing;
static uint32_t last_id;
static uint64_t subscribed_slots;
/* No subscription is due before this. */
static uint64_t earliest_due_ns = TP_NEVER;

static size_t bucket_bytes(uint64_t kind)
{
    return kind == TP_COUNTER_HISTOGRAM ? TP_HISTOGRAM_BUCKETS * sizeof(uint32_t) : 0;
}

/* 0 if the argument is missing or is no positive number of seconds. */
static uint64_t interval_argument(const tp_provider_config *config, const char *key)
{
    char text[SHORT_ARGUMENT_BYTES];
    double seconds = tp_provider_argument_get(config->arguments, key, text, sizeof text)
                         ? tp_number_parse_real(text)
                         : 0;
    if (seconds <= 0)
        return 0;
    uint64_t ns =
        (uint64_t)(TP_MIN(seconds, LONGEST_INTERVAL_SECONDS) * (double)TP_NS_PER_SECOND + 1);
    return TP_MAX(ns - ns % TP_NS_PER_US, SHORTEST_INTERVAL_NS);
}

/* The list is "meter" or "meter\instrument", several times, between commas or semicolons. */
static bool list_selects(const char *list, const tp_counter *counter)
{
    const char *meter = counter->provider->name;
    const char *name = counter->options.name;
    for (const char *item = list; *item; item += strspn(item, ",;\r\n")) {
        size_t length = strcspn(item, ",;\r\n");
        size_t meter_length = TP_MIN(length, strcspn(item, "\\"));
        bool is_prefix = meter_length > 0 && item[meter_length - 1] == '*';
        bool has_meter = (is_prefix || meter_length == strlen(meter)) &&
                         strncasecmp(item, meter, meter_length - is_prefix) == 0;
        if (has_meter &&
            (meter_length == length || (length - meter_length - 1 == strlen(name) &&
                                        strncmp(item + meter_length + 1, name, strlen(name)) == 0)))
            return true;
        item += length;
    }
    return false;
}

static bool metrics_select(const tp_provider_config *config, const tp_counter *counter)
{
    size_t size = config->arguments ? strlen(config->arguments) + 1 : 1;
    char *list = malloc(size);
    bool selects = list && tp_provider_argument_get(config->arguments, "Metrics", list, size) &&
                   list_selects(list, counter);
    free(list);
    return selects;
}

static void add_subscription(tp_counter *counter, unsigned slot, const tp_provider_config *metrics,
                             uint64_t interval_ns)
{
    size_t buckets = bucket_bytes(counter->options.kind);
    tp_subscription *added = calloc(1, sizeof *added + buckets + SHORT_ARGUMENT_BYTES);
    if (!added)
        return;
    char *session_id = (char *)added->seen_buckets + buckets;
    if (metrics)
        tp_provider_argument_get(metrics->arguments, "SessionId", session_id, SHORT_ARGUMENT_BYTES);
    added->session_id = session_id;
    added->slot = slot;
    added->is_metric = metrics != NULL;
    added->interval_ns = interval_ns;
    added->next = counter->subscriptions;
    counter->subscriptions = added;
    earliest_due_ns = 0;
    tp_os_wake();
}

static void subscribe(tp_counter *counter, unsigned slot)
{
    const tp_session *session = tp_session_at(slot);
    const tp_provider_config *config = tp_session_config(session, counter->provider->name);
    uint64_t interval_ns = config ? interval_argument(config, "EventCounterIntervalSec") : 0;
    if (interval_ns)
        add_subscription(counter, slot, NULL, interval_ns);

    config = tp_provider_list_find(&session->spec.providers, TP_METRICS_PROVIDER);
    if (config && metrics_select(config, counter)) {
        interval_ns = interval_argument(config, "RefreshInterval");
        add_subscription(counter, slot, config, interval_ns ? interval_ns : TP_NS_PER_SECOND);
    }
}

static void unsubscribe(tp_counter *counter, uint64_t slots)
{
    for (tp_subscription **link = &counter->subscriptions; *link;) {
        tp_subscription *subscription = *link;
        if (slots & tp_slot_bit(subscription->slot)) {
            *link = subscription->next;
            free(subscription);
        } else {
            link = &subscription->next;
        }
    }
}

void tp_counters_subscribe(unsigned slot)
{
    subscribed_slots |= tp_slot_bit(slot);
    for (tp_counter *counter = counters; counter; counter = counter->next)
        subscribe(counter, slot);
}

void tp_counters_unsubscribe(unsigned slot)
{
    subscribed_slots &= ~tp_slot_bit(slot);
    for (tp_counter *counter = counters; counter; counter = counter->next)
        unsubscribe(counter, tp_slot_bit(slot));
}

static void destroy(tp_counter *counter)
{
    unsubscribe(counter, TP_EVERY_SLOT);
    free(counter);
}

static void orphan(tp_counter *counter)
{
    unsubscribe(counter, TP_EVERY_SLOT);
    counter->next = orphans;
    orphans = counter;
}

static void note_exit(void)
{
    is_exiting = true;
}

static void remove_at(tp_counter **link, void (*dispose)(tp_counter *counter))
{
    tp_counter *counter = *link;
    *link = counter->next;
    if (counter == publishing && tp_os_is_service())
        counter->is_removed = true;
    else
        dispose(counter);
}

void tp_counters_remove(const tp_provider_state *provider)
{
    for (tp_counter **link = &counters; *link;) {
        if ((*link)->provider == provider)
            remove_at(link, is_exiting ? orphan : destroy);
        else
            link = &(*link)->next;
    }
}

static void schedule(tp_subscription *subscription, uint64_t now_ns)
{
    uint64_t next_ns = subscription->due_ns + subscription->interval_ns;
    subscription->due_ns =
        subscription->has_begun && next_ns > now_ns ? next_ns : now_ns + subscription->interval_ns;
}

/* Publishes what is due. False if the counter's own callback removed it. */
static bool poll_counter(tp_counter *counter, uint64_t now_ns)
{
    for (tp_subscription *subscription = counter->subscriptions; subscription;
         subscription = subscription->next) {
        if (subscription->due_ns <= now_ns) {
            schedule(subscription, now_ns);
            publishing = counter;
            tp_provider_pin(counter->provider);
            if (counter->options.poll) {
                double value = counter->options.poll(counter->options.context);
                tp_counter_set(counter, value);
            }
            if (!counter->is_removed)
                tp_publish(counter, subscription);
            tp_provider_unpin();
            publishing = NULL;
        }
        if (counter->is_removed) {
            destroy(counter);
            return false;
        }
        earliest_due_ns = TP_MIN(earliest_due_ns, subscription->due_ns);
    }
    return true;
}

uint64_t tp_counters_poll(void)
{
    uint64_t now_ns = tp_os_now_ns();
    if (now_ns < earliest_due_ns)
        return earliest_due_ns;
    earliest_due_ns = TP_NEVER;
    for (tp_counter *counter = counters; counter;)
        counter = poll_counter(counter, now_ns) ? counter->next : counters;
    return earliest_due_ns;
}

static bool is_valid(const tp_counter_options *options)
{
    const char *const texts[] = {options->description, options->unit, options->tags};
    for (size_t at = 0; at < TP_COUNT_OF(texts); at++) {
        if (texts[at] && strlen(texts[at]) > MAX_TEXT_BYTES)
            return false;
    }
    return tp_name_is_valid(options->name) && options->kind <= TP_COUNTER_HISTOGRAM &&
           !(options->kind == TP_COUNTER_HISTOGRAM && options->poll);
}

static tp_counter *copy_counter(tp_counter_options options)
{
    const char **const texts[] = {&options.name, &options.description, &options.unit,
                                  &options.tags};
    size_t size = sizeof(tp_counter) + bucket_bytes(options.kind);
    for (size_t at = 0; at < TP_COUNT_OF(texts); at++) {
        *texts[at] = *texts[at] ? *texts[at] : "";
        size += strlen(*texts[at]) + 1;
    }
    tp_counter *counter = calloc(1, size);
    if (!counter)
        return NULL;
    char *text = (char *)counter->buckets + bucket_bytes(options.kind);
    for (size_t at = 0; at < TP_COUNT_OF(texts); at++) {
        char *end = stpcpy(text, *texts[at]);
        *texts[at] = text;
        text = end + 1;
    }
    counter->options = options;
    return counter;
}

static int add_counter(tp_counter **added, tp_provider *provider, const tp_counter_options *options)
{
    tp_provider_state *state = provider ? provider->state : NULL;
    if (!state)
        return -EINVAL;
    if (!watches_exit)
        watches_exit = atexit(note_exit) == 0;
    int error = tp_builtins_add_event_counters(provider, &state->counter_mean, &state->counter_sum);
    tp_counter *counter = error ? NULL : copy_counter(*options);
    if (!counter)
        return -ENOMEM;
    counter->provider = state;
    counter->id = ++last_id;
    counter->next = counters;
    *added = counters = counter;
    for (uint64_t slots = subscribed_slots; slots != 0;)
        subscribe(counter, tp_take_slot(&slots));
    return 0;
}

int tp_counter_new(tp_counter **counter, tp_provider *provider, const tp_counter_options *options)
{
    if (!counter)
        return -EINVAL;
    *counter = NULL;
    tp_counter_options known;
    int error = tp_options_read(&known, sizeof known, options);
    if (error || !is_valid(&known))
        return error ? error : -EINVAL;
    tp_os_lock();
    error = add_counter(counter, provider, &known);
    tp_os_unlock();
    return error;
}

void tp_counter_free(tp_counter *counter)
{
    if (!counter)
        return;
    tp_os_lock();
    tp_provider_await_unpinned(counter->provider);
    tp_counter **link = &counters;
    while (*link && *link != counter)
        link = &(*link)->next;
    if (*link)
        remove_at(link, destroy);
    tp_os_unlock();
}

void tp_counter_set(tp_counter *counter, double value)
{
    if (counter && isfinite(value) && counter->options.kind != TP_COUNTER_HISTOGRAM)
        atomic_store_explicit(&counter->value, value, memory_order_relaxed);
}

static void add_to_value(tp_counter *counter, double amount)
{
    double value = atomic_load_explicit(&counter->value, memory_order_relaxed);
    while (isfinite(value + amount) &&
           !atomic_compare_exchange_weak(&counter->value, &value, value + amount))
        continue;
}

void tp_counter_add(tp_counter *counter, double amount)
{
    if (counter && counter->options.kind != TP_COUNTER_HISTOGRAM)
        add_to_value(counter, amount);
}

void tp_counter_record(tp_counter *counter, double value)
{
    if (!counter || !isfinite(value) || counter->options.kind != TP_COUNTER_HISTOGRAM)
        return;
    tp_histogram_add(counter->buckets, value);
    add_to_value(counter, value);
}
