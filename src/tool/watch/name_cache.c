#include "tool/watch/name_cache_private.h"

#include "common/clr_events.h"
#include "common/own_events.h"
#include "tool/model/runtime_events.h"

enum {
    MAX_PREAMBLE_EVENTS = 64
};

tp_name_cache *tp_name_cache_new(void)
{
    return tp_alloc(1, sizeof(tp_name_cache));
}

static void free_values(tp_map *map)
{
    const tp_map_entry *entry;
    for (size_t position = 0; (entry = tp_map_next(map, &position));)
        free((void *)(uintptr_t)entry->value);
    tp_map_free(map);
}

void tp_name_cache_free(tp_name_cache *cache)
{
    tp_payload_store_free(&cache->store);
    TP_VEC_FREE(cache->schemas);
    tp_arena_free(&cache->arena);
    TP_VEC_FREE(cache->preamble);
    tp_code_table_free(&cache->methods);
    tp_code_table_free(&cache->sampled);
    tp_code_table_free(&cache->mappings);
    free_values(&cache->modules);
    free_values(&cache->threads);
    free_values(&cache->pairings);
    free(cache);
}

static const tp_wire_field *copy_fields(tp_arena *arena, const tp_wire_field *fields,
                                        uint32_t count)
{
    if (count == 0)
        return NULL;
    tp_wire_field *copies = tp_arena_copy(arena, fields, count * sizeof *fields);
    for (uint32_t i = 0; i < count; i++) {
        copies[i].name = tp_arena_text(arena, fields[i].name);
        copies[i].children = copy_fields(arena, fields[i].children, fields[i].child_count);
    }
    return copies;
}

/* A stream's schemas end with it, so the cache has copies. */
static uint16_t schema_index(tp_name_cache *cache, const tp_schema *schema)
{
    TP_EACH (known, cache->schemas)
        if (tp_schema_is(known, schema->source, schema->id) && known->version == schema->version)
            return (uint16_t)known->index;
    tp_schema copy = *schema;
    copy.index = (uint32_t)cache->schemas.count;
    copy.provider = tp_arena_text(&cache->arena, schema->provider);
    copy.name = tp_arena_text(&cache->arena, schema->name);
    copy.fields = copy_fields(&cache->arena, schema->fields, schema->field_count);
    TP_PUSH(cache->schemas, copy);
    return (uint16_t)copy.index;
}

static tp_payload_id keep_as(tp_name_cache *cache, const tp_event *event, const tp_schema *schema)
{
    if (cache->schemas.count >= TP_NAME_CACHE_MAX_SCHEMAS)
        return 0;
    return tp_payload_store_add(&cache->store, schema_index(cache, schema),
                                tp_event_payload(event));
}

static tp_payload_id keep(tp_name_cache *cache, const tp_event *event)
{
    return keep_as(cache, event, event->schema);
}

/* A load event has the fields of its rundown event, and a chunk must not say that it loads again.
 */
static tp_payload_id keep_as_rundown(tp_name_cache *cache, const tp_event *event, uint32_t id)
{
    tp_schema schema = *event->schema;
    schema.source = TP_SOURCE_RUNDOWN;
    schema.provider = TP_RUNDOWN_PROVIDER;
    schema.id = id;
    return keep_as(cache, event, &schema);
}

static uint64_t leading_id(const tp_event *event)
{
    tp_cursor payload = tp_event_payload(event);
    return tp_cursor_u64(&payload);
}

static bool is_loaded(const tp_code_range *range)
{
    return range && range->unload_ns == INT64_MAX;
}

static tp_code_range range_of_method(tp_method_head head, int64_t load_ns)
{
    return (tp_code_range){.start = head.start,
                           .size = head.size,
                           .load_ns = load_ns,
                           .unload_ns = INT64_MAX,
                           .identity = (uint32_t)tp_hash_mix(head.method_id, head.module_id),
                           .is_dynamic = head.flags & TP_METHOD_DYNAMIC};
}

static void add_range(tp_code_table *table, tp_code_range range)
{
    if (range.name)
        tp_code_table_add(table, range);
}

/* Returns whether it takes the place of other code, which a chunk has to know at once. */
static bool add_sampled(tp_name_cache *cache, tp_code_table *table, const tp_event *event,
                        tp_code_range range)
{
    tp_code_range *old = tp_code_table_latest(table, range.start);
    if (old && old->identity == range.identity && old->size == range.size) {
        old->unload_ns = INT64_MAX;
        return false;
    }
    if (old)
        tp_code_table_unload(table, old, INT64_MIN);
    range.name = keep(cache, event);
    add_range(table, range);
    return old != NULL;
}

static bool add_sampled_function(tp_name_cache *cache, const tp_event *event)
{
    tp_code_range range = range_of_method(tp_method_head_of(tp_event_payload(event)), INT64_MIN);
    const tp_code_range *known = tp_code_table_latest(&cache->methods, range.start);
    return !(known && known->size >= range.size) &&
           add_sampled(cache, &cache->sampled, event, range);
}

static bool add_mapping(tp_name_cache *cache, const tp_event *event)
{
    tp_cursor payload = tp_event_payload(event);
    tp_code_range range = {.load_ns = INT64_MIN, .unload_ns = INT64_MAX};
    range.identity = (uint32_t)tp_hash_mix(0, tp_cursor_u64(&payload));
    range.start = tp_cursor_u64(&payload);
    range.size = tp_cursor_u64(&payload);
    return add_sampled(cache, &cache->mappings, event, range);
}

static tp_map_pairing *pairing_of(tp_name_cache *cache, const tp_event *event)
{
    uint64_t *slot = tp_map_at(&cache->pairings, event->thread);
    if (!*slot)
        *slot = (uintptr_t)tp_alloc(1, sizeof(tp_map_pairing));
    return (tp_map_pairing *)(uintptr_t)*slot;
}

static void load_method(tp_name_cache *cache, const tp_event *event)
{
    tp_method_head head = tp_method_head_of(tp_event_payload(event));
    tp_code_range *old = tp_code_table_latest(&cache->methods, head.start);
    if (old)
        tp_code_table_unload(&cache->methods, old, event->time_ns);
    tp_code_range range = range_of_method(head, event->time_ns);
    range.name = keep_as_rundown(cache, event, TP_RUNDOWN_METHOD);
    add_range(&cache->methods, range);
    tp_map_pairing *pairing = pairing_of(cache, event);
    pairing->method_id = head.method_id;
    pairing->start = head.start;
}

static void add_late_map(tp_name_cache *cache, const tp_event *event)
{
    const tp_map_pairing *pairing = pairing_of(cache, event);
    tp_code_range *range = tp_code_table_latest(&cache->methods, pairing->start);
    if (range && !range->il_map && pairing->method_id == leading_id(event))
        range->il_map = keep_as_rundown(cache, event, TP_RUNDOWN_IL_MAP);
}

static void add_early_map(tp_name_cache *cache, const tp_event *event)
{
    tp_map_pairing *pairing = pairing_of(cache, event);
    tp_payload_store_remove(&cache->store, pairing->early_map);
    *pairing = (tp_map_pairing){.method_id = leading_id(event), .early_map = keep(cache, event)};
}

static void list_method(tp_name_cache *cache, const tp_event *event)
{
    tp_method_head head = tp_method_head_of(tp_event_payload(event));
    tp_map_pairing *pairing = pairing_of(cache, event);
    const tp_code_range *known = tp_code_table_latest(&cache->methods, head.start);
    /* What live events have told is newer than the rundown, or the same. */
    if (known && known->size)
        return;
    tp_code_range range = range_of_method(head, INT64_MIN);
    range.name = keep(cache, event);
    if (pairing->method_id == head.method_id) {
        range.il_map = pairing->early_map;
        pairing->early_map = 0;
    }
    add_range(&cache->methods, range);
}

static void unload_method(tp_name_cache *cache, const tp_event *event)
{
    tp_code_range gone = range_of_method(tp_method_head_of(tp_event_payload(event)), INT64_MIN);
    tp_code_range *range = tp_code_table_latest(&cache->methods, gone.start);
    if (range && range->identity == gone.identity && range->load_ns <= event->time_ns)
        tp_code_table_unload(&cache->methods, range, event->time_ns);
}

static void add_entry_point(tp_name_cache *cache, const tp_event *event)
{
    tp_cursor payload = tp_event_payload(event);
    tp_cursor_skip(&payload, sizeof(uint64_t)); /* method */
    for (int text = 0; text < 3; text++)        /* type, name and signature */
        (void)tp_cursor_utf16z(&payload);
    uint64_t start = tp_cursor_u64(&payload);
    if (!payload.failed && !is_loaded(tp_code_table_latest(&cache->methods, start)))
        add_range(&cache->methods, (tp_code_range){.start = start,
                                                   .load_ns = INT64_MIN,
                                                   .unload_ns = INT64_MAX,
                                                   .name = keep(cache, event)});
}

static void set_name(tp_name_cache *cache, tp_map *names, uint64_t id, tp_cached_name name)
{
    tp_cached_name *old = tp_cached_name_at(names, id);
    if (!name.payload || (old && name.is_sampled && !old->is_sampled)) {
        tp_payload_store_remove(&cache->store, name.payload);
        return;
    }
    if (!old) {
        old = tp_alloc(1, sizeof *old);
        *tp_map_at(names, id) = (uintptr_t)old;
    }
    tp_payload_store_remove(&cache->store, old->payload);
    *old = name;
}

static void add_module(tp_name_cache *cache, const tp_event *event, bool is_sampler)
{
    tp_payload_id payload = keep_as_rundown(cache, event, TP_RUNDOWN_MODULE);
    set_name(cache, &cache->modules, leading_id(event),
             (tp_cached_name){payload, INT64_MAX, is_sampler});
}

static void add_to_preamble(tp_name_cache *cache, const tp_event *event)
{
    TP_EACH (id, cache->preamble) {
        uint16_t index;
        tp_cursor known = tp_payload_store_get(&cache->store, *id, &index);
        if (tp_schema_is(&cache->schemas.items[index], event->schema->source, event->schema->id) &&
            tp_cursor_left(&known) == event->payload_bytes &&
            memcmp(known.at, tp_event_payload(event).at, event->payload_bytes) == 0)
            return;
    }
    tp_payload_id id = cache->preamble.count < MAX_PREAMBLE_EVENTS ? keep(cache, event) : 0;
    if (id)
        TP_PUSH(cache->preamble, id);
}

static bool add_runtime_event(tp_name_cache *cache, const tp_event *event)
{
    uint32_t id = event->schema->id;
    if (id == TP_RUNTIME_METHOD_LOAD) {
        load_method(cache, event);
    } else if (id == TP_RUNTIME_IL_MAP) {
        add_late_map(cache, event);
    } else if (id == TP_RUNTIME_METHOD_UNLOAD) {
        unload_method(cache, event);
    } else if (id == TP_RUNTIME_R2R_ENTRY) {
        add_entry_point(cache, event);
    } else if (id == TP_RUNTIME_MODULE_LOAD) {
        add_module(cache, event, false);
    } else if (id == TP_RUNTIME_MODULE_UNLOAD) {
        tp_cached_name *module = tp_cached_name_at(&cache->modules, leading_id(event));
        if (module)
            module->unload_ns = event->time_ns;
    }
    return id != TP_RUNTIME_R2R_ENTRY;
}

static bool add_rundown_event(tp_name_cache *cache, const tp_event *event, bool is_sampler)
{
    uint32_t id = event->schema->id;
    if (id == TP_RUNDOWN_METHOD && is_sampler)
        return add_sampled_function(cache, event);
    if (id == TP_RUNDOWN_METHOD)
        list_method(cache, event);
    else if (id == TP_RUNDOWN_IL_MAP)
        add_early_map(cache, event);
    else if (id == TP_RUNDOWN_MODULE)
        add_module(cache, event, is_sampler);
    else if (id == TP_RUNDOWN_RUNTIME_INFO || id == TP_RUNDOWN_GC_SETTINGS)
        add_to_preamble(cache, event);
    return false;
}

static void keep_session_state(tp_name_cache *cache, const tp_event *event)
{
    tp_cursor payload = tp_event_payload(event);
    uint32_t session = tp_cursor_u32(&payload);
    if (session >= TP_COUNT_OF(cache->session_states))
        return;
    tp_payload_store_remove(&cache->store, cache->session_states[session]);
    cache->session_states[session] = keep(cache, event);
}

static bool add_own_event(tp_name_cache *cache, const tp_event *event, bool is_sampler)
{
    uint32_t id = event->schema->id;
    if (id == TP_OWN_SESSION_STATE)
        keep_session_state(cache, event);
    if (id == TP_OWN_NATIVE_MODULE && is_sampler)
        return add_mapping(cache, event);
    if (id == TP_OWN_THREAD_NAME && is_sampler)
        set_name(cache, &cache->threads, leading_id(event),
                 (tp_cached_name){keep(cache, event), INT64_MAX, true});
    else if (id == TP_OWN_SAMPLER_INFO || id == TP_OWN_RUNTIME_KEYWORDS || id == TP_OWN_NOTE)
        add_to_preamble(cache, event);
    else
        return true;
    return false;
}

bool tp_name_cache_add(tp_name_cache *cache, const tp_event *event, bool is_sampler)
{
    cache->pid = event->pid;
    cache->pointer_bytes = event->pointer_bytes;
    switch (event->schema->source) {
    case TP_SOURCE_RUNTIME:
        return add_runtime_event(cache, event);
    case TP_SOURCE_RUNDOWN:
        return add_rundown_event(cache, event, is_sampler);
    case TP_SOURCE_OWN:
        return add_own_event(cache, event, is_sampler);
    case TP_SOURCE_EVENTPIPE:
        add_to_preamble(cache, event);
        return false;
    default:
        return true;
    }
}

static void expire_ranges(tp_code_table *table, int64_t now_ns)
{
    TP_EACH (range, table->ranges)
        tp_code_table_unload(table, range, now_ns);
}

static void expire_names(tp_map *names, int64_t now_ns)
{
    const tp_map_entry *entry;
    for (size_t position = 0; (entry = tp_map_next(names, &position));) {
        tp_cached_name *name = (tp_cached_name *)(uintptr_t)entry->value;
        if (name->is_sampled)
            name->unload_ns = TP_MIN(name->unload_ns, now_ns);
    }
}

void tp_name_cache_expire_sampled(tp_name_cache *cache, int64_t now_ns)
{
    expire_ranges(&cache->sampled, now_ns);
    expire_ranges(&cache->mappings, now_ns);
    expire_names(&cache->modules, now_ns);
    expire_names(&cache->threads, now_ns);
}

static void forget_names(tp_name_cache *cache, tp_map *names, int64_t time_ns)
{
    TP_VEC(uint64_t) gone = {0};
    const tp_map_entry *entry;
    for (size_t position = 0; (entry = tp_map_next(names, &position));)
        if (((tp_cached_name *)(uintptr_t)entry->value)->unload_ns < time_ns)
            TP_PUSH(gone, entry->key);
    TP_EACH (id, gone) {
        tp_cached_name *name = tp_cached_name_at(names, *id);
        tp_payload_store_remove(&cache->store, name->payload);
        free(name);
        tp_map_remove(names, *id);
    }
    TP_VEC_FREE(gone);
}

/* Threads come and go, and only one that is between a method and its map has anything to keep. */
static void forget_pairings(tp_name_cache *cache)
{
    enum {
        PAIRINGS_KEPT = 256
    };
    if (cache->pairings.count <= PAIRINGS_KEPT)
        return;
    const tp_map_entry *entry;
    for (size_t position = 0; (entry = tp_map_next(&cache->pairings, &position));)
        tp_payload_store_remove(&cache->store,
                                ((tp_map_pairing *)(uintptr_t)entry->value)->early_map);
    free_values(&cache->pairings);
    cache->pairings = (tp_map){0};
}

void tp_name_cache_forget(tp_name_cache *cache, int64_t time_ns)
{
    tp_code_table_forget(&cache->methods, time_ns, &cache->store);
    tp_code_table_forget(&cache->sampled, time_ns, &cache->store);
    tp_code_table_forget(&cache->mappings, time_ns, &cache->store);
    forget_names(cache, &cache->modules, time_ns);
    forget_names(cache, &cache->threads, time_ns);
    forget_pairings(cache);
}
