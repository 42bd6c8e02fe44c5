/* What `watch` does with a target's events: the triggers, the scrubber and the cache of names. */
#include "tool/query/scrub/scrubber.h"
#include "tool/read/reader.h"
#include "tool/watch/name_cache.h"
#include "tool/watch/triggers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
    EVENTS_IN_A_CHUNK = 50
};

typedef struct fuzzed_watch {
    tp_triggers triggers;
    tp_scrubber *scrubber;
    tp_name_cache *names;
    tp_mentions mentions;
    size_t events;
    uint8_t checksum;
} fuzzed_watch;

static void read_payload(void *self, const tp_event *event)
{
    for (uint32_t i = 0; i < event->payload_bytes; i++)
        ((fuzzed_watch *)self)->checksum ^= event->payload[i];
}

static void read_detail(void *self, const tp_rule *rule, const char *detail)
{
    (void)rule;
    ((fuzzed_watch *)self)->checksum ^= (uint8_t)strlen(detail);
}

static void on_event(void *self, const tp_event *original)
{
    fuzzed_watch *watch = self;
    tp_triggers_event(&watch->triggers, original);
    tp_event event = *original;
    tp_scrub_event(watch->scrubber, &event);
    read_payload(watch, &event);
    bool is_sampler = event.capture_thread % 2;
    if (tp_name_cache_add(watch->names, &event, is_sampler))
        tp_mentions_add(&watch->mentions, &event, is_sampler);
    if (++watch->events % EVENTS_IN_A_CHUNK != 0)
        return;
    tp_name_output out = {{.self = watch, .event = read_payload}, 0, event.time_ns, true};
    tp_name_cache_write_preamble(watch->names, 0, &out);
    tp_name_cache_write_session_states(watch->names, &out);
    tp_mentions_reset(&watch->mentions);
    tp_name_cache_write(watch->names, &watch->mentions, &out);
    tp_name_cache_expire_sampled(watch->names, event.time_ns);
    tp_name_cache_forget(watch->names, event.time_ns / 2);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const RULES[] = {"request>1ms", "gc-pause>1us", "exception:*"};
    tp_rules rules = {0};
    tp_error error;
    for (size_t i = 0; i < TP_COUNT_OF(RULES); i++)
        (void)tp_rules_add(&rules, RULES[i], &error);
    fuzzed_watch watch = {.triggers = {.rules = &rules, .self = &watch, .fire = read_detail},
                          .scrubber = tp_scrubber_new(),
                          .names = tp_name_cache_new()};
    tp_sink sink = {.self = &watch, .event = on_event};
    tp_reader *reader = tp_reader_new(&(tp_reader_options){"input", &sink, .sink_count = 1});
    (void)tp_reader_push(reader, data, size);
    (void)tp_reader_finish(reader, &error);
    tp_reader_free(reader);
    tp_mentions_free(&watch.mentions);
    tp_name_cache_free(watch.names);
    tp_scrubber_free(watch.scrubber);
    tp_triggers_free(&watch.triggers);
    tp_rules_free(&rules);
    return 0;
}
