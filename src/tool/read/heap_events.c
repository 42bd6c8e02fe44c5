#include "tool/read/heap_events.h"

#include "common/utf.h"
#include "tool/base/units.h"
#include "tool/model/runtime_events.h"
#include "tool/read/heap_linker.h"

#include <ctype.h>
#include <inttypes.h>

enum {
    ROOT_STACK = 0,
    ROOT_FINALIZER = 1,
    ROOT_HANDLE = 2,

    ROOT_PINNING = 0x1,
    ROOT_WEAK = 0x2,
    ROOT_REFERENCE_COUNTED = 0x8,

    STATIC_THREAD_LOCAL = 0x1,

    INSTANCE_ID_BYTES = 2,
    RECENT_TYPES = 251,
};

typedef struct runtime_type {
    uint64_t id;
    uint64_t module;
    const char *name; /* NULL until its event comes */
} runtime_type;

typedef struct static_field {
    uint64_t object;
    uint32_t type;
    bool thread_local;
    const char *name;
} static_field;

/* Node and edge events are numbered. Each node takes its edges in turn from one long sequence, so
 * after a gap in either nobody can tell whose edges are whose. */
typedef struct sequence {
    uint32_t next_index;
    bool broken;
} sequence;

struct tp_heap_events {
    tp_heap_graph *graph; /* until it is linked, its nodes' types index `types` */
    tp_heap_references references;
    TP_VEC(runtime_type) types;
    TP_VEC(static_field) statics;
    tp_map type_indexes;                 /* plus 1 */
    uint32_t recent_types[RECENT_TYPES]; /* likewise: a cache, since every object needs one */
    tp_map module_paths;                 /* an id in the graph's strings, plus 1 */
    tp_buffer scratch;

    sequence nodes;
    sequence edges;
    uint64_t edges_claimed; /* by the nodes so far */
    int64_t first_node_ns;
    int64_t latest_gc_end_ns;
    bool in_rundown;
    uint64_t lost;
};

tp_heap_events *tp_heap_events_new(void)
{
    tp_heap_events *events = tp_alloc(1, sizeof *events);
    events->graph = tp_heap_graph_new();
    events->first_node_ns = INT64_MAX;
    events->latest_gc_end_ns = INT64_MIN;
    return events;
}

void tp_heap_events_free(tp_heap_events *events)
{
    if (!events)
        return;
    tp_heap_graph_free(events->graph);
    tp_heap_references_free(&events->references);
    TP_VEC_FREE(events->types);
    TP_VEC_FREE(events->statics);
    tp_map_free(&events->type_indexes);
    tp_map_free(&events->module_paths);
    tp_buffer_free(&events->scratch);
    free(events);
}

size_t tp_heap_events_objects(const tp_heap_events *events)
{
    return events->graph->nodes.count;
}

/* By time, since the server collector's threads may deliver their events in any order. */
bool tp_heap_events_finished(const tp_heap_events *events)
{
    return events->latest_gc_end_ns >= events->first_node_ns;
}

static const char *read_text(tp_heap_events *events, tp_cursor *in)
{
    return tp_utf16_cstring(&events->scratch, tp_cursor_utf16z(in));
}

static uint32_t type_index(tp_heap_events *events, uint64_t id)
{
    uint32_t *recent = &events->recent_types[id % RECENT_TYPES];
    if (*recent != 0 && events->types.items[*recent - 1].id == id)
        return *recent - 1;
    uint64_t *index = tp_map_at(&events->type_indexes, id);
    if (*index == 0) {
        TP_PUSH(events->types, (runtime_type){.id = id});
        *index = events->types.count;
    }
    *recent = (uint32_t)*index;
    return *recent - 1;
}

/* List`1[System.Int32[]] becomes List<System.Int32[]>, as the stock tools have it. */
static const char *spell_as_csharp(tp_heap_graph *graph, const char *name)
{
    tp_buffer spelled = {0};
    bool in_rank = false;
    for (const char *at = name; *at; at++) {
        if (*at == '`' && isdigit((unsigned char)at[1])) {
            at += strspn(at + 1, "0123456789");
        } else if (*at == '[') {
            in_rank = at[1] == ']' || at[1] == ',' || at[1] == '*';
            tp_buffer_u8(&spelled, in_rank ? '[' : '<');
        } else if (*at == ']') {
            tp_buffer_u8(&spelled, in_rank ? ']' : '>');
            in_rank = false;
        } else {
            tp_buffer_u8(&spelled, (uint8_t)*at);
        }
    }
    const char *kept = tp_intern_string(&graph->strings, tp_buffer_cstring(&spelled));
    tp_buffer_free(&spelled);
    return kept;
}

static void read_types(tp_heap_events *events, tp_cursor *in)
{
    const size_t token_flags_and_kind_bytes = 9;
    uint32_t count = tp_cursor_u32(in);
    tp_cursor_skip(in, INSTANCE_ID_BYTES);
    for (; count > 0 && !in->failed; count--) {
        uint32_t index = type_index(events, tp_cursor_u64(in));
        events->types.items[index].module = tp_cursor_u64(in);
        tp_cursor_skip(in, token_flags_and_kind_bytes);
        const char *name = read_text(events, in);
        if (*name)
            events->types.items[index].name = spell_as_csharp(events->graph, name);
        tp_cursor_skip(in, tp_cursor_u32(in) * sizeof(uint64_t)); /* type arguments */
    }
}

static void read_module(tp_heap_events *events, tp_cursor *in)
{
    const size_t assembly_and_flags_bytes = 16;
    uint64_t id = tp_cursor_u64(in);
    tp_cursor_skip(in, assembly_and_flags_bytes);
    uint32_t path = tp_intern_text(&events->graph->strings, read_text(events, in));
    *tp_map_at(&events->module_paths, id) = (uint64_t)path + 1;
}

/* Returns the number of entries, all of which are there. */
static uint32_t read_bulk_header(tp_cursor *in, size_t entry_bytes, sequence *numbering)
{
    uint32_t index = tp_cursor_u32(in);
    uint32_t count = tp_cursor_u32(in);
    tp_cursor_skip(in, INSTANCE_ID_BYTES);
    if (count > tp_cursor_left(in) / entry_bytes)
        tp_cursor_fail(in);
    if (numbering) {
        numbering->broken |= in->failed || index != numbering->next_index;
        numbering->next_index = index + 1;
    }
    return in->failed ? 0 : count;
}

static void add_object(tp_heap_events *events, uint64_t address, uint64_t bytes, uint64_t type)
{
    tp_heap_graph *graph = events->graph;
    size_t count = graph->nodes.count;
    uint32_t edges_end = (uint32_t)events->edges_claimed;
    if (count > 0 && graph->addresses.items[count - 1] == address) {
        /* Mono may list an object with many references in several parts. */
        graph->nodes.items[count - 1].edges_end = edges_end;
    } else if (count < TP_HEAP_MAX_NODES) {
        (void)tp_heap_graph_add_node(graph,
                                     (tp_heap_node){bytes, type_index(events, type), edges_end});
        TP_PUSH(graph->addresses, address);
    } else {
        tp_heap_graph_set_defect(graph, "it has more than 2 billion objects");
    }
}

static void read_nodes(tp_heap_events *events, tp_cursor *in, uint32_t pointer_bytes)
{
    uint32_t count = read_bulk_header(in, pointer_bytes + 3 * sizeof(uint64_t), &events->nodes);
    for (; count > 0; count--) {
        uint64_t address = tp_cursor_pointer(in, pointer_bytes);
        uint64_t bytes = tp_cursor_u64(in);
        uint64_t type = tp_cursor_u64(in);
        uint64_t edge_count = tp_cursor_u64(in);
        events->nodes.broken |= edge_count > TP_HEAP_MAX_EDGES - events->edges_claimed;
        if (!events->nodes.broken)
            events->edges_claimed += edge_count;
        add_object(events, address, bytes, type);
    }
}

static void read_edges(tp_heap_events *events, tp_cursor *in, uint32_t pointer_bytes)
{
    uint32_t count = read_bulk_header(in, pointer_bytes + sizeof(uint32_t), &events->edges);
    for (; count > 0 && !events->edges.broken; count--) {
        TP_PUSH(events->references.targets, tp_cursor_pointer(in, pointer_bytes));
        tp_cursor_skip(in, sizeof(uint32_t)); /* the field, which no runtime fills in */
    }
}

static const char *name_other_root(uint8_t kind, uint32_t flags)
{
    if (flags & ROOT_REFERENCE_COUNTED)
        return "[COM/WinRT Objects]";
    if (kind == ROOT_FINALIZER)
        return TP_HEAP_FINALIZER_QUEUE;
    if (kind == ROOT_HANDLE)
        return flags & ROOT_PINNING ? "[pinning Handles]" : "[strong Handles]";
    return "[other Handles]";
}

static void read_roots(tp_heap_events *events, tp_cursor *in, uint32_t pointer_bytes)
{
    size_t entry_bytes = 2 * (size_t)pointer_bytes + sizeof(uint8_t) + sizeof(uint32_t);
    for (uint32_t count = read_bulk_header(in, entry_bytes, NULL); count > 0; count--) {
        tp_heap_root root = {NULL, TP_HEAP_LOCALS, tp_cursor_pointer(in, pointer_bytes)};
        uint8_t kind = tp_cursor_u8(in);
        uint32_t flags = tp_cursor_u32(in);
        tp_cursor_skip(in, pointer_bytes); /* the root's own id */
        if (kind != ROOT_STACK)
            root = (tp_heap_root){TP_HEAP_OTHER_ROOTS, name_other_root(kind, flags), root.object};
        if (!(flags & ROOT_WEAK))
            TP_PUSH(events->references.roots, root);
    }
}

static void read_dependents(tp_heap_events *events, tp_cursor *in, uint32_t pointer_bytes)
{
    for (uint32_t count = read_bulk_header(in, 3 * (size_t)pointer_bytes, NULL); count > 0;
         count--) {
        tp_heap_dependent entry;
        entry.key = tp_cursor_pointer(in, pointer_bytes);
        entry.value = tp_cursor_pointer(in, pointer_bytes);
        tp_cursor_skip(in, pointer_bytes); /* the handle */
        TP_PUSH(events->references.dependents, entry);
    }
}

static void read_statics(tp_heap_events *events, tp_cursor *in)
{
    uint32_t count = tp_cursor_u32(in);
    tp_cursor_skip(in, sizeof(uint64_t) + INSTANCE_ID_BYTES); /* the app domain */
    for (; count > 0 && !in->failed; count--) {
        static_field field;
        tp_cursor_skip(in, sizeof(uint64_t)); /* the field's address */
        field.object = tp_cursor_u64(in);
        field.type = type_index(events, tp_cursor_u64(in));
        field.thread_local = tp_cursor_u32(in) & STATIC_THREAD_LOCAL;
        field.name = tp_intern_string(&events->graph->strings, read_text(events, in));
        TP_PUSH(events->statics, field);
    }
}

static void read_gc_end(tp_heap_events *events, tp_cursor *in, const tp_event *event)
{
    tp_cursor_skip(in, sizeof(uint32_t)); /* its number */
    if (tp_cursor_u32(in) == TP_GC_OLDEST_GENERATION)
        events->latest_gc_end_ns = TP_MAX(events->latest_gc_end_ns, event->time_ns);
}

static void read_snapshot_event(tp_heap_events *events, const tp_event *event, tp_cursor *in)
{
    switch (event->schema->id) {
    case TP_RUNTIME_GC_END:
        read_gc_end(events, in, event);
        break;
    case TP_RUNTIME_BULK_NODE:
        events->first_node_ns = TP_MIN(events->first_node_ns, event->time_ns);
        events->graph->pointer_bytes = event->pointer_bytes;
        events->graph->pid = event->pid;
        read_nodes(events, in, event->pointer_bytes);
        break;
    case TP_RUNTIME_BULK_EDGE:
        read_edges(events, in, event->pointer_bytes);
        break;
    case TP_RUNTIME_BULK_ROOT:
        read_roots(events, in, event->pointer_bytes);
        break;
    case TP_RUNTIME_BULK_DEPENDENT:
        read_dependents(events, in, event->pointer_bytes);
        break;
    default:
        read_statics(events, in);
        break;
    }
}

static bool is_module(const tp_schema *schema)
{
    return tp_schema_is(schema, TP_SOURCE_RUNTIME, TP_RUNTIME_MODULE_LOAD) ||
           tp_schema_is(schema, TP_SOURCE_RUNDOWN, TP_RUNDOWN_MODULE);
}

static bool is_rundown_bracket(const tp_schema *schema)
{
    return schema->source == TP_SOURCE_RUNDOWN &&
           (schema->id == TP_RUNDOWN_BEGINS || schema->id == TP_RUNDOWN_ENDS);
}

static bool wants(void *self, const tp_schema *schema)
{
    (void)self;
    uint32_t id = schema->id;
    bool is_bulk = id >= TP_RUNTIME_BULK_TYPE && id <= TP_RUNTIME_BULK_EDGE;
    return is_module(schema) || is_rundown_bracket(schema) ||
           (schema->source == TP_SOURCE_RUNTIME &&
            (is_bulk || id == TP_RUNTIME_BULK_STATIC || id == TP_RUNTIME_GC_END));
}

static void on_event(void *self, const tp_event *event)
{
    tp_heap_events *events = self;
    tp_cursor in = tp_event_payload(event);
    if (is_module(event->schema))
        read_module(events, &in);
    else if (is_rundown_bracket(event->schema))
        events->in_rundown = event->schema->id == TP_RUNDOWN_BEGINS;
    else if (event->schema->id == TP_RUNTIME_BULK_TYPE)
        read_types(events, &in);
    else if (!tp_heap_events_finished(events) || event->time_ns <= events->latest_gc_end_ns)
        read_snapshot_event(events, event, &in);
    if (in.failed)
        tp_heap_graph_set_defect(events->graph, "one of its events is damaged");
}

/* Mono in a browser drops the tail of its rundown, which is no part of the snapshot. Any other loss
 * may be, however late it comes to light. */
static void on_loss(void *self, uint64_t capture_thread, uint64_t count, int64_t time_ns)
{
    (void)capture_thread;
    (void)time_ns;
    tp_heap_events *events = self;
    if (!events->in_rundown)
        events->lost += count;
}

static void on_end(void *self, const tp_trace *trace)
{
    tp_heap_events *events = self;
    tp_heap_graph *graph = events->graph;
    int64_t taken_ns = 0;
    if (!__builtin_add_overflow(trace->header.start_unix_ns, events->first_node_ns, &taken_ns))
        graph->taken_unix_ns = taken_ns;
    if (events->lost > 0) {
        char *reason = tp_format("the runtime dropped %s event%s when its buffer was full",
                                 tp_show_count(events->lost).text, tp_plural(events->lost));
        tp_heap_graph_set_defect(graph, reason);
        free(reason);
    }
    if (!tp_heap_events_finished(events))
        tp_heap_graph_set_defect(graph, "the recording ends before the snapshot does");
    if (events->nodes.broken || events->edges.broken ||
        events->edges_claimed != events->references.targets.count)
        tp_heap_graph_set_defect(graph, "some of its objects or references are missing");
}

tp_sink tp_heap_events_sink(tp_heap_events *events)
{
    return (tp_sink){
        .self = events, .wants = wants, .event = on_event, .loss = on_loss, .end = on_end};
}

static const char *keep(tp_heap_graph *graph, char *text)
{
    const char *kept = tp_intern_string(&graph->strings, text);
    free(text);
    return kept;
}

static void name_types(tp_heap_events *events)
{
    tp_heap_graph *graph = events->graph;
    uint32_t *renumbered = tp_alloc(events->types.count, sizeof *renumbered);
    for (size_t i = 0; i < events->types.count; i++) {
        runtime_type *type = &events->types.items[i];
        if (!type->name)
            type->name = keep(graph, tp_format(TP_HEAP_UNNAMED_PREFIX "0x%" PRIx64 "]", type->id));
        uint64_t path = tp_map_get(&events->module_paths, type->module);
        renumbered[i] = tp_heap_graph_add_type(
            graph, type->name, path ? tp_intern_lookup(&graph->strings, (uint32_t)path - 1) : "");
    }
    TP_EACH (node, graph->nodes)
        node->type = renumbered[node->type];
    free(renumbered);
}

static void name_statics(tp_heap_events *events)
{
    TP_EACH (field, events->statics) {
        const char *type = events->types.items[field->type].name;
        tp_heap_root root = {
            field->thread_local ? "[thread static vars]" : "[static vars]",
            keep(events->graph, tp_format(TP_HEAP_STATIC_PREFIX "%s.%s]", type, field->name)),
            field->object,
        };
        TP_PUSH(events->references.roots, root);
    }
}

tp_heap_graph *tp_heap_events_graph(tp_heap_events *events)
{
    tp_heap_graph *graph = events->graph;
    if (graph->nodes.count == 0)
        return NULL;
    name_types(events);
    name_statics(events);
    tp_heap_link(graph, &events->references);
    events->graph = NULL;
    return graph;
}
