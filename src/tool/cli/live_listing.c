#include "tool/cli/live_listing.h"

#include "common/clr_events.h"
#include "tool/base/log.h"
#include "tool/base/text.h"
#include "tool/base/units.h"
#include "tool/cli/plan_options.h"
#include "tool/cli/target_options.h"
#include "tool/host/queued_stream.h"
#include "tool/record/event_filter.h"
#include "tool/record/live.h"
#include "tool/record/provider_set.h"

/* libtracepipe names native code, as it goes, only in a session that has a rundown. This keyword
 * costs .NET one event. */
enum {
    LEAST_RUNDOWN = 0x1
};

typedef struct live_listing {
    tp_listing listing;
    tp_plan plan;
    tp_event_filter asked_for; /* hides the events that are there only to name stacks */
    tp_backlog_filter backlog;
    bool has_old_names;
    bool announced;
    uint64_t lost;
} live_listing;

/* `--provider X` alone can only mean "turn X on". Not so for the runtime's own providers, where
 * every keyword at once would dump the heap. */
static tp_plan read_plan(const tp_args *args, const tp_listing *listing)
{
    tp_plan plan = tp_args_plan(args);
    TP_EACH (name, listing->providers)
        if (plan.is_default && !strchr(*name, '*') && !tp_text_matches(*name, TP_RUNTIME_PROVIDER))
            tp_provider_set_enable(&plan.providers, *name, UINT64_MAX, TP_PROVIDER_LEVEL_VERBOSE);
    if (plan.is_default && !listing->providers.count && !tp_args_has(args, "counters"))
        tp_log_note("Listing collections, exceptions and contention. --providers chooses others.");
    plan.sampling = plan.is_default ? TP_SAMPLING_NONE : plan.sampling;
    plan.rundown = TP_RUNDOWN_NEVER;
    return plan;
}

static bool is_asked_for(const void *plan, const tp_schema *schema)
{
    bool comes_unasked = schema->source == TP_SOURCE_EVENTPIPE ||
                         schema->source == TP_SOURCE_RUNDOWN || schema->source == TP_SOURCE_OWN;
    if (comes_unasked)
        return tp_provider_list_find(&((const tp_plan *)plan)->providers, schema->provider) != NULL;
    return schema->source != TP_SOURCE_RUNTIME || tp_plan_asks_for(plan, schema);
}

static void count_loss(void *self, uint64_t capture_thread, uint64_t count, int64_t time_ns)
{
    (void)capture_thread;
    (void)time_ns;
    *(uint64_t *)self += count;
}

static void add_snapshot(live_listing *self, tp_session_group *group)
{
    tp_sink sink = tp_code_map_sink(self->listing.code);
    tp_feed feed = tp_plan_snapshot();
    feed.sinks = &sink;
    feed.sink_count = 1;
    tp_session_group_add(group, &feed);
    tp_provider_list_free(&feed.request.providers);
}

static bool join_for_names(void *self, tp_target *target, tp_session_group *group)
{
    (void)target;
    add_snapshot(self, group);
    return true;
}

/* Names share the events' session, so that each arrives before the stacks that need it. */
static bool join(void *context, tp_target *target, tp_session_group *group)
{
    live_listing *self = context;
    tp_code_map *code = self->listing.code;
    tp_sink sinks[] = {tp_event_filter_sink(&self->asked_for),
                       {.self = &self->lost, .loss = count_loss},
                       code ? tp_code_map_sink(code) : (tp_sink){0}};
    tp_feed feed = tp_plan_feed(&self->plan, (tp_capabilities){0}, TP_FEED_EVENTS);
    feed.request.stacks = code != NULL;
    feed.sinks = sinks;
    feed.sink_count = TP_COUNT_OF(sinks);
    feed.time_order = self->listing.input.query->time_order;
    if (code) {
        tp_plan_enable_names(&feed.request.providers);
        feed.request.rundown_keywords = LEAST_RUNDOWN;
    }
    tp_session_group_add(group, &feed);
    tp_provider_list_free(&feed.request.providers);
    if (code && !self->has_old_names && !target->holds_new_runtimes)
        add_snapshot(self, group);
    self->has_old_names = false; /* should it join again */
    return true;
}

static bool tick(void *context, const tp_live_status *status)
{
    live_listing *self = context;
    if (status->recording && !self->announced)
        tp_log_note("Listening. Press Ctrl+C to stop.");
    self->announced = status->recording;
    fflush(self->listing.out);
    return !tp_listing_is_full(&self->listing) && !tp_stdout_reader_has_left();
}

static bool list(live_listing *self, const tp_args *args, tp_target *target, tp_error *error)
{
    self->has_old_names = self->listing.code && target->runtime_list.runtimes.count;
    tp_live names = {.self = self, .join = join_for_names};
    if (self->has_old_names && !tp_live_run(target, &names, error))
        return false;
    if (names.status.stop == TP_STOP_SIGNAL || names.status.stop == TP_STOP_ENTER)
        return true;
    tp_live live = {.duration_ns = tp_args_duration(args, "duration", 0),
                    .is_continuous = true,
                    .self = self,
                    .join = join,
                    .tick = tick};
    return tp_live_run(target, &live, error);
}

int tp_list_target(const tp_args *args, tp_event_format format, uint64_t limit)
{
    tp_target_options options = tp_args_target(args);
    tp_queue_standard_streams();
    live_listing self = {.backlog.stream = stdout};
    tp_listing_open(&self.listing, args, NULL, stdout, format);
    self.listing.limit = limit;
    self.plan = read_plan(args, &self.listing);
    self.asked_for = (tp_event_filter){.to = tp_listing_sink(&self.listing),
                                       .keeps = is_asked_for,
                                       .rule = &self.plan,
                                       .backlog = &self.backlog};

    tp_error error;
    tp_target *target = tp_target_open(&options, &error);
    bool ok = target && list(&self, args, target, &error);
    if (self.lost)
        tp_log_warning("the target dropped %s events. Raise --buffersize, or ask for fewer.",
                       tp_show_count(self.lost).text);
    tp_listing_close(&self.listing);
    tp_backlog_filter_report(&self.backlog, "events");
    tp_provider_list_free(&self.plan.providers);
    return target ? tp_target_conclude(target, ok ? NULL : &error) : tp_error_report(&error);
}
