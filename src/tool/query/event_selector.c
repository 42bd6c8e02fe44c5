#include "tool/query/event_selector.h"

#include "common/clr_events.h"
#include "common/own_events.h"
#include "tool/query/measures/idle_stacks.h"
#include "tool/query/measures/sample_state.h"
#include "tool/query/namer.h"

struct tp_event_selector {
    tp_tally *tally;
    tp_profile *names;
    tp_namer *sample_namer;
    tp_namer *event_namer;
    tp_call_kinds call_kinds;
    tp_idle_stacks idle;
    bool has_own_sampler; /* which sees only running threads */
};

bool tp_query_needs_selector(const tp_query *query)
{
    return tp_filter_needs_names(&query->filter) || query->filter.label_count > 0 ||
           tp_request_filter_is_set(&query->requests) || query->stages.count > 0;
}

static tp_event_selector *make_selector(const tp_tally_options *options, tp_lines *lines)
{
    tp_event_selector *selector = tp_alloc(1, sizeof *selector);
    selector->tally = tp_tally_new(options);
    selector->names = tp_profile_new(TP_UNIT_COUNT);
    selector->sample_namer = tp_namer_new(selector->tally, selector->names,
                                          (tp_naming){.lines = lines, .leaf_is_exact = true});
    selector->event_namer =
        tp_namer_new(selector->tally, selector->names, (tp_naming){.lines = lines});
    return selector;
}

tp_event_selector *tp_event_selector_new(const tp_tally_options *options)
{
    return make_selector(options, NULL);
}

static bool is_sampler_info(void *self, const tp_schema *schema)
{
    (void)self;
    return tp_schema_is(schema, TP_SOURCE_OWN, TP_OWN_SAMPLER_INFO);
}

static void on_sampler_info(void *self, const tp_event *event)
{
    (void)event;
    ((tp_event_selector *)self)->has_own_sampler = true;
}

static bool is_external(const tp_event *sample)
{
    tp_cursor payload = tp_event_payload(sample);
    return tp_cursor_u32(&payload) != TP_SAMPLE_MANAGED;
}

static bool is_runtime_sample(void *self, const tp_schema *schema)
{
    (void)self;
    return tp_schema_is(schema, TP_SOURCE_SAMPLER, TP_SAMPLE_EVENT);
}

static void on_sample_ahead(void *self, const tp_event *event)
{
    tp_event_selector *selector = self;
    uint32_t stack = tp_tally_stack(selector->tally, is_external(event) ? event->stack : NULL);
    tp_idle_stacks_add(&selector->idle, tp_tally_thread_index(selector->tally, event), stack,
                       event->time_ns);
}

/* That a stack is idle shows only a second after its first sample, so it takes a reading ahead. A
 * file that cannot be read fails again in the main reading. */
static void find_idle_stacks(tp_event_selector *selector, const tp_input_file *file)
{
    tp_sink sink = {.self = selector, .wants = is_runtime_sample, .event = on_sample_ahead};
    tp_reader *reader =
        tp_reader_new(&(tp_reader_options){.name = file->path, .sinks = &sink, .sink_count = 1});
    tp_error ignored;
    (void)tp_reader_read_file(reader, file->path, &ignored);
    tp_reader_free(reader);
    selector->tally->slots.count = 0; /* they were of that reading's stacks */
}

tp_event_selector *tp_event_selector_for(tp_pass *pass)
{
    tp_tally_options options = tp_pass_tally(pass);
    tp_event_selector *selector = make_selector(
        &options, tp_filter_has_patterns(&options.filter) ? tp_pass_lines(pass) : NULL);
    tp_pass_add(pass,
                (tp_sink){.self = selector, .wants = is_sampler_info, .event = on_sampler_info});
    if (options.filter.states != TP_STATE_ALL && !pass->file->is_stream)
        find_idle_stacks(selector, pass->file);
    return selector;
}

void tp_event_selector_free(tp_event_selector *selector)
{
    if (!selector)
        return;
    tp_namer_finish(selector->sample_namer);
    tp_namer_finish(selector->event_namer);
    tp_profile_free(selector->names);
    tp_tally_free(selector->tally);
    TP_VEC_FREE(selector->call_kinds);
    tp_idle_stacks_free(&selector->idle);
    free(selector);
}

static tp_state state_of(tp_event_selector *selector, const tp_event *sample, uint32_t stack)
{
    if (selector->has_own_sampler || tp_is_universal_sample(sample->schema))
        return TP_STATE_RUNNING;
    bool is_idle =
        is_external(sample) &&
        tp_idle_stacks_have(&selector->idle, tp_tally_stack(selector->tally, sample->stack));
    return is_idle || tp_stack_blocks(selector->names, stack, is_external(sample),
                                      &selector->call_kinds)
               ? TP_STATE_WAITING
               : TP_STATE_RUNNING;
}

bool tp_event_selector_keeps(tp_event_selector *selector, const tp_event *event)
{
    const tp_filter *filter = &selector->tally->options.filter;
    tp_tally_entry entry = {.site = tp_tally_site_of(selector->tally, event), .count = 1};
    if (!tp_tally_select(selector->tally, &entry))
        return false;
    if (!tp_filter_needs_names(filter))
        return true;
    bool is_sample = tp_is_sample(event->schema);
    const tp_named_stack *named =
        tp_namer_name(is_sample ? selector->sample_namer : selector->event_namer, &entry);
    return named && (!is_sample || (filter->states & state_of(selector, event, named->stack)));
}

uint32_t tp_event_selector_stand_in(const tp_event_selector *selector, const tp_event *sample)
{
    if (selector->has_own_sampler)
        return TP_SAMPLE_EXTERNAL; /* which makes it an idle marker */
    const tp_stack *stack = sample->stack;
    bool blocks =
        stack && tp_call_kind_of_stack(selector->tally->options.code, sample->pid, stack->addresses,
                                       stack->depth, sample->time_ns) == TP_CALL_BLOCKS;
    return blocks ? TP_SAMPLE_LEFT_OUT_BLOCKED : TP_SAMPLE_LEFT_OUT;
}
