/* Gives a chunk the names, out of the cache, of what its events mention. */
#include "tool/watch/name_cache_private.h"

#include "common/clr_events.h"
#include "common/own_events.h"

/* The value of a mention. */
enum {
    MENTIONED = 1,
    MENTIONED_BY_RUNTIME = 2, /* so the address is in managed code */
    LOOKED_UP = 4,
};

static void mention(tp_mentions *mentions, tp_map *set, uint64_t id, uint64_t how)
{
    uint64_t *value = tp_map_at(set, id);
    if ((*value & how) == how)
        return;
    *value = (*value | how) & ~(uint64_t)LOOKED_UP;
    mentions->has_new = true;
}

void tp_mentions_add(tp_mentions *mentions, const tp_event *event, bool is_sampler)
{
    mention(mentions, &mentions->threads, event->thread, MENTIONED);
    for (uint32_t i = 0; event->stack && i < event->stack->depth; i++)
        mention(mentions, &mentions->addresses, event->stack->addresses[i],
                is_sampler ? MENTIONED : MENTIONED | MENTIONED_BY_RUNTIME);
    if (tp_schema_is(event->schema, TP_SOURCE_RUNTIME, TP_RUNTIME_METHOD_LOAD) ||
        tp_schema_is(event->schema, TP_SOURCE_RUNTIME, TP_RUNTIME_METHOD_UNLOAD) ||
        tp_schema_is(event->schema, TP_SOURCE_RUNDOWN, TP_RUNDOWN_METHOD))
        mention(mentions, &mentions->modules, tp_method_head_of(tp_event_payload(event)).module_id,
                MENTIONED);
}

static void reset_set(tp_map *set)
{
    const tp_map_entry *entry;
    for (size_t position = 0; (entry = tp_map_next(set, &position));)
        *tp_map_find(set, entry->key) &= ~(uint64_t)LOOKED_UP;
}

void tp_mentions_reset(tp_mentions *mentions)
{
    reset_set(&mentions->addresses);
    reset_set(&mentions->threads);
    reset_set(&mentions->modules);
    tp_map_clear(&mentions->written);
    mentions->has_new = true;
}

void tp_mentions_free(tp_mentions *mentions)
{
    tp_map_free(&mentions->addresses);
    tp_map_free(&mentions->threads);
    tp_map_free(&mentions->modules);
    tp_map_free(&mentions->written);
}

typedef struct name_batch {
    tp_name_cache *cache;
    tp_mentions *mentions;
    const tp_name_output *out;
    TP_VEC(tp_code_range) ranges; /* to write */
} name_batch;

/* Returns the payload, which lasts until the next one is written. */
static tp_event write_payload(tp_name_cache *cache, tp_payload_id id, const tp_sink *sink,
                              int64_t time_ns)
{
    uint16_t index;
    tp_cursor payload = tp_payload_store_get(&cache->store, id, &index);
    tp_event event = {.schema = &cache->schemas.items[index],
                      .time_ns = time_ns,
                      .thread = TP_OWN_NO_THREAD,
                      .capture_thread = TP_OWN_NO_THREAD,
                      .pid = cache->pid,
                      .pointer_bytes = cache->pointer_bytes,
                      .payload = payload.at,
                      .payload_bytes = (uint32_t)tp_cursor_left(&payload)};
    sink->event(sink->self, &event);
    return event;
}

size_t tp_name_cache_write_preamble(tp_name_cache *cache, size_t first, const tp_name_output *out)
{
    for (size_t i = first; i < cache->preamble.count; i++)
        write_payload(cache, cache->preamble.items[i], &out->sink, out->time_ns);
    return cache->preamble.count;
}

void tp_name_cache_write_session_states(tp_name_cache *cache, const tp_name_output *out)
{
    for (size_t i = 0; i < TP_COUNT_OF(cache->session_states); i++)
        if (cache->session_states[i])
            write_payload(cache, cache->session_states[i], &out->sink, out->time_ns);
}

static bool is_first_time(name_batch *batch, tp_payload_id id)
{
    return (*tp_map_at(&batch->mentions->written, id))++ == 0;
}

/* Code that has gone, or soon may, must not be listed before the samples of what takes its address.
 * So it waits for the chunk's end. A dynamic method that has gone by then is named by its unload
 * event, and has no lines. */
static void consider_range(void *self, const tp_code_range *range)
{
    name_batch *batch = self;
    const tp_name_output *out = batch->out;
    bool overlaps = range->load_ns <= out->time_ns && range->unload_ns > out->start_ns;
    bool is_settled = range->is_dynamic ? out->is_last && range->unload_ns > out->time_ns
                                        : out->is_last || range->unload_ns == INT64_MAX;
    if (overlaps && is_settled && is_first_time(batch, range->name))
        TP_PUSH(batch->ranges, *range);
}

static void look_up_address(name_batch *batch, uint64_t address, uint64_t how)
{
    tp_name_cache *cache = batch->cache;
    /* A return address belongs to the instruction before it. */
    uint64_t call = address - (address > 0);
    bool named = tp_code_table_visit(&cache->methods, call, address, consider_range, batch);
    named |= tp_code_table_visit(&cache->sampled, call, address, consider_range, batch);
    tp_code_table_visit(&cache->mappings, call, address, consider_range, batch);
    const tp_code_range *entry = !named && (how & MENTIONED_BY_RUNTIME)
                                     ? tp_code_table_preceding(&cache->methods, address)
                                     : NULL;
    if (entry && entry->size == 0)
        consider_range(batch, entry);
}

static int compare_by_payload(const void *left, const void *right)
{
    return TP_COMPARE(((const tp_code_range *)left)->name, ((const tp_code_range *)right)->name);
}

static void write_range(name_batch *batch, const tp_code_range *range)
{
    int64_t time_ns = batch->out->time_ns;
    if (range->il_map)
        write_payload(batch->cache, range->il_map, &batch->out->sink, time_ns);
    tp_event event = write_payload(batch->cache, range->name, &batch->out->sink, time_ns);
    tp_cursor payload = tp_event_payload(&event);
    tp_mentions *mentions = batch->mentions;
    if (event.schema->source == TP_SOURCE_RUNDOWN)
        mention(mentions, &mentions->modules, tp_method_head_of(payload).module_id, MENTIONED);
    else if (event.schema->source == TP_SOURCE_OWN)
        mention(mentions, &mentions->modules, tp_cursor_u64(&payload), MENTIONED);
}

/* Yields each mention that has not been looked up, and marks it. */
static const tp_map_entry *next_new(tp_map *set, size_t *position)
{
    const tp_map_entry *entry;
    while ((entry = tp_map_next(set, position)) && (entry->value & LOOKED_UP))
        continue;
    if (entry)
        *tp_map_find(set, entry->key) |= LOOKED_UP;
    return entry;
}

static void write_names(name_batch *batch, tp_map *mentioned, const tp_map *names)
{
    const tp_map_entry *entry;
    for (size_t position = 0; (entry = next_new(mentioned, &position));) {
        const tp_cached_name *name = tp_cached_name_at(names, entry->key);
        if (name)
            write_payload(batch->cache, name->payload, &batch->out->sink, batch->out->time_ns);
    }
}

void tp_name_cache_write(tp_name_cache *cache, tp_mentions *mentions, const tp_name_output *out)
{
    if (!mentions->has_new)
        return;
    name_batch batch = {.cache = cache, .mentions = mentions, .out = out};
    const tp_map_entry *entry;
    for (size_t position = 0; (entry = next_new(&mentions->addresses, &position));)
        look_up_address(&batch, entry->key, entry->value);
    TP_SORT(batch.ranges, compare_by_payload);
    TP_EACH (range, batch.ranges)
        write_range(&batch, range);
    TP_VEC_FREE(batch.ranges);
    write_names(&batch, &mentions->modules, &cache->modules);
    write_names(&batch, &mentions->threads, &cache->threads);
    mentions->has_new = false;
}
