#include "tool/query/spans.h"

#include "tool/base/text.h"
#include "tool/model/request_events.h"
#include "tool/query/event_selector.h"

enum {
    OPCODE_START = 1,
    OPCODE_STOP = 2,
    MOST_OPEN_EDGES = 1 << 20, /* beyond this they all count as unpaired */
};

typedef struct span_schema {
    uint32_t kind;
    bool is_start;
    bool stops_in_parent; /* its stop carries the id of the activity that holds it */
} span_schema;

/* A start that awaits its stop. Or a stop that awaits its start, which another thread wrote and the
 * file has later. */
typedef struct span_edge {
    int64_t time_ns;
    uint32_t kind;
    uint32_t below; /* the edge before it with the same key: an index + 1, or 0 */
    bool is_start;
    bool is_selected;
} span_edge;

typedef struct span_pairer {
    tp_span_kinds kinds;
    const tp_query *query;
    bool with_runtime;
    tp_event_selector *selector; /* or NULL */
    tp_intern_table names;       /* "PROVIDER\0NAME"; the id is the kind */
    TP_VEC(span_schema) schemas;
    tp_map newest_edges; /* by key: an index + 1 */
    TP_VEC(span_edge) edges;
    TP_VEC(uint32_t) free_edges;
} span_pairer;

static uint32_t find_kind(span_pairer *self, const char *provider, const char *name, size_t length)
{
    tp_buffer key = {0};
    tp_buffer_put(&key, provider, strlen(provider) + 1);
    tp_buffer_put(&key, name, length - (length > 1 && strchr("/_.", name[length - 1])));
    if (key.failed)
        tp_out_of_memory();
    uint32_t kind = tp_intern(&self->names, key.bytes, key.size);
    const char *kept = tp_intern_lookup(&self->names, kind);
    if (kind == self->kinds.count)
        TP_PUSH(self->kinds, (tp_span_kind){.provider = kept, .name = kept + strlen(kept) + 1});
    tp_buffer_free(&key);
    return kind;
}

static size_t ending_length(const char *name, bool is_start)
{
    static const char *const ENDINGS[][4] = {{"Stop", "_stop", "End", "_end"},
                                             {"Start", "_start", "Begin", "_begin"}};
    for (size_t i = 0; i < TP_COUNT_OF(ENDINGS[0]); i++)
        if (tp_text_ends_with(name, ENDINGS[is_start][i]))
            return strlen(ENDINGS[is_start][i]);
    return 0;
}

static bool is_marked(const tp_schema *schema, bool is_start)
{
    return schema->opcode == (is_start ? OPCODE_START : OPCODE_STOP) ||
           tp_text_ends_with(schema->name, is_start ? "Start" : "Stop") ||
           tp_text_ends_with(schema->name, is_start ? "_start" : "_stop");
}

static bool wants(void *context, const tp_schema *schema)
{
    span_pairer *self = context;
    bool is_start = is_marked(schema, true);
    bool is_runtime = schema->source == TP_SOURCE_RUNTIME || schema->source == TP_SOURCE_PRIVATE;
    if ((!is_start && !is_marked(schema, false)) ||
        !(schema->source == TP_SOURCE_OTHER || (is_runtime && self->with_runtime)))
        return false;
    TP_EXTEND(self->schemas, (size_t)schema->index + 1);
    self->schemas.items[schema->index] =
        (span_schema){find_kind(self, schema->provider, schema->name,
                                strlen(schema->name) - ending_length(schema->name, is_start)),
                      is_start, strcmp(schema->provider, TP_NPGSQL_PROVIDER) == 0};
    return true;
}

/* The runtime's events carry whatever activity their thread has, which does not tell them apart. */
static const uint8_t *activity_of(const span_schema *schema, const tp_event *event)
{
    if (event->schema->source != TP_SOURCE_OTHER)
        return NULL;
    return schema->stops_in_parent && schema->is_start ? event->related_activity_id
                                                       : event->activity_id;
}

static uint64_t key_of(const span_schema *schema, const tp_event *event, const uint8_t *activity)
{
    uint64_t words[2] = {event->thread, 0};
    if (activity)
        memcpy(words, activity, sizeof words);
    uint64_t key = tp_hash_mix(0, (uint64_t)event->pid << 32 | schema->kind);
    return tp_hash_mix(tp_hash_mix(key, words[0]), words[1]);
}

static void forget_edges(span_pairer *self)
{
    size_t position = 0;
    for (const tp_map_entry *entry; (entry = tp_map_next(&self->newest_edges, &position));)
        for (uint64_t number = entry->value; number; number = self->edges.items[number - 1].below)
            self->kinds.items[self->edges.items[number - 1].kind].unpaired +=
                self->edges.items[number - 1].is_selected;
    tp_map_clear(&self->newest_edges);
    self->edges.count = self->free_edges.count = 0;
}

static void push_edge(span_pairer *self, uint64_t key, span_edge edge)
{
    if (self->free_edges.count == 0 && self->edges.count == MOST_OPEN_EDGES)
        forget_edges(self);
    if (self->free_edges.count == 0) {
        TP_PUSH(self->edges, edge);
        TP_PUSH(self->free_edges, (uint32_t)self->edges.count);
    }
    uint64_t *newest = tp_map_at(&self->newest_edges, key);
    edge.below = (uint32_t)*newest;
    *newest = self->free_edges.items[--self->free_edges.count];
    self->edges.items[*newest - 1] = edge;
}

static bool pair(span_pairer *self, uint64_t key, const span_edge *edge)
{
    uint64_t *newest = tp_map_find(&self->newest_edges, key);
    const span_edge *other = newest ? &self->edges.items[*newest - 1] : NULL;
    if (!other || other->is_start == edge->is_start)
        return false;
    const span_edge *start = edge->is_start ? edge : other;
    uint64_t duration_ns =
        (uint64_t)(edge->is_start ? other : edge)->time_ns - (uint64_t)start->time_ns;
    if (duration_ns > INT64_MAX)
        return false;
    if (start->is_selected)
        TP_PUSH(self->kinds.items[edge->kind].durations_ns, (int64_t)duration_ns);
    TP_PUSH(self->free_edges, (uint32_t)*newest);
    *newest = other->below;
    if (!other->below)
        tp_map_remove(&self->newest_edges, key);
    return true;
}

static void on_event(void *context, const tp_event *event)
{
    span_pairer *self = context;
    const span_schema *schema = &self->schemas.items[event->schema->index];
    const uint8_t *activity = activity_of(schema, event);
    uint64_t key = key_of(schema, event, activity);
    span_edge edge = {.time_ns = event->time_ns,
                      .kind = schema->kind,
                      .is_start = schema->is_start,
                      .is_selected = self->selector
                                         ? tp_event_selector_keeps(self->selector, event)
                                         : tp_filter_keeps_event(&self->query->filter, event)};
    if (pair(self, key, &edge))
        return;
    if (edge.is_start || activity)
        push_edge(self, key, edge);
    else
        self->kinds.items[edge.kind].unpaired += edge.is_selected;
}

static void begin(void *context, tp_pass *pass)
{
    span_pairer *self = context;
    if (pass->query->names_first)
        self->selector = tp_event_selector_for(pass);
    tp_pass_add(pass, (tp_sink){.self = self, .wants = wants, .event = on_event});
}

static void end(void *context, tp_pass *pass)
{
    (void)pass;
    span_pairer *self = context;
    if (self->selector)
        tp_event_selector_free(self->selector);
    self->selector = NULL;
}

static int by_falling_total(const void *left, const void *right)
{
    const tp_span_kind *a = left;
    const tp_span_kind *b = right;
    return a->total_ns != b->total_ns ? TP_COMPARE(b->total_ns, a->total_ns)
                                      : strcmp(a->name, b->name);
}

static void finish(void *context, tp_query *query)
{
    (void)query;
    span_pairer *self = context;
    forget_edges(self);
    TP_EACH (kind, self->kinds) {
        kind->count = kind->durations_ns.count;
        TP_EACH (duration_ns, kind->durations_ns)
            kind->total_ns = tp_add_times(kind->total_ns, *duration_ns);
        kind->latency = tp_latency_of(kind->durations_ns.items, kind->count);
        TP_VEC_FREE(kind->durations_ns);
    }
    TP_SORT(self->kinds, by_falling_total);
}

static void free_pairer(void *context)
{
    span_pairer *self = context;
    TP_EACH (kind, self->kinds)
        TP_VEC_FREE(kind->durations_ns);
    TP_VEC_FREE(self->kinds);
    TP_VEC_FREE(self->schemas);
    TP_VEC_FREE(self->edges);
    TP_VEC_FREE(self->free_edges);
    tp_map_free(&self->newest_edges);
    tp_intern_free(&self->names);
    free(self);
}

const tp_span_kinds *tp_query_spans(tp_query *query, bool with_runtime)
{
    span_pairer *self = tp_alloc(1, sizeof *self);
    self->query = query;
    self->with_runtime = with_runtime;
    tp_query_add_analysis(
        query,
        (tp_analysis){
            .self = self, .begin = begin, .end = end, .finish = finish, .free = free_pairer});
    return &self->kinds;
}
