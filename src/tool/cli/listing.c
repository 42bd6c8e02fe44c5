#include "tool/cli/listing.h"

#include "common/clr_events.h"
#include "common/own_events.h"
#include "tool/base/log.h"
#include "tool/base/system.h"
#include "tool/base/units.h"
#include "tool/cli/command.h"
#include "tool/cli/trust.h"

const tp_option tp_listing_options[] = {
    {"provider", NULL, TP_OPTION_TEXT, "NAME",
     "only this provider's events; * is a wildcard; repeats"},
    {"event", NULL, TP_OPTION_TEXT, "NAME|ID", "only such events, as in 'GC/*'; repeats"},
    {"stacks", NULL, TP_OPTION_SWITCH, NULL, "add each event's stack, with names"},
    {"unsorted", NULL, TP_OPTION_SWITCH, NULL, "keep the order of the trace, not of time"},
    {0},
};

void tp_listing_open(tp_listing *listing, const tp_args *args, const tp_texts *inputs, FILE *out,
                     tp_event_format format)
{
    *listing = (tp_listing){.providers = tp_args_all(args, "provider"),
                            .events = tp_args_all(args, "event"),
                            .out = out,
                            .latest_ns = INT64_MIN};
    tp_input_open_all(&listing->input, args, inputs ? inputs->items : NULL,
                      inputs ? inputs->count : 0);
    /* An export has no --all, and is whole. */
    listing->hides_bookkeeping = tp_groups_have(args->command->options, "all") &&
                                 !tp_args_switch(args, "all", false) && !listing->providers.count &&
                                 !listing->events.count;
    tp_query *query = listing->input.query;
    query->time_order = !tp_args_switch(args, "unsorted", false);
    bool stacks = tp_args_switch(args, "stacks", false);
    query->names_first = stacks || tp_query_needs_selector(query);
    listing->list = tp_event_list_new(out, format, stacks);
    if (inputs || !query->names_first)
        return;
    listing->code = tp_code_map_new();
    tp_event_list_name_by(listing->list, listing->code);
    if (tp_query_needs_selector(query))
        listing->selector = tp_event_selector_new(
            &(tp_tally_options){.code = listing->code, .filter = query->filter});
}

void tp_listing_close(tp_listing *listing)
{
    tp_event_list_free(listing->list);
    tp_event_selector_free(listing->selector);
    tp_input_close(&listing->input);
    tp_code_map_free(listing->code);
    TP_VEC_FREE(listing->providers);
    TP_VEC_FREE(listing->events);
}

bool tp_listing_is_full(const tp_listing *listing)
{
    return (listing->limit > 0 && listing->listed >= listing->limit) || ferror(listing->out);
}

static bool wants(void *self, const tp_schema *schema)
{
    const tp_listing *listing = self;
    bool provider_fits = listing->providers.count == 0;
    TP_EACH (pattern, listing->providers)
        provider_fits |= tp_filter_is_named(schema->provider, *pattern);
    bool event_fits = listing->events.count == 0;
    TP_EACH (pattern, listing->events) {
        uint64_t id;
        event_fits |= tp_parse_count(*pattern, &id)
                          ? id == schema->id || id == tp_event_listed_id(schema)
                          : tp_filter_is_named(schema->name, *pattern);
    }
    return provider_fits && event_fits;
}

/* Our own events, and the stackless samples that stand for a pause or for a filtered one. */
static bool is_bookkeeping(tp_listing *listing, const tp_event *event)
{
    listing->has_own_sampler |= tp_schema_is(event->schema, TP_SOURCE_OWN, TP_OWN_SAMPLER_INFO);
    if (!tp_schema_is(event->schema, TP_SOURCE_SAMPLER, TP_SAMPLE_EVENT) || event->stack)
        return event->schema->source == TP_SOURCE_OWN;
    tp_cursor payload = tp_event_payload(event);
    return listing->has_own_sampler || tp_cursor_u32(&payload) >= TP_SAMPLE_LEFT_OUT;
}

static bool keeps(const tp_listing *listing, const tp_event *event)
{
    return tp_filter_keeps_event(&listing->input.query->filter, event) &&
           (!listing->selector || tp_event_selector_keeps(listing->selector, event));
}

static void list_event(void *self, const tp_event *event)
{
    tp_listing *listing = self;
    if (tp_listing_is_full(listing) ||
        (listing->hides_bookkeeping && is_bookkeeping(listing, event)) || !keeps(listing, event))
        return;
    tp_query *query = listing->input.query;
    if (listing->latest_ns == INT64_MIN && query->last.reader && tp_terminal_is(listing->out))
        tp_reader_hide_progress(query->last.reader);
    tp_event_list_write(listing->list, event);
    listing->listed++;
    listing->late += event->time_ns < listing->latest_ns;
    listing->latest_ns = TP_MAX(listing->latest_ns, event->time_ns);
    if (tp_listing_is_full(listing) && query->last.reader)
        tp_query_stop(query);
}

tp_sink tp_listing_sink(tp_listing *listing)
{
    return (tp_sink){.self = listing, .wants = wants, .event = list_event};
}

static void warn_of_gaps(const tp_listing *listing)
{
    const tp_input *input = &listing->input;
    tp_trust_warn(input->trace, NULL);
    if (input->query->time_order && listing->late > 0)
        tp_log_warning("%s event%s came too late in the trace to be put in order.",
                       tp_show_count(listing->late).text, tp_plural(listing->late));
    if (listing->listed == 0 && input->trace->events > 0)
        tp_log_note("No event matches. `tracepipe info %s` lists the providers and events; give "
                    "whole names, or use *.",
                    input->typed);
}

static void begin_file(void *self, tp_pass *pass)
{
    tp_listing *listing = self;
    listing->latest_ns = INT64_MIN;
    if (pass->query->names_first)
        tp_event_list_name_by(listing->list, tp_pass_code(pass));
    if (tp_query_needs_selector(pass->query))
        listing->selector = tp_event_selector_for(pass);
    tp_pass_add(pass, tp_listing_sink(listing));
}

static void end_file(void *self, tp_pass *pass)
{
    (void)pass;
    tp_listing *listing = self;
    tp_event_selector_free(listing->selector);
    listing->selector = NULL;
}

bool tp_list_files(const tp_args *args, const tp_texts *inputs, FILE *out, tp_event_format format,
                   uint64_t limit, tp_error *error)
{
    tp_listing listing;
    tp_listing_open(&listing, args, inputs, out, format);
    listing.limit = limit;
    tp_query_add_analysis(listing.input.query,
                          (tp_analysis){.self = &listing, .begin = begin_file, .end = end_file});
    bool ok = tp_input_read(&listing.input, error);
    if (ok)
        warn_of_gaps(&listing);
    tp_listing_close(&listing);
    return ok;
}
