#include "tool/cli/listing.h"

#include "tool/base/log.h"
#include "tool/base/units.h"
#include "tool/cli/trust.h"

#include <strings.h>
#include <unistd.h>

const tp_option tp_listing_options[] = {
    {"provider", NULL, TP_OPTION_TEXT, "NAME",
     "only this provider's events; * is a wildcard; repeats"},
    {"event", NULL, TP_OPTION_TEXT, "NAME|ID", "only such events, as in 'GC/*'; repeats"},
    {"stacks", NULL, TP_OPTION_SWITCH, NULL, "add each event's stack, with names"},
    {"unsorted", NULL, TP_OPTION_SWITCH, NULL, "keep the order of the trace, not of time"},
    {0},
};

void tp_listing_open(tp_listing *listing, const tp_args *args, const char *path, FILE *out,
                     tp_event_format format)
{
    *listing = (tp_listing){.providers = tp_args_all(args, "provider"),
                            .events = tp_args_all(args, "event"),
                            .out = out,
                            .latest_ns = INT64_MIN};
    tp_input_open(&listing->input, args, path);
    const tp_filter *filter = &listing->input.filter;
    listing->input.time_order = !tp_args_switch(args, "unsorted", false);
    bool stacks = tp_args_switch(args, "stacks", false);
    if (stacks || tp_filter_needs_names(filter))
        listing->code = tp_code_map_new();
    listing->states.code = listing->code;
    listing->list = tp_event_list_new(out, format, stacks ? listing->code : NULL);
}

void tp_listing_close(tp_listing *listing)
{
    tp_event_list_free(listing->list);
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

static bool keeps(const tp_listing *listing, const tp_event *event)
{
    const tp_filter *filter = &listing->input.filter;
    return tp_filter_keeps_event(filter, event) &&
           tp_filter_keeps_stack(filter, &listing->states, event);
}

static void list_event(void *self, const tp_event *event)
{
    tp_listing *listing = self;
    if (tp_listing_is_full(listing) || !keeps(listing, event))
        return;
    if (listing->listed == 0 && listing->input.reader && isatty(fileno(listing->out)))
        tp_reader_hide_progress(listing->input.reader);
    tp_event_list_write(listing->list, event);
    listing->listed++;
    listing->late += event->time_ns < listing->latest_ns;
    listing->latest_ns = TP_MAX(listing->latest_ns, event->time_ns);
    if (tp_listing_is_full(listing) && listing->input.reader)
        tp_reader_stop(listing->input.reader);
}

tp_sink tp_listing_sink(tp_listing *listing)
{
    return (tp_sink){.self = listing, .wants = wants, .event = list_event};
}

static void warn_of_gaps(const tp_listing *listing)
{
    const tp_input *input = &listing->input;
    tp_trust_warn(input->trace, NULL);
    if (input->time_order && listing->late > 0)
        tp_log_warning("%s event%s came too late in the trace to be put in order.",
                       tp_show_count(listing->late).text, tp_plural(listing->late));
    if (listing->listed == 0 && input->trace->events > 0)
        tp_log_note("No event matches. `tracepipe info %s` lists the providers and events; give "
                    "whole names, or use *.",
                    input->path);
}

bool tp_list_file(const tp_args *args, const char *path, FILE *out, tp_event_format format,
                  uint64_t limit, tp_error *error)
{
    tp_listing listing;
    tp_listing_open(&listing, args, path, out, format);
    listing.limit = limit;
    bool ok = !listing.code || tp_input_learn_names(&listing.input, listing.code, error);
    tp_input_add(&listing.input, tp_sample_states_sink(&listing.states));
    tp_input_add(&listing.input, tp_listing_sink(&listing));
    ok = ok && tp_input_read(&listing.input, error);
    if (ok)
        warn_of_gaps(&listing);
    tp_listing_close(&listing);
    return ok;
}
