#include "tool/watch/triggers.h"

#include "common/utf.h"
#include "tool/base/log.h"
#include "tool/base/text.h"
#include "tool/base/units.h"
#include "tool/model/request_events.h"
#include "tool/model/runtime_events.h"

#include <strings.h>
#include <xxhash.h>

static const int64_t check_period_ns = 2LL * TP_NS_PER_S;
/* By then every counter has had a reading. */
static const int64_t counter_patience_ns = 10LL * TP_NS_PER_S;

enum {
    MAX_OPEN_REQUESTS = 100000
};

/* A request may end on another thread than it began on, so either event can come first. */
typedef struct tp_open_request {
    int64_t time_ns; /* on its stream's clock */
    int64_t heard_ns;
    bool is_stop;
} tp_open_request;

static tp_open_request *request_of(const tp_map_entry *entry)
{
    return (tp_open_request *)(uintptr_t)entry->value;
}

void tp_triggers_loss(tp_triggers *triggers)
{
    const tp_map_entry *entry;
    for (size_t position = 0; (entry = tp_map_next(&triggers->requests, &position));)
        free(request_of(entry));
    tp_map_clear(&triggers->requests);
    triggers->suspended_ns = 0;
}

void tp_triggers_free(tp_triggers *triggers)
{
    tp_triggers_loss(triggers);
    tp_map_free(&triggers->requests);
    tp_map_free(&triggers->heard_counters);
    tp_buffer_free(&triggers->text);
    if (triggers->counters)
        tp_counters_free(triggers->counters);
}

static void fire_above(tp_triggers *triggers, tp_trigger_kind kind, double value,
                       const char *before, tp_shown (*show)(double))
{
    TP_EACH (rule, *triggers->rules) {
        if (rule->kind != kind || !(value > rule->limit))
            continue;
        char *detail = tp_format("%s %s", before, show(value).text);
        triggers->fire(triggers->self, rule, detail);
        free(detail);
    }
}

static void on_request_event(tp_triggers *triggers, const tp_event *event, bool is_stop)
{
    if (triggers->requests.count > MAX_OPEN_REQUESTS)
        tp_triggers_loss(triggers);
    uint64_t key = XXH64(event->activity_id, TP_GUID_BYTES, 0);
    tp_open_request *other = (tp_open_request *)(uintptr_t)tp_map_get(&triggers->requests, key);
    if (other && other->is_stop != is_stop) {
        double duration_ns = (double)event->time_ns - (double)other->time_ns;
        free(other);
        tp_map_remove(&triggers->requests, key);
        fire_above(triggers, TP_RULE_REQUEST, is_stop ? duration_ns : -duration_ns,
                   "a request took", tp_show_duration);
        return;
    }
    other = other ? other : tp_alloc(1, sizeof *other);
    *other = (tp_open_request){event->time_ns, tp_now_ns(), is_stop};
    *tp_map_at(&triggers->requests, key) = (uintptr_t)other;
}

static bool is_type(const char *type, const char *pattern)
{
    const char *dot = strrchr(type, '.');
    return tp_filter_is_named(type, pattern) || (dot && tp_filter_is_named(dot + 1, pattern));
}

static void on_exception(tp_triggers *triggers, const tp_event *event)
{
    tp_cursor payload = tp_event_payload(event);
    const char *type = tp_utf16_cstring(&triggers->text, tp_cursor_utf16z(&payload));
    TP_EACH (rule, *triggers->rules) {
        if (rule->kind != TP_RULE_EXCEPTION || !is_type(type, rule->name))
            continue;
        char *detail = tp_format("%s was thrown", type);
        triggers->fire(triggers->self, rule, detail);
        free(detail);
    }
}

static void on_runtime_event(tp_triggers *triggers, const tp_event *event)
{
    uint32_t id = event->schema->id;
    tp_cursor payload = tp_event_payload(event);
    if (id == TP_RUNTIME_EXCEPTION) {
        on_exception(triggers, event);
    } else if (id == TP_RUNTIME_SUSPEND_BEGIN && tp_suspension_is_for_gc(tp_cursor_u32(&payload))) {
        triggers->suspended_ns = event->time_ns;
        triggers->suspending_thread = event->thread;
    } else if (id == TP_RUNTIME_RESTART_END && triggers->suspended_ns &&
               event->thread == triggers->suspending_thread) {
        double pause_ns = (double)event->time_ns - (double)triggers->suspended_ns;
        triggers->suspended_ns = 0;
        fire_above(triggers, TP_RULE_GC_PAUSE, pause_ns, "a collection paused it for",
                   tp_show_duration);
    }
}

void tp_triggers_event(tp_triggers *triggers, const tp_event *event)
{
    const tp_schema *schema = event->schema;
    if (schema->source == TP_SOURCE_RUNTIME) {
        on_runtime_event(triggers, event);
    } else if (event->activity_id && strcmp(schema->provider, TP_HOSTING_PROVIDER) == 0 &&
               tp_rules_have(triggers->rules, TP_RULE_REQUEST)) {
        tp_request_event kind = tp_request_event_of(schema);
        if (kind == TP_EVENT_REQUEST_START || kind == TP_EVENT_REQUEST_STOP)
            on_request_event(triggers, event, kind == TP_EVENT_REQUEST_STOP);
    }
}

static void on_reading(void *self, const tp_series *counter, int64_t unix_ns)
{
    (void)unix_ns;
    tp_triggers *triggers = self;
    if (!triggers->first_reading_ns)
        triggers->first_reading_ns = tp_now_ns();
    tp_buffer_clear(&triggers->text);
    tp_series_label(counter, &triggers->text);
    const char *label = tp_buffer_cstring(&triggers->text);
    TP_EACH (rule, *triggers->rules) {
        if (rule->kind != TP_RULE_COUNTER ||
            !(tp_filter_is_named(counter->name, rule->name) || strcasecmp(label, rule->name) == 0))
            continue;
        tp_map_at(&triggers->heard_counters, (uintptr_t)rule);
        double level = tp_series_level(counter, tp_series_latest(counter));
        if (!(level > rule->limit))
            continue;
        char *detail = tp_format("%s was %g", counter->name, level);
        triggers->fire(triggers->self, rule, detail);
        free(detail);
    }
}

tp_sink tp_triggers_counter_sink(tp_triggers *triggers)
{
    triggers->counters = tp_counters_new(&(tp_counters_options){
        .filter = tp_filter_all(), .history = 1, .self = triggers, .on_reading = on_reading});
    return tp_counters_sink(triggers->counters);
}

static void check_counter_names(tp_triggers *triggers, int64_t now_ns)
{
    if (!triggers->first_reading_ns || now_ns - triggers->first_reading_ns < counter_patience_ns)
        return;
    TP_EACH (rule, *triggers->rules) {
        if (rule->kind != TP_RULE_COUNTER ||
            tp_map_find(&triggers->heard_counters, (uintptr_t)rule))
            continue;
        tp_map_at(&triggers->heard_counters, (uintptr_t)rule);
        tp_log_warning("process %d has sent no counter named %s so far. `tracepipe counters "
                       "monitor` shows the names, and --counters chooses the providers.",
                       triggers->pid, rule->name);
    }
}

static double lowest_limit(const tp_rules *rules, tp_trigger_kind kind)
{
    double limit = (double)INT64_MAX;
    TP_EACH (rule, *rules)
        limit = rule->kind == kind ? TP_MIN(limit, rule->limit) : limit;
    return limit;
}

/* An end without a start is of a request from before our time. */
static void check_open_requests(tp_triggers *triggers, int64_t now_ns)
{
    double hang_ns =
        TP_MAX((double)triggers->hang_ns, lowest_limit(triggers->rules, TP_RULE_REQUEST));
    double longest_ns = 0;
    TP_VEC(uint64_t) settled = {0};
    const tp_map_entry *entry;
    for (size_t position = 0; (entry = tp_map_next(&triggers->requests, &position));) {
        tp_open_request *request = request_of(entry);
        double age_ns = (double)(now_ns - request->heard_ns);
        if (age_ns <= (request->is_stop ? (double)check_period_ns : hang_ns))
            continue;
        longest_ns = request->is_stop ? longest_ns : TP_MAX(longest_ns, age_ns);
        TP_PUSH(settled, entry->key);
        free(request);
    }
    TP_EACH (key, settled)
        tp_map_remove(&triggers->requests, *key);
    TP_VEC_FREE(settled);
    fire_above(triggers, TP_RULE_REQUEST, longest_ns, "a request is still open after",
               tp_show_duration);
}

static void check_cpu(tp_triggers *triggers, int64_t now_ns)
{
    tp_process process;
    if (!triggers->pid || !tp_rules_have(triggers->rules, TP_RULE_CPU) ||
        !tp_process_read(triggers->pid, &process))
        return;
    if (triggers->cpu_read_ns)
        fire_above(triggers, TP_RULE_CPU,
                   (double)(process.cpu_ns - triggers->cpu_ns) /
                       (double)(now_ns - triggers->cpu_read_ns),
                   "its use of the CPU was", tp_show_share);
    triggers->cpu_ns = process.cpu_ns;
    triggers->cpu_read_ns = now_ns;
}

void tp_triggers_advance(tp_triggers *triggers)
{
    int64_t now_ns = tp_now_ns();
    if (now_ns < triggers->next_check_ns)
        return;
    /* The first period holds the cost of our attaching, so it does not count. */
    if (triggers->next_check_ns)
        check_cpu(triggers, now_ns);
    triggers->next_check_ns = now_ns + check_period_ns;
    check_open_requests(triggers, now_ns);
    check_counter_names(triggers, now_ns);
}
