#include "common/clr_events.h"
#include "tool/base/log.h"
#include "tool/base/units.h"
#include "tool/cli/command.h"
#include "tool/cli/plan_options.h"
#include "tool/cli/push_options.h"
#include "tool/cli/symbol_options.h"
#include "tool/cli/target_options.h"
#include "tool/model/runtime_events.h"
#include "tool/record/provider_set.h"
#include "tool/record/sampler/sampler.h"
#include "tool/watch/watcher.h"

static const int64_t default_chunk_ns = 10LL * TP_NS_PER_S;
static const int64_t shortest_chunk_ns = 100LL * TP_NS_PER_MS;
static const int64_t longest_chunk_ns = 60LL * 60 * TP_NS_PER_S;
static const int64_t default_keep_ns = 15LL * 60 * TP_NS_PER_S;
static const int64_t default_before_ns = 60LL * TP_NS_PER_S;
static const int64_t default_after_ns = 10LL * TP_NS_PER_S;
/* Ten years, so that sums of these times cannot overflow. */
static const int64_t longest_ns = 3650LL * 24 * 60 * 60 * TP_NS_PER_S;

#define DEFAULT_SIZE "512MB"

enum {
    DEFAULT_INCIDENTS = 20,
    MAX_INCIDENTS = 10000,
    LEAST_SIZE_BYTES = 16 << 10,
    /* What a session may cost a target whose `watch` has stopped reading. */
    DEFAULT_BUFFER_MB = 32,
};

static const tp_option OPTIONS[] = {
    {"dir", NULL, TP_OPTION_PATH, "DIR", "chunks go to DIR/chunks, incidents to DIR/incidents"},
    {"all", NULL, TP_OPTION_SWITCH, NULL, "every .NET process, as they come and go"},
    {"chunk", NULL, TP_OPTION_DURATION, "TIME", "a chunk's length [10s]"},
    {"keep", NULL, TP_OPTION_DURATION, "TIME", "delete chunks that are older [15m]"},
    {"keep-size", NULL, TP_OPTION_TEXT, "SIZE",
     "delete the oldest chunks beyond this size [" DEFAULT_SIZE "]"},
    {"compress", NULL, TP_OPTION_SWITCH, NULL, "compress finished chunks with zstd [true]"},
    {"when", NULL, TP_OPTION_TEXT, "RULE",
     "keep an incident: 'cpu>80%', 'request>1s', 'gc-pause>200ms', 'counter:NAME>VALUE', "
     "exception:TYPE or exit; repeats"},
    {"before", NULL, TP_OPTION_DURATION, "TIME",
     "how much an incident keeps before its moment [1m]"},
    {"after", NULL, TP_OPTION_DURATION, "TIME", "and after it [10s]"},
    {"keep-incidents", NULL, TP_OPTION_COUNT, "COUNT", "delete the oldest beyond this many [20]"},
    {"keep-incidents-size", NULL, TP_OPTION_TEXT, "SIZE", "or this size [" DEFAULT_SIZE "]"},
    {"scrub", NULL, TP_OPTION_SWITCH, NULL, "write no text that may hold secrets"},
    {"metrics-listen", NULL, TP_OPTION_TEXT, "HOST:PORT", "serve its own metrics to Prometheus"},
    {"sampler", NULL, TP_OPTION_CHOICE, "auto|os|runtime|none",
     "who takes the samples [auto; none with --providers or --profile]"},
    {"rate", NULL, TP_OPTION_COUNT, "HZ",
     "OS samples per second of CPU time [19; 49 with --requests]"},
    {"duration", NULL, TP_OPTION_DURATION, "TIME", "stop after this long [never]"},
    {0},
};

static uint64_t read_size(const tp_args *args, const char *name)
{
    const char *text = tp_args_text(args, name, DEFAULT_SIZE);
    uint64_t bytes;
    if (!tp_parse_size(text, &bytes) || bytes < LEAST_SIZE_BYTES)
        tp_usage_error(args, "--%s takes a size of 16KB or more, such as 512MB or 2GiB, not '%s'.",
                       name, text);
    return bytes;
}

static int64_t read_time(const tp_args *args, const char *name, int64_t otherwise_ns)
{
    return TP_MIN(tp_args_duration(args, name, otherwise_ns), longest_ns);
}

static void read_limits(const tp_args *args, tp_watch_settings *settings)
{
    settings->chunk_ns = read_time(args, "chunk", default_chunk_ns);
    settings->keep_ns = read_time(args, "keep", default_keep_ns);
    settings->before_ns = read_time(args, "before", default_before_ns);
    settings->after_ns = read_time(args, "after", default_after_ns);
    settings->duration_ns = read_time(args, "duration", 0);
    settings->keep_bytes = read_size(args, "keep-size");
    settings->keep_incident_bytes = read_size(args, "keep-incidents-size");
    settings->keep_incidents =
        tp_args_count(args, "keep-incidents", 1, MAX_INCIDENTS, DEFAULT_INCIDENTS);
    if (settings->chunk_ns < shortest_chunk_ns || settings->chunk_ns > longest_chunk_ns)
        tp_usage_error(args, "--chunk takes a time from 100ms to 1h.");
    if (tp_args_has(args, "before") && settings->before_ns > settings->keep_ns)
        tp_usage_error(args, "--before reaches back further than chunks are kept. Raise --keep.");
}

static tp_rules read_rules(const tp_args *args)
{
    tp_rules rules = {0};
    tp_texts texts = tp_args_all(args, "when");
    tp_error error;
    TP_EACH (text, texts)
        if (!tp_rules_add(&rules, *text, &error))
            tp_usage_error(args, "%s", error.message);
    TP_VEC_FREE(texts);
    return rules;
}

static void read_target(const tp_args *args, tp_watch_settings *settings)
{
    settings->follows_all = tp_args_switch(args, "all", false);
    if (settings->follows_all == tp_args_have_target(args))
        tp_usage_error(args, "give one target: --all, -n NAME, -p PID, --diagnostic-port PATH or "
                             "-- COMMAND.");
    if (!settings->follows_all)
        settings->target = tp_args_target(args);
    if (settings->target.browser)
        tp_usage_error(args, "a page cannot be watched. Record it with `tracepipe collect`.");
    settings->folder = tp_args_text(args, "dir", "");
    if (!*settings->folder)
        tp_usage_error(args, "name a folder for the recording, such as --dir /var/lib/tracepipe.");
}

/* A rule gets the events that it needs, whatever else was asked for. */
static tp_plan read_plan(const tp_args *args, const tp_rules *rules)
{
    tp_plan plan = tp_args_plan_implying(
        args, (tp_implied_options){
                  .requests = tp_rules_have(rules, TP_RULE_REQUEST),
                  .counters = tp_rules_have(rules, TP_RULE_COUNTER) ? "System.Runtime" : NULL});
    if (!tp_args_has(args, "buffersize"))
        plan.buffer_mb = DEFAULT_BUFFER_MB;
    if (plan.block_when_full)
        tp_usage_error(args,
                       "--buffering-mode Block would stall the target whenever `watch` does.");
    uint64_t keywords = (tp_rules_have(rules, TP_RULE_GC_PAUSE) ? TP_KEYWORD_GC : 0) |
                        (tp_rules_have(rules, TP_RULE_EXCEPTION) ? TP_KEYWORD_EXCEPTIONS : 0);
    if (keywords)
        tp_provider_set_enable(&plan.providers, TP_RUNTIME_PROVIDER, keywords,
                               TP_PROVIDER_LEVEL_INFO);
    /* At this level the collector also samples allocations. */
    if (plan.is_default && tp_args_has(args, "push"))
        tp_provider_set_enable(&plan.providers, TP_RUNTIME_PROVIDER, TP_KEYWORD_GC,
                               TP_PROVIDER_LEVEL_VERBOSE);
    return plan;
}

/* Appends the options of a group that were given, as they would be typed again. */
static void repeat_options(const tp_args *args, const tp_option *group, tp_paths *words)
{
    TP_EACH (given, args->given)
        for (const tp_option *option = group; option->name; option++)
            if (given->option == option)
                TP_PUSH(*words, tp_format("--%s=%s", option->name, given->text));
}

/* Mistakes in these options would otherwise show only with the first chunk. */
static bool check_later_options(const tp_args *args, tp_error *error)
{
    tp_symbol_search symbols = tp_args_symbol_search(args);
    tp_symbol_search_free(&symbols);
    tp_pyroscope server = tp_args_pyroscope(args);
    tp_series_labels labels = tp_args_series_labels(args);
    tp_paths_free(&labels);
    return !server.url || tp_pyroscope_check(&server, error);
}

static int watch(const tp_args *args, tp_watch_settings *settings)
{
    tp_paths report_options = {0};
    tp_paths push_options = {0};
    repeat_options(args, tp_symbol_options, &report_options);
    repeat_options(args, tp_symbol_options, &push_options);
    repeat_options(args, tp_push_options, &push_options);
    TP_PUSH(report_options, NULL);
    TP_PUSH(push_options, NULL);
    settings->report_options = (const char *const *)report_options.items;
    if (tp_args_has(args, "push"))
        settings->push_options = (const char *const *)push_options.items;
    int command_code = 0;
    tp_error error;
    bool ok = check_later_options(args, &error) && tp_watch(settings, &command_code, &error);
    int failure_code = ok ? 0 : tp_error_report(&error);
    tp_paths_free(&report_options);
    tp_paths_free(&push_options);
    return command_code ? command_code : failure_code;
}

static int run(const tp_args *args)
{
    tp_rules rules = read_rules(args);
    tp_plan plan = read_plan(args, &rules);
    uint32_t usual_hz = plan.requests ? TP_WATCH_REQUESTS_HZ : TP_WATCH_DEFAULT_HZ;
    tp_watch_settings settings = {
        .plan = &plan,
        .sample_hz = (uint32_t)tp_args_count(args, "rate", 1, TP_SAMPLER_MAX_HZ, usual_hz),
        .scrubs = tp_args_switch(args, "scrub", false),
        .compresses = tp_args_switch(args, "compress", true),
        .rules = &rules,
        .metrics_address = tp_args_text(args, "metrics-listen", NULL)};
    read_target(args, &settings);
    read_limits(args, &settings);
    int exit_code = watch(args, &settings);
    tp_provider_list_free(&plan.providers);
    tp_rules_free(&rules);
    return exit_code;
}

const tp_command tp_command_watch = {
    .name = "watch",
    .usage = "TARGET|--all --dir DIR [OPTIONS]",
    .summary = "record for good, and keep what surrounds an incident",
    .details = "It keeps the last minutes as chunks, which `tracepipe report DIR/chunks` reads as "
               "one recording. When a rule fires, or on SIGUSR1, it keeps the time around that "
               "moment in DIR/incidents, with a summary and a page. -n NAME follows every process "
               "of that name, across restarts.",
    .examples = {"tracepipe watch -n shop --dir recordings --when 'request>1s' --when exit",
                 "tracepipe watch --all --dir /var/lib/tracepipe --push http://pyroscope:4040",
                 "tracepipe report recordings/chunks --from -2m"},
    .topic = TP_TOPIC_RECORD,
    .rank = 15,
    .launches = true,
    .options = {OPTIONS, tp_plan_options, tp_request_plan_options, tp_push_options,
                tp_symbol_options, tp_target_option_group},
    .run = run,
};
