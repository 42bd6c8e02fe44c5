#include "tool/record/feed_filter.h"

#include "common/clr_events.h"
#include "common/own_events.h"
#include "common/utf.h"
#include "tool/model/request_events.h"
#include "tool/model/sql_mask.h"

enum {
    /* Its events have no stacks, which are most of the others' cost. */
    QUEUE_BUDGET_FACTOR = 2,
    /* Beyond any that a session with our fixed providers has. */
    OWN_SCHEMA_INDEX = 1023,
};

static const tp_wire_field STATE_FIELDS[] = {{.name = "Session", .type = TP_TYPE_U32},
                                             {.name = "State", .type = TP_TYPE_U32}};
static const tp_schema STATE_SCHEMA = {.index = OWN_SCHEMA_INDEX,
                                       .source = TP_SOURCE_OWN,
                                       .provider = TP_OWN_PROVIDER,
                                       .name = "SessionState",
                                       .id = TP_OWN_SESSION_STATE,
                                       .level = TP_PROVIDER_LEVEL_INFO,
                                       .fields = STATE_FIELDS,
                                       .field_count = TP_COUNT_OF(STATE_FIELDS)};

static const tp_wire_field STACK_FIELDS[] = {{.name = "Thread", .type = TP_TYPE_U64}};
static const tp_schema STACK_SCHEMA = {.index = OWN_SCHEMA_INDEX,
                                       .source = TP_SOURCE_OWN,
                                       .provider = TP_OWN_PROVIDER,
                                       .name = "ThreadStack",
                                       .id = TP_OWN_THREAD_STACK,
                                       .level = TP_PROVIDER_LEVEL_INFO,
                                       .fields = STACK_FIELDS,
                                       .field_count = TP_COUNT_OF(STACK_FIELDS)};

static const tp_own_session SESSIONS[TP_FEED_ROLES] = {
    [TP_FEED_WAITS] = TP_OWN_SESSION_WAITS,       [TP_FEED_CALLS] = TP_OWN_SESSION_CALLS,
    [TP_FEED_AWAITS] = TP_OWN_SESSION_AWAITS,     [TP_FEED_QUEUE] = TP_OWN_SESSION_QUEUE,
    [TP_FEED_REQUESTS] = TP_OWN_SESSION_REQUESTS,
};

static void write_own_event(const tp_feed_filter *self, tp_event event)
{
    event.thread = event.capture_thread = TP_OWN_NO_THREAD;
    event.pid = self->header.pid;
    event.pointer_bytes = self->header.pointer_bytes;
    if (!self->to.wants || self->to.wants(self->to.self, event.schema))
        self->to.event(self->to.self, &event);
}

static void write_state(const tp_feed_filter *self, tp_feed_role role, int64_t time_ns,
                        tp_own_session_state state)
{
    const uint32_t payload[] = {SESSIONS[role], state};
    write_own_event(self, (tp_event){.schema = &STATE_SCHEMA,
                                     .time_ns = time_ns,
                                     .payload = (const uint8_t *)payload,
                                     .payload_bytes = sizeof payload});
}

/* As a sample it would count in the profile. */
static void write_stack(tp_feed_filter *self, const tp_event *sample)
{
    tp_cursor payload = tp_event_payload(sample);
    if (!sample->stack)
        return;
    self->stalls->frames += sample->stack->depth;
    if (tp_cursor_u32(&payload) != TP_SAMPLE_EXTERNAL ||
        (*tp_map_at(&self->stacked_threads, sample->thread))++)
        return;
    write_own_event(self, (tp_event){.schema = &STACK_SCHEMA,
                                     .time_ns = sample->time_ns,
                                     .stack = sample->stack,
                                     .payload = (const uint8_t *)&sample->thread,
                                     .payload_bytes = sizeof sample->thread});
}

/* 0 for no limit. */
static double events_per_s(const tp_plan *plan, tp_feed_role role)
{
    if (plan->awaits == TP_AWAITS_ALWAYS)
        return 0;
    if (role == TP_FEED_QUEUE)
        return QUEUE_BUDGET_FACTOR * TP_USUAL_EVENTS_PER_S;
    if (role != TP_FEED_WAITS && role != TP_FEED_AWAITS)
        return 0;
    return plan->is_always_on && !plan->requests ? TP_ALWAYS_ON_EVENTS_PER_S
                                                 : TP_USUAL_EVENTS_PER_S;
}

static void spend(tp_feed_filter *self, int64_t time_ns)
{
    if (self->is_over_budget || tp_event_budget_spend(&self->budget, time_ns))
        return;
    self->wants_stop = self->is_over_budget = true;
    write_state(self, self->role, self->budget.credited_ns, TP_OWN_SESSION_OVER_BUDGET);
}

static void copy_up_to(tp_feed_filter *self, const uint8_t *from, const uint8_t *end)
{
    tp_buffer_put(&self->payload, from, (size_t)(end - from));
}

/* The rest of the payload follows the text's terminator. */
static void replace_text(tp_feed_filter *self, tp_event *event, tp_utf16 old, const char *text)
{
    tp_buffer_clear(&self->payload);
    copy_up_to(self, event->payload, old.bytes);
    tp_utf8_to_utf16(&self->payload, text, strlen(text));
    copy_up_to(self, old.bytes + 2 * old.units, event->payload + event->payload_bytes);
    event->payload = self->payload.bytes;
    event->payload_bytes = (uint32_t)self->payload.size;
}

static void mask_sql(tp_feed_filter *self, tp_event *event, tp_utf16 sql)
{
    if (self->plan->sql == TP_SQL_FULL)
        return;
    tp_buffer_clear(&self->masked);
    if (self->plan->sql == TP_SQL_MASKED)
        tp_sql_mask(&self->masked, tp_utf16_cstring(&self->text, sql));
    replace_text(self, event, sql, tp_buffer_cstring(&self->masked));
}

static bool mask_npgsql_command(tp_feed_filter *self, tp_event *event)
{
    tp_cursor payload = tp_event_payload(event);
    tp_utf16 sql = tp_cursor_utf16z(&payload);
    if (!payload.failed)
        mask_sql(self, event, sql);
    return !payload.failed;
}

/* .NET 9 and later leave the query out themselves, unless the app tells them not to. */
static bool drop_query_string(tp_feed_filter *self, tp_event *event)
{
    tp_cursor payload = tp_event_payload(event);
    (void)tp_cursor_utf16z(&payload); /* scheme */
    (void)tp_cursor_utf16z(&payload); /* host */
    (void)tp_cursor_u32(&payload);    /* port */
    tp_utf16 target = tp_cursor_utf16z(&payload);
    if (payload.failed)
        return false;
    const char *path = tp_utf16_cstring(&self->text, target);
    self->text.size = strcspn(path, "?#");
    replace_text(self, event, target, tp_buffer_cstring(&self->text));
    return true;
}

/* The arguments are a setting of the whole process, so another tool's may come in place of ours. */
static bool check_arguments(tp_feed_filter *self, tp_event *event)
{
    static const char *const HARMLESS[] = {TP_ARGUMENT_STATUS, TP_ARGUMENT_TRACEPARENT,
                                           TP_ARGUMENT_ROUTE_VALUES, TP_ARGUMENT_ROUTE_TEMPLATE,
                                           TP_ARGUMENT_HTTP_METHOD};
    tp_diagnostic_arguments arguments = tp_diagnostic_arguments_of(event);
    bool has_one = arguments.left == 1;
    while (tp_diagnostic_arguments_next(&arguments)) {
        if (has_one && tp_utf16_is(arguments.key, TP_ARGUMENT_SQL)) {
            mask_sql(self, event, arguments.value);
            return true;
        }
        size_t known = 0;
        while (known < TP_COUNT_OF(HARMLESS) && !tp_utf16_is(arguments.key, HARMLESS[known]))
            known++;
        if (known == TP_COUNT_OF(HARMLESS))
            return false;
    }
    return !arguments.rest.failed;
}

/* False for an event that cannot be made safe. */
static bool remove_secrets(tp_feed_filter *self, tp_request_event kind, tp_event *event)
{
    switch (kind) {
    case TP_EVENT_HTTP_START:
        return drop_query_string(self, event);
    case TP_EVENT_NPGSQL_START:
        return mask_npgsql_command(self, event);
    case TP_EVENT_DIAGNOSTIC:
    case TP_EVENT_EF_START:
    case TP_EVENT_EF_STOP:
        return check_arguments(self, event);
    default:
        return true;
    }
}

static bool needs_stack(tp_request_event kind)
{
    return kind == TP_EVENT_WAIT_START || kind == TP_EVENT_AWAIT_BEGIN ||
           kind == TP_EVENT_HTTP_START || kind == TP_EVENT_EF_START ||
           kind == TP_EVENT_NPGSQL_START;
}

static void on_event(void *context, const tp_event *original)
{
    tp_feed_filter *self = context;
    tp_event event = *original;
    uint32_t index = event.schema->index;
    tp_request_event kind =
        index < self->kinds.count ? self->kinds.items[index] : TP_EVENT_UNRELATED;
    if (self->role == TP_FEED_STACKS) {
        write_stack(self, &event);
        return;
    }
    if (self->stalls)
        tp_stall_detector_add(self->stalls, kind, &event, self->header.start_ticks + event.time_ns);
    spend(self, event.time_ns);
    if (SESSIONS[self->role] && (kind == TP_EVENT_UNRELATED || self->is_over_budget))
        return;
    if (SESSIONS[self->role] && !needs_stack(kind))
        event.stack = NULL;
    if (!self->plan->requests || remove_secrets(self, kind, &event))
        self->to.event(self->to.self, &event);
}

static bool wants(void *context, const tp_schema *schema)
{
    tp_feed_filter *self = context;
    TP_EXTEND(self->kinds, (size_t)schema->index + 1);
    self->kinds.items[schema->index] = (uint8_t)tp_request_event_of(schema);
    if (self->role != TP_FEED_EVENTS && tp_plan_asks_for(self->plan, schema))
        return false;
    if (self->role == TP_FEED_NAMES && tp_plan_leaves_out(schema))
        return false;
    return !self->to.wants || self->to.wants(self->to.self, schema);
}

static void on_header(void *context, const tp_trace_header *header)
{
    tp_feed_filter *self = context;
    self->header = *header;
    self->header.start_ticks -= self->clock_offset_ns; /* on Linux, ticks are nanoseconds */
    if (self->to.header)
        self->to.header(self->to.self, &self->header);
    if (SESSIONS[self->role])
        write_state(self, self->role, 0, TP_OWN_SESSION_STARTED);
    /* Readers look for a sign of requests only among a trace's first events. */
    if (self->role == TP_FEED_SNAPSHOT && self->plan->requests)
        write_state(self, TP_FEED_REQUESTS, 0, TP_OWN_SESSION_PLANNED);
    /* The runtime's sampler takes its first stacks as it starts. */
    self->wants_stop = self->role == TP_FEED_STACKS;
}

static void on_loss(void *context, uint64_t capture_thread, uint64_t count, int64_t time_ns)
{
    const tp_feed_filter *self = context;
    if (self->stalls && self->role == TP_FEED_REQUESTS)
        tp_stall_detector_forget(self->stalls);
    if (self->to.loss && !self->is_over_budget)
        self->to.loss(self->to.self, capture_thread, count, time_ns);
}

static void on_watermark(void *context, int64_t time_ns)
{
    const tp_feed_filter *self = context;
    if (self->to.watermark)
        self->to.watermark(self->to.self, time_ns);
}

static void on_thread_name(void *context, uint64_t thread, const char *name)
{
    const tp_feed_filter *self = context;
    if (self->to.thread_name)
        self->to.thread_name(self->to.self, thread, name);
}

static void on_end(void *context, const tp_trace *trace)
{
    const tp_feed_filter *self = context;
    if (self->to.end)
        self->to.end(self->to.self, trace);
}

tp_sink tp_feed_filter_open(tp_feed_filter *filter, const tp_plan *plan, tp_feed_role role,
                            tp_feed *feed, tp_sink to)
{
    *filter = (tp_feed_filter){.plan = plan,
                               .role = role,
                               .to = to,
                               .budget = tp_event_budget_of(events_per_s(plan, role))};
    filter->first.to = (tp_sink){.self = filter,
                                 .header = on_header,
                                 .wants = wants,
                                 .event = on_event,
                                 .loss = on_loss,
                                 .watermark = on_watermark,
                                 .thread_name = on_thread_name,
                                 .end = on_end};
    feed->wants_stop = &filter->wants_stop;
    return tp_event_filter_sink(&filter->first);
}

void tp_feed_filter_free(tp_feed_filter *filter)
{
    TP_VEC_FREE(filter->kinds);
    tp_map_free(&filter->stacked_threads);
    tp_buffer_free(&filter->payload);
    tp_buffer_free(&filter->text);
    tp_buffer_free(&filter->masked);
}
