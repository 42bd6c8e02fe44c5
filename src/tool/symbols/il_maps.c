#include "tool/symbols/il_maps.h"

#include "tool/model/runtime_events.h"

enum {

    LONGEST_EPILOG_BYTES = 32,
    MAX_PLAIN_ROWS = 7000, /* the runtime drops the rest without a word */
    RICH_ROW_BYTES = 13,
    RICH_NODE_BYTES = 20,
    MAX_RICH_BYTES = 64 << 20,
};

static const uint32_t last_chunk = 1U << 31;

/* A map has no address, and before .NET 9 nothing in it tells one tier of a method from another.
 * But a thread writes it right after its method's event, or right before in the final rundown. */
typedef struct map_thread {
    uint64_t method_id; /* of the latest method event, or 0 */
    uint64_t start;
    bool has_map;
    tp_buffer early_map; /* waits for its method */
    tp_buffer chunks;
    uint32_t next_chunk;
} map_thread;

static map_thread *known_state(const tp_il_maps *maps, uint64_t thread)
{
    return (map_thread *)(uintptr_t)tp_map_get(&maps->threads, thread);
}

static map_thread *state_of(tp_il_maps *maps, uint64_t thread)
{
    if (!known_state(maps, thread))
        *tp_map_at(&maps->threads, thread) = (uintptr_t)tp_alloc(1, sizeof(map_thread));
    return known_state(maps, thread);
}

void tp_il_maps_loss(tp_il_maps *maps, uint64_t thread)
{
    map_thread *state = known_state(maps, thread);
    if (!state)
        return;
    tp_buffer_free(&state->early_map);
    tp_buffer_free(&state->chunks);
    *state = (map_thread){0};
}

void tp_il_maps_free(tp_il_maps *maps)
{
    const tp_map_entry *entry;
    for (size_t position = 0; (entry = tp_map_next(&maps->threads, &position));) {
        tp_il_maps_loss(maps, entry->key);
        free(known_state(maps, entry->key));
    }
    tp_map_free(&maps->threads);
    tp_history_free(&maps->plain);
    tp_history_free(&maps->rich);
    tp_history_free(&maps->methods);
    tp_history_free(&maps->types);
}

static uint64_t leading_id(tp_cursor payload)
{
    return tp_cursor_u64(&payload);
}

static map_thread *read_method(tp_il_maps *maps, const tp_event *event)
{
    map_thread *state = state_of(maps, event->thread);
    tp_cursor payload = tp_event_payload(event);
    state->method_id = tp_cursor_u64(&payload);
    tp_cursor_skip(&payload, sizeof(uint64_t)); /* module */
    state->start = tp_cursor_u64(&payload);
    state->has_map = false;
    return state;
}

/* Mono puts all of a method at IL offset 0. A real map has a prolog too. */
static bool is_placeholder(tp_cursor map)
{
    tp_cursor_skip(&map, 2 * sizeof(uint64_t) + 1); /* method, code version, extent */
    return tp_cursor_u16(&map) == 1 && tp_cursor_i32(&map) == 0;
}

static void take_map(tp_il_maps *maps, const tp_event *event, tp_cursor map)
{
    map_thread *state = state_of(maps, event->thread);
    if (state->has_map || state->method_id == 0 || leading_id(map) != state->method_id)
        return;
    bool is_real = !is_placeholder(map);
    if (is_real)
        tp_history_add(&maps->plain, event, state->start, map);
    maps->has_maps |= is_real;
    maps->has_placeholders = !maps->has_maps;
    state->has_map = true;
}

static void on_method(tp_il_maps *maps, const tp_event *event)
{
    (void)read_method(maps, event);
}

static void on_map(tp_il_maps *maps, const tp_event *event)
{
    take_map(maps, event, tp_event_payload(event));
}

static void on_final_map(tp_il_maps *maps, const tp_event *event)
{
    tp_buffer *early_map = &state_of(maps, event->thread)->early_map;
    tp_buffer_clear(early_map);
    tp_buffer_put(early_map, event->payload, event->payload_bytes);
}

static void on_final_method(tp_il_maps *maps, const tp_event *event)
{
    map_thread *state = read_method(maps, event);
    take_map(maps, event, tp_buffer_cursor(&state->early_map));
    tp_buffer_clear(&state->early_map);
}

static void on_rich_chunk(tp_il_maps *maps, const tp_event *event)
{
    map_thread *state = state_of(maps, event->thread);
    tp_cursor payload = tp_event_payload(event);
    tp_cursor_skip(&payload, sizeof(uint16_t)); /* runtime instance */
    uint64_t method_id = tp_cursor_u64(&payload);
    tp_cursor_skip(&payload, 2 * sizeof(uint64_t)); /* code and IL versions */
    uint32_t chunk = tp_cursor_u32(&payload);
    uint32_t size = tp_cursor_u32(&payload);
    const uint8_t *bytes = tp_cursor_take(&payload, size);

    if ((chunk & ~last_chunk) == 0) {
        tp_buffer_clear(&state->chunks);
        tp_buffer_u64(&state->chunks, method_id);
        state->next_chunk = 0;
    }
    if (payload.failed || method_id != state->method_id ||
        event->pointer_bytes != sizeof(uint64_t) || (chunk & ~last_chunk) != state->next_chunk ||
        state->chunks.size > MAX_RICH_BYTES)
        return;
    tp_buffer_put(&state->chunks, bytes, size);
    state->next_chunk++;
    if (chunk & last_chunk) {
        tp_history_add(&maps->rich, event, state->start, tp_buffer_cursor(&state->chunks));
        state->next_chunk = 0;
    }
}

static void on_method_details(tp_il_maps *maps, const tp_event *event)
{
    tp_cursor payload = tp_event_payload(event);
    uint64_t method_id = tp_cursor_u64(&payload);
    tp_cursor type_and_token = tp_cursor_split(&payload, sizeof(uint64_t) + sizeof(uint32_t));
    tp_history_update(&maps->methods, event, method_id, type_and_token);
}

/* A method's details name only its loader module, which for a generic instance may be that of a
 * type argument. Its type's event names the module to which its token belongs. */
static void on_types(tp_il_maps *maps, const tp_event *event)
{
    tp_cursor payload = tp_event_payload(event);
    uint32_t count = tp_cursor_u32(&payload);
    tp_cursor_skip(&payload, sizeof(uint16_t)); /* runtime instance */
    for (; count > 0 && !payload.failed; count--) {
        uint64_t type_id = tp_cursor_u64(&payload);
        tp_cursor module_id = tp_cursor_split(&payload, sizeof(uint64_t));
        tp_cursor_skip(&payload, 2 * sizeof(uint32_t) + 1); /* token, flags, element type */
        (void)tp_cursor_utf16z(&payload);
        tp_cursor_skip(&payload, (uint64_t)tp_cursor_u32(&payload) * sizeof(uint64_t));
        if (!payload.failed)
            tp_history_update(&maps->types, event, type_id, module_id);
    }
}

typedef void map_handler(tp_il_maps *maps, const tp_event *event);

static map_handler *handler_of(const tp_schema *schema)
{
    static const struct {
        tp_source source;
        uint32_t id;
        map_handler *handle;
    } handlers[] = {
        {TP_SOURCE_RUNTIME, TP_RUNTIME_METHOD_LOAD, on_method},
        {TP_SOURCE_RUNTIME, TP_RUNTIME_IL_MAP, on_map},
        {TP_SOURCE_RUNTIME, TP_RUNTIME_METHOD_DETAILS, on_method_details},
        {TP_SOURCE_RUNTIME, TP_RUNTIME_BULK_TYPE, on_types},
        {TP_SOURCE_RUNDOWN, TP_RUNDOWN_METHOD_AT_START, on_method},
        {TP_SOURCE_RUNDOWN, TP_RUNDOWN_IL_MAP_AT_START, on_map},
        {TP_SOURCE_RUNDOWN, TP_RUNDOWN_IL_MAP, on_final_map},
        {TP_SOURCE_RUNDOWN, TP_RUNDOWN_METHOD, on_final_method},
        {TP_SOURCE_PRIVATE, TP_PRIVATE_RICH_DEBUG_INFO, on_rich_chunk},
    };
    for (size_t i = 0; i < TP_COUNT_OF(handlers); i++)
        if (tp_schema_is(schema, handlers[i].source, handlers[i].id))
            return handlers[i].handle;
    return NULL;
}

bool tp_il_maps_wants(const tp_schema *schema)
{
    return handler_of(schema) != NULL;
}

void tp_il_maps_event(tp_il_maps *maps, const tp_event *event)
{
    map_handler *handle = handler_of(event->schema);
    if (handle)
        handle(maps, event);
}

/* Finds the earliest record of this very method, and leaves `bytes` after the method's id. */
static const tp_history_record *find_record(const tp_history *history, const tp_code *code,
                                            tp_cursor *bytes)
{
    tp_records records = tp_history_of_code(history, code);
    TP_EACH (record, records) {
        *bytes = record->bytes;
        if (tp_cursor_u64(bytes) == code->method_id)
            return record;
    }
    return NULL;
}

/* Of rows at one offset the last counts: the others are statements that became no code. */
static int compare_rows(const void *left, const void *right)
{
    const tp_il_row *a = left;
    const tp_il_row *b = right;
    if (a->native_offset != b->native_offset)
        return TP_COMPARE(a->native_offset, b->native_offset);
    return TP_COMPARE(a->order, b->order);
}

/* A statement wins over the other kinds of row at its offset. */
static void add_row(tp_il_rows *rows, tp_il_row row)
{
    row.order = row.il_offset < 0 ? 0 : (uint32_t)rows->count + 1;
    if (row.il_offset >= TP_IL_EPILOG)
        TP_PUSH(*rows, row);
}

void tp_il_body_add(tp_il_body *body, uint32_t native_offset, int32_t il_offset)
{
    add_row(&body->plain, (tp_il_row){.native_offset = native_offset, .il_offset = il_offset});
}

void tp_il_body_finish(tp_il_body *body)
{
    TP_SORT(body->plain, compare_rows);
    body->plain_end = body->first_epilog = body->first_handler = UINT32_MAX;
    TP_EACH (row, body->plain) {
        if (row->il_offset >= 0)
            tp_map_at(&body->mapped, (uint32_t)row->il_offset);
        if (row->il_offset == TP_IL_PROLOG && row->native_offset > 0)
            body->first_handler = TP_MIN(body->first_handler, row->native_offset);
        if (row->il_offset == TP_IL_EPILOG)
            body->first_epilog = TP_MIN(body->first_epilog, row->native_offset);
    }
}

static void read_plain(tp_cursor map, tp_il_body *body)
{
    tp_cursor_skip(&map, sizeof(uint64_t) + 1); /* code version, extent */
    uint16_t count = tp_cursor_u16(&map);
    tp_cursor il_offsets = tp_cursor_split(&map, count * sizeof(int32_t));
    tp_cursor native_offsets = tp_cursor_split(&map, count * sizeof(uint32_t));
    for (unsigned i = 0; i < count && !map.failed; i++)
        tp_il_body_add(body, tp_cursor_u32(&native_offsets), tp_cursor_i32(&il_offsets));
    tp_il_body_finish(body);
    if (count >= MAX_PLAIN_ROWS && body->plain.count > 0)
        body->plain_end = body->plain.items[body->plain.count - 1].native_offset;
}

static void identify(const tp_il_maps *maps, const tp_history_record *tree, tp_inline_node *node)
{
    const tp_history_record *method =
        tp_history_nearest(&maps->methods, tree->pid, node->method_id, tree->time_ns);
    if (!method)
        return;
    tp_cursor details = method->bytes;
    const tp_history_record *type =
        tp_history_nearest(&maps->types, tree->pid, tp_cursor_u64(&details), tree->time_ns);
    if (!type)
        return;
    node->token = tp_cursor_u32(&details);
    node->module_id = leading_id(type->bytes);
}

/* Each node names its first child and its next sibling. False unless that makes a tree. */
static bool read_nodes(tp_cursor nodes, tp_il_body *body)
{
    TP_EXTEND(body->nodes, tp_cursor_left(&nodes) / RICH_NODE_BYTES);
    size_t count = body->nodes.count;
    bool *reached = tp_alloc(count + 1, sizeof *reached);
    uint32_t *queue = tp_alloc(count + 1, sizeof *queue); /* it starts with node 0 */
    size_t queued = 1;
    bool valid = count > 0;
    for (size_t done = 0; done < queued && valid; done++) {
        uint32_t index = queue[done];
        tp_cursor node = tp_cursor_slice(nodes, (uint64_t)index * RICH_NODE_BYTES, RICH_NODE_BYTES);
        body->nodes.items[index].method_id = tp_cursor_u64(&node);
        tp_cursor_skip(&node, sizeof(uint32_t)); /* the call's IL offset, which is garbage */
        const uint32_t parents[] = {index, body->nodes.items[index].parent};
        for (size_t link = 0; link < TP_COUNT_OF(parents) && valid; link++) {
            uint32_t next = tp_cursor_u32(&node);
            valid = next < count && !reached[next];
            if (valid && next != 0) {
                reached[next] = true;
                body->nodes.items[next].parent = parents[link];
                queue[queued++] = next;
            }
        }
    }
    free(queue);
    free(reached);
    return valid;
}

static bool read_rich(tp_cursor map, tp_il_body *body)
{
    uint64_t node_count = tp_cursor_u32(&map);
    uint64_t row_count = tp_cursor_u32(&map);
    tp_cursor nodes = tp_cursor_split(&map, node_count * RICH_NODE_BYTES);
    tp_cursor rows = tp_cursor_split(&map, row_count * RICH_ROW_BYTES);
    if (map.failed || !read_nodes(nodes, body))
        return false;
    while (tp_cursor_left(&rows) > 0) {
        tp_il_row row = {.il_offset = tp_cursor_i32(&rows)};
        row.node = tp_cursor_u32(&rows);
        row.native_offset = tp_cursor_u32(&rows);
        tp_cursor_skip(&rows, 1); /* what kind of place it is */
        if (row.node >= node_count)
            return false;
        add_row(&body->rich, row);
    }
    TP_SORT(body->rich, compare_rows);
    return true;
}

void tp_il_maps_find(const tp_il_maps *maps, const tp_code *code, tp_il_body *body)
{
    *body = (tp_il_body){.plain_end = UINT32_MAX};
    tp_cursor map;
    if (find_record(&maps->plain, code, &map))
        read_plain(map, body);
    const tp_history_record *tree = find_record(&maps->rich, code, &map);
    if (!tree)
        return;
    if (!read_rich(map, body))
        body->rich.count = body->nodes.count = 0;
    TP_EACH (node, body->nodes)
        identify(maps, tree, node);
}

void tp_il_body_free(tp_il_body *body)
{
    TP_VEC_FREE(body->plain);
    TP_VEC_FREE(body->rich);
    TP_VEC_FREE(body->nodes);
    tp_map_free(&body->mapped);
}

/* How many rows start at or before the offset. */
static size_t rows_up_to(const tp_il_rows *rows, uint32_t native_offset)
{
    size_t count = 0;
    for (size_t high = rows->count; count < high;) {
        size_t middle = count + (high - count) / 2;
        if (rows->items[middle].native_offset <= native_offset)
            count = middle + 1;
        else
            high = middle;
    }
    return count;
}

static int32_t next_in_method(const tp_il_rows *rows, size_t first)
{
    for (size_t i = first; i < rows->count; i++)
        if (rows->items[i].node == 0 && rows->items[i].il_offset >= 0)
            return rows->items[i].il_offset;
    return TP_IL_UNKNOWN;
}

/* The method's prolog belongs to its first statement, and a handler's to the handler's. Other code
 * without a statement stays with the one before it. */
static int32_t latest_in_node(const tp_il_rows *rows, size_t count, uint32_t node)
{
    for (size_t i = count; i-- > 0;) {
        const tp_il_row *row = &rows->items[i];
        if (row->node == node && row->il_offset >= 0)
            return row->il_offset;
        if (row->node == node && row->il_offset == TP_IL_PROLOG)
            return row->native_offset == 0 ? 0 : TP_MAX(next_in_method(rows, i), 0);
    }
    return TP_IL_UNKNOWN;
}

static uint32_t innermost_node(const tp_il_rows *rows, size_t count)
{
    while (count-- > 0)
        if (rows->items[count].il_offset >= 0 || rows->items[count].il_offset == TP_IL_PROLOG)
            return rows->items[count].node;
    return 0;
}

static tp_il_region_kind kind_at(const tp_il_body *body, size_t count, uint32_t native_offset,
                                 bool is_call)
{
    const tp_il_row *last = &body->plain.items[count - 1];
    /* Blocks that have no row can follow an epilog, which itself makes no call. */
    for (size_t i = count; i-- > 0 && body->plain.items[i].native_offset == last->native_offset;)
        if (body->plain.items[i].il_offset == TP_IL_EPILOG)
            return is_call || native_offset - last->native_offset >= LONGEST_EPILOG_BYTES
                       ? TP_IL_REGION_RARE
                       : TP_IL_REGION_FRAME;
    if (last->il_offset == TP_IL_UNKNOWN)
        return native_offset > body->first_epilog ? TP_IL_REGION_RARE : TP_IL_REGION_SILENT;
    if (last->il_offset == TP_IL_PROLOG)
        return is_call ? TP_IL_REGION_SILENT : TP_IL_REGION_FRAME;
    return TP_IL_REGION_MAPPED;
}

tp_il_region tp_il_body_region(const tp_il_body *body, uint32_t native_offset, bool is_call)
{
    size_t count = rows_up_to(&body->plain, native_offset);
    int32_t il_offset = latest_in_node(&body->plain, count, 0);
    return (tp_il_region){count > 0 ? kind_at(body, count, native_offset, is_call)
                                    : TP_IL_REGION_SILENT,
                          TP_MAX(il_offset, 0), next_in_method(&body->plain, count),
                          native_offset >= body->first_handler};
}

size_t tp_il_body_positions(const tp_il_body *body, uint32_t native_offset,
                            tp_il_position *positions, size_t capacity)
{
    size_t rich_count = rows_up_to(&body->rich, native_offset);
    size_t depth = 0;
    for (uint32_t node = innermost_node(&body->rich, rich_count); node != 0 && depth + 1 < capacity;
         node = body->nodes.items[node].parent)
        positions[depth++] = (tp_il_position){node, latest_in_node(&body->rich, rich_count, node)};

    int32_t own = body->plain.count > 0 && native_offset < body->plain_end
                      ? latest_in_node(&body->plain, rows_up_to(&body->plain, native_offset), 0)
                      : latest_in_node(&body->rich, rich_count, 0);
    positions[depth] = (tp_il_position){0, own};
    return depth + 1;
}
