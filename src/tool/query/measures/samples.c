#include "tool/query/measures/samples.h"

#include "common/own_events.h"
#include "common/utf.h"
#include "tool/model/runtime_events.h"
#include "tool/query/measures/blocking.h"
#include "tool/query/measures/sample_state.h"
#include "tool/query/measures/wall_samples.h"
#include "tool/query/namer.h"

#include <math.h>

struct tp_samples {
    tp_tally *timed; /* of a sampler that sees only running threads, and knows each weight */
    tp_wall_samples wall;

    char *sampler; /* from our own event; NULL for the runtime's */
    bool cpu_clock;
    int64_t period_ns;
    uint32_t max_frames;
    uint64_t lost;
    bool is_browser;
    bool weights_are_counts;
};

tp_samples *tp_samples_new(const tp_tally_options *options)
{
    tp_samples *samples = tp_alloc(1, sizeof *samples);
    samples->timed = tp_tally_new(options);
    samples->wall.tally = tp_tally_new(options);
    return samples;
}

void tp_samples_free(tp_samples *samples)
{
    if (!samples)
        return;
    tp_tally_free(samples->timed);
    tp_tally_free(samples->wall.tally);
    tp_wall_samples_free(&samples->wall);
    free(samples->sampler);
    free(samples);
}

void tp_samples_match_stock(tp_samples *samples)
{
    samples->wall.as_stock = true;
}

static void set_sampler(tp_samples *samples, const char *name)
{
    free(samples->sampler);
    samples->sampler = tp_strdup(name);
}

static void on_own_event(tp_samples *samples, const tp_event *event)
{
    tp_cursor payload = tp_event_payload(event);
    if (event->schema->id == TP_OWN_THREAD_CPU_TIME) {
        tp_wall_samples_cpu_time(&samples->wall, event);
    } else if (event->schema->id == TP_OWN_SAMPLES_LOST) {
        samples->lost += tp_cursor_u64(&payload);
    } else if (event->schema->id == TP_OWN_SAMPLER_INFO) {
        samples->cpu_clock = tp_cursor_u32(&payload) == TP_OWN_CLOCK_CPU;
        samples->period_ns = tp_cursor_i64(&payload);
        samples->max_frames = tp_cursor_u32(&payload);
        tp_buffer name = {0};
        set_sampler(samples, tp_utf16_cstring(&name, tp_cursor_utf16z(&payload)));
        tp_buffer_free(&name);
    }
}

static void add_timed(tp_samples *samples, const tp_event *event, double weight_ns)
{
    if (weight_ns > 0)
        tp_tally_add(samples->timed, event, TP_NO_LABELS, weight_ns);
}

/* What `dotnet-trace collect-linux` writes: each sample carries a weight, with no unit. */
static void on_universal_sample(tp_samples *samples, const tp_event *event)
{
    tp_cursor payload = tp_event_payload(event);
    uint64_t value = tp_cursor_varint(&payload);
    if (!samples->sampler) {
        set_sampler(samples, "os");
        samples->cpu_clock = true;
        samples->weights_are_counts = true;
    }
    add_timed(samples, event, (double)value);
}

static tp_observation_kind observation_of(uint32_t sample_kind)
{
    switch (sample_kind) {
    case TP_SAMPLE_MANAGED:
        return TP_OBSERVATION_MANAGED;
    case TP_SAMPLE_LEFT_OUT:
        return TP_OBSERVATION_LEFT_OUT;
    case TP_SAMPLE_LEFT_OUT_BLOCKED:
        return TP_OBSERVATION_LEFT_OUT_BLOCKED;
    default:
        return TP_OBSERVATION_EXTERNAL;
    }
}

static void on_sample(tp_samples *samples, const tp_event *event)
{
    tp_cursor payload = tp_event_payload(event);
    tp_observation_kind kind = observation_of(tp_cursor_u32(&payload));
    bool is_idle_marker = kind == TP_OBSERVATION_EXTERNAL && !event->stack;
    if (samples->sampler) {
        bool has_weight = tp_cursor_left(&payload) >= sizeof(uint64_t);
        if (!is_idle_marker)
            add_timed(samples, event,
                      has_weight ? (double)tp_cursor_u64(&payload) : (double)samples->period_ns);
        return;
    }
    /* Only the browser's runtime opens with an empty sample. */
    if (is_idle_marker && samples->wall.round == 0 && event->pointer_bytes == sizeof(uint32_t))
        samples->is_browser = true;
    tp_wall_samples_add(&samples->wall, event, kind);
}

static bool is_task_event(const tp_schema *schema)
{
    return strcmp(schema->provider, "System.Threading.Tasks.TplEventSource") == 0;
}

/* The events that the stock tool takes for samples. */
static bool is_stock_observation(const tp_schema *schema)
{
    enum {
        SCHEDULED = 7,
        STARTED = 8,
        WAIT_BEGIN = 10,
        CONTINUATION = 12
    };
    if (schema->source != TP_SOURCE_OTHER)
        return tp_schema_is(schema, TP_SOURCE_RUNTIME, TP_RUNTIME_ALLOCATION_TICK);
    return !is_task_event(schema) || schema->id == SCHEDULED || schema->id == STARTED ||
           (schema->id >= WAIT_BEGIN && schema->id <= CONTINUATION);
}

static void on_stock_observation(tp_samples *samples, const tp_event *event)
{
    tp_event observation = *event;
    /* There an EventSource's event is a row of its own, which takes the time from the method. */
    if (event->schema->source != TP_SOURCE_RUNTIME && !is_task_event(event->schema))
        observation.stack = NULL;
    if (!samples->sampler)
        tp_wall_samples_add(&samples->wall, &observation, TP_OBSERVATION_EVENT);
}

static void on_process_info(tp_samples *samples, const tp_event *event)
{
    samples->is_browser |= tp_is_browser_process(event);
    if (samples->wall.as_stock)
        on_stock_observation(samples, event);
}

static bool wants(void *self, const tp_schema *schema)
{
    const tp_samples *samples = self;
    return tp_is_sample(schema) ||
           tp_schema_is(schema, TP_SOURCE_EVENTPIPE, TP_PROCESS_INFO_EVENT) ||
           schema->source == TP_SOURCE_OWN ||
           (samples->wall.as_stock && is_stock_observation(schema));
}

static void on_event(void *self, const tp_event *event)
{
    tp_source source = event->schema->source;
    if (source == TP_SOURCE_SAMPLER)
        on_sample(self, event);
    else if (source == TP_SOURCE_OWN)
        on_own_event(self, event);
    else if (source == TP_SOURCE_EVENTPIPE)
        on_process_info(self, event);
    else if (source == TP_SOURCE_UNIVERSAL_EVENTS)
        on_universal_sample(self, event);
    else
        on_stock_observation(self, event);
}

static void on_watermark(void *self, int64_t time_ns)
{
    tp_samples *samples = self;
    tp_wall_samples_watermark(&samples->wall, time_ns);
}

tp_sink tp_samples_sink(tp_samples *samples)
{
    return (tp_sink){.self = samples, .wants = wants, .event = on_event, .watermark = on_watermark};
}

/* The state of turning one tally into one view's profile. */
typedef struct profile_builder {
    tp_profile *profile;
    tp_namer *namer;
    tp_samples_view view;
    tp_call_kinds call_kinds;
    const tp_idle_stacks *idle;
    const char *idle_function; /* the first that counts as waiting only for having stayed put */
    double running_count;      /* so far, in fractions of a sample */
} profile_builder;

static void add_part(profile_builder *build, const tp_tally_entry *entry,
                     const tp_named_stack *stack, tp_sample part)
{
    if (part.count == 0 && part.weight <= 0)
        return;
    if (build->view.states & part.state)
        tp_namer_add(build->namer, entry, stack, part);
    else
        build->profile->other_state_weight += part.weight;
}

/* The part of a runtime's samples during which the thread ran. */
static double running_share(profile_builder *build, const tp_tally_entry *entry,
                            const tp_named_stack *stack)
{
    if (build->profile->state_basis == TP_STATES_MEASURED)
        return entry->weight > 0 ? fmin(entry->cpu_ns / entry->weight, 1) : 0;
    bool is_external = entry->kind == TP_OBSERVATION_EXTERNAL;
    if (tp_stack_blocks(build->profile, stack->stack, is_external, &build->call_kinds))
        return 0;
    if (!is_external || !tp_idle_stacks_have(build->idle, entry->site.stack))
        return 1;
    if (!build->idle_function)
        build->idle_function = tp_profile_function(build->profile, stack->stack)->name;
    return 0;
}

/* Carries fractions over, or the total would depend on how finely a view divides the samples. */
static uint64_t count_running(profile_builder *build, const tp_tally_entry *entry, double share)
{
    uint64_t count = entry->count;
    bool is_measured = build->profile->state_basis == TP_STATES_MEASURED;
    double before = round(build->running_count);
    build->running_count += is_measured ? entry->cpu_count : (double)count * share;
    return (uint64_t)fmin(round(build->running_count) - before, (double)count);
}

static void add_entry(profile_builder *build, const tp_tally_entry *entry)
{
    const tp_profile *profile = build->profile;
    bool counts_calls = strcmp(profile->sampler, TP_BROWSER_SAMPLER) == 0;
    const tp_named_stack *stack = tp_namer_name(build->namer, entry);
    if (!stack || (counts_calls && entry->site.stack == TP_RAW_NO_STACK))
        return;
    bool is_sampled = profile->state_basis == TP_STATES_SAMPLED;
    double weight = counts_calls ? (double)entry->count : entry->weight;
    double share = is_sampled ? 1 : running_share(build, entry, stack);
    uint64_t running = count_running(build, entry, share);
    add_part(build, entry, stack,
             (tp_sample){.state = TP_STATE_RUNNING, .count = running, .weight = weight * share});
    add_part(build, entry, stack,
             (tp_sample){.state = TP_STATE_WAITING,
                         .count = entry->count - running,
                         .weight = weight * (1 - share)});
}

static void describe_runtime_sampler(const tp_samples *samples, tp_samples_view view,
                                     tp_profile *profile)
{
    profile->sampler = samples->wall.round > 0 ? "runtime" : "";
    profile->period_ns = tp_wall_samples_period_ns(&samples->wall);
    profile->max_frames = TP_RUNTIME_MAX_FRAMES;
    profile->state_basis = samples->wall.has_cpu_times ? TP_STATES_MEASURED : TP_STATES_ESTIMATED;
    profile->cpu_clock = samples->wall.has_cpu_times && view.states == TP_STATE_RUNNING;
    if (samples->is_browser && !samples->wall.as_stock) {
        profile->sampler = TP_BROWSER_SAMPLER;
        profile->unit = TP_UNIT_COUNT;
        profile->state_basis = TP_STATES_SAMPLED;
        profile->cpu_clock = true;
    }
}

static void describe_own_sampler(const tp_samples *samples, tp_profile *profile)
{
    profile->sampler = tp_intern_string(&profile->strings, samples->sampler);
    profile->period_ns = samples->period_ns;
    profile->max_frames = samples->max_frames;
    profile->state_basis = TP_STATES_SAMPLED;
    profile->cpu_clock = samples->cpu_clock;
    if (samples->weights_are_counts)
        profile->unit = TP_UNIT_COUNT;
    /* A sampler that unwinds states no limit. */
    if (strcmp(samples->sampler, "os") == 0 && samples->max_frames > 0)
        tp_notes_warn(&profile->notes, TP_FRAME_POINTERS_NOTE,
                      "The stacks were recorded by frame pointers alone. They may lack callers "
                      "without a mark, so a caller's share can be too low. For whole stacks, "
                      "record again with this version of tracepipe.");
}

tp_profile *tp_samples_profile(tp_samples *samples, tp_samples_view view)
{
    tp_wall_samples_end(&samples->wall);
    tp_tally *tally = samples->sampler ? samples->timed : samples->wall.tally;
    tp_tally_settle(tally);

    tp_profile *profile = tp_profile_new(TP_UNIT_NANOSECONDS);
    profile->lost_count = samples->lost;
    if (samples->sampler)
        describe_own_sampler(samples, profile);
    else
        describe_runtime_sampler(samples, view, profile);

    tp_naming naming = {
        .lines = view.lines, .leaf_is_exact = true, .keep_gc_polls = samples->wall.as_stock};
    profile_builder build = {.profile = profile,
                             .namer = tp_namer_new(tally, profile, naming),
                             .view = view,
                             .idle = &samples->wall.idle};
    TP_EACH (entry, tally->entries)
        add_entry(&build, entry);
    tp_namer_finish(build.namer);
    if (build.idle_function && view.states != TP_STATE_ALL)
        tp_notes_explain(
            &profile->notes, "idle_stacks",
            "A thread that stays on one stack outside managed code for a second counts "
            "as waiting, as in %s. A long native call looks the same; --state all shows both.",
            build.idle_function);
    TP_VEC_FREE(build.call_kinds);
    profile->coverage = *profile->sampler ? TP_RECORDED : TP_NOT_RECORDED;
    return profile;
}

static tp_sink open_time(const tp_tally_options *options)
{
    return tp_samples_sink(tp_samples_new(options));
}

static tp_sink open_stock_time(const tp_tally_options *options)
{
    tp_sink sink = open_time(options);
    tp_samples_match_stock(sink.self);
    return sink;
}

static tp_profile *make_profile(void *self, tp_samples_view view)
{
    return tp_samples_profile(self, view);
}

static void close_time(void *self)
{
    tp_samples_free(self);
}

const tp_measure tp_measure_time = {
    .name = "time",
    .noun = "samples",
    .advice = "`tracepipe collect` records them, unless --providers or --profile is given: then "
              "add --sampler auto.",
    .pprof = {.count = "samples"}, /* the weight is named after the clock */
    .open = open_time,
    .profile = make_profile,
    .close = close_time,
};

const tp_measure tp_measure_stock_time = {
    .name = "time",
    .open = open_stock_time,
    .profile = make_profile,
    .close = close_time,
};
