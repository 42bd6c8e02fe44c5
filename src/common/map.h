/* A hash map from 64-bit keys to 64-bit values. A zeroed map is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct tp_map_entry {
    uint64_t key;
    uint64_t value;
} tp_map_entry;

typedef struct tp_map {
    tp_map_entry *entries; /* key 0 marks a free one, so that key lives in `zero` */
    size_t capacity;
    size_t count;
    tp_map_entry zero;
    bool has_zero;
} tp_map;

void tp_map_free(tp_map *map);
void tp_map_clear(tp_map *map);
/* The value of `key`, or NULL. Pointers into a map last until it next changes. */
uint64_t *tp_map_find(const tp_map *map, uint64_t key);
/* Starts to bring `key` into the processor's cache, so that several look-ups wait only once. */
void tp_map_prefetch(const tp_map *map, uint64_t key);
/* The value of `key`, added as 0 if it is new; NULL if memory ran out. */
uint64_t *tp_map_insert(tp_map *map, uint64_t key);
void tp_map_remove(tp_map *map, uint64_t key);
/* Iterates, in no order: start with `*position` 0; NULL ends it. */
const tp_map_entry *tp_map_next(const tp_map *map, size_t *position);

/* The value of `key`, or 0. */
static inline uint64_t tp_map_get(const tp_map *map, uint64_t key)
{
    const uint64_t *value = tp_map_find(map, key);
    return value ? *value : 0;
}

/* Folds `value` into `hash`. Equal hashes do not prove equal contents. */
static inline uint64_t tp_hash_mix(uint64_t hash, uint64_t value)
{
    const uint64_t golden_ratio = 0x9E3779B97F4A7C15U;
    hash = (hash ^ value ^ (value >> 32)) * golden_ratio;
    return hash ^ (hash >> 29);
}
