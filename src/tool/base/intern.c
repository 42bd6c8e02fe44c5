#include "tool/base/intern.h"

#include <xxhash.h>

void tp_intern_free(tp_intern_table *table)
{
    TP_VEC_FREE(table->entries);
    tp_map_free(&table->ids);
    tp_arena_free(&table->arena);
}

/* The id + 1 of these bytes; or 0, with `hash` moved on to the key where they belong. */
static uint64_t probe(const tp_intern_table *table, const void *bytes, size_t size, uint64_t *hash)
{
    for (*hash = XXH3_64bits(bytes, size);; ++*hash) {
        uint64_t slot = tp_map_get(&table->ids, *hash);
        const tp_interned *entry = slot ? &table->entries.items[slot - 1] : NULL;
        if (!entry ||
            (entry->size == size && (size == 0 || memcmp(entry->bytes, bytes, size) == 0)))
            return slot;
    }
}

bool tp_intern_find(const tp_intern_table *table, const void *bytes, size_t size, uint32_t *id)
{
    uint64_t hash;
    uint64_t slot = probe(table, bytes, size, &hash);
    *id = (uint32_t)(slot - 1);
    return slot != 0;
}

uint32_t tp_intern(tp_intern_table *table, const void *bytes, size_t size)
{
    uint64_t hash;
    uint64_t slot = probe(table, bytes, size, &hash);
    if (slot == 0) {
        TP_PUSH(table->entries, (tp_interned){tp_arena_copy(&table->arena, bytes, size), size});
        slot = *tp_map_at(&table->ids, hash) = table->entries.count;
    }
    return (uint32_t)(slot - 1);
}
