#include "common/map.h"

#include <stdlib.h>
#include <string.h>

enum {
    FIRST_CAPACITY = 16
};

static size_t home_of(const tp_map *map, uint64_t key)
{
    return (size_t)(tp_hash_mix(0, key) >> 16) & (map->capacity - 1);
}

/* The entry that holds `key`, or the free one where it belongs. */
static tp_map_entry *probe(const tp_map *map, uint64_t key)
{
    size_t slot = home_of(map, key);
    while (map->entries[slot].key != key && map->entries[slot].key != 0)
        slot = (slot + 1) & (map->capacity - 1);
    return &map->entries[slot];
}

static bool grow(tp_map *map)
{
    tp_map larger = *map;
    larger.capacity = map->capacity ? map->capacity * 2 : FIRST_CAPACITY;
    larger.entries = calloc(larger.capacity, sizeof *larger.entries);
    if (!larger.entries)
        return false;
    for (size_t slot = 0; slot < map->capacity; slot++)
        if (map->entries[slot].key != 0)
            *probe(&larger, map->entries[slot].key) = map->entries[slot];
    free(map->entries);
    *map = larger;
    return true;
}

void tp_map_free(tp_map *map)
{
    free(map->entries);
    *map = (tp_map){0};
}

void tp_map_clear(tp_map *map)
{
    if (map->entries && map->count > 0)
        memset(map->entries, 0, map->capacity * sizeof *map->entries);
    *map = (tp_map){.entries = map->entries, .capacity = map->capacity};
}

uint64_t *tp_map_find(const tp_map *map, uint64_t key)
{
    if (key == 0)
        return map->has_zero ? (uint64_t *)&map->zero.value : NULL;
    if (!map->entries)
        return NULL;
    tp_map_entry *entry = probe(map, key);
    return entry->key == key ? &entry->value : NULL;
}

void tp_map_prefetch(const tp_map *map, uint64_t key)
{
    if (map->entries)
        __builtin_prefetch(&map->entries[home_of(map, key)]);
}

static tp_map_entry *insert_zero(tp_map *map)
{
    if (!map->has_zero) {
        map->zero = (tp_map_entry){0};
        map->has_zero = true;
        map->count++;
    }
    return &map->zero;
}

uint64_t *tp_map_insert(tp_map *map, uint64_t key)
{
    if (key == 0)
        return &insert_zero(map)->value;
    if (map->capacity == 0 && !grow(map))
        return NULL;
    tp_map_entry *entry = probe(map, key);
    if (entry->key == key)
        return &entry->value;
    if (map->count >= map->capacity / 4 * 3) {
        if (!grow(map))
            return NULL;
        entry = probe(map, key);
    }
    *entry = (tp_map_entry){key, 0};
    map->count++;
    return &entry->value;
}

/* Pulls later entries back into the gap, so that no probe ends early. */
static void close_gap(tp_map *map, size_t gap)
{
    size_t mask = map->capacity - 1;
    for (size_t slot = (gap + 1) & mask; map->entries[slot].key != 0; slot = (slot + 1) & mask) {
        size_t displacement = (slot - home_of(map, map->entries[slot].key)) & mask;
        if (displacement >= ((slot - gap) & mask)) {
            map->entries[gap] = map->entries[slot];
            gap = slot;
        }
    }
    map->entries[gap].key = 0;
}

void tp_map_remove(tp_map *map, uint64_t key)
{
    if (!tp_map_find(map, key))
        return;
    map->count--;
    if (key == 0)
        map->has_zero = false;
    else
        close_gap(map, (size_t)(probe(map, key) - map->entries));
}

const tp_map_entry *tp_map_next(const tp_map *map, size_t *position)
{
    while (*position < map->capacity) {
        const tp_map_entry *entry = &map->entries[(*position)++];
        if (entry->key != 0)
            return entry;
    }
    return (*position)++ == map->capacity && map->has_zero ? &map->zero : NULL;
}
