#include "base/intern.h"

#include <xxhash.h>

void tp_intern_free(tp_intern_table *table)
{
    TP_VEC_FREE(table->entries);
    tp_map_free(&table->ids);
    tp_arena_free(&table->arena);
}

uint32_t tp_intern(tp_intern_table *table, const void *bytes, size_t size)
{
    for (uint64_t hash = XXH3_64bits(bytes, size);; hash++) {
        uint64_t *slot = tp_map_at(&table->ids, hash);
        if (*slot == 0) {
            TP_PUSH(table->entries, (tp_interned){tp_arena_copy(&table->arena, bytes, size), size});
            *slot = table->entries.count;
            return (uint32_t)(*slot - 1);
        }
        const tp_interned *entry = &table->entries.items[*slot - 1];
        if (entry->size == size && (size == 0 || memcmp(entry->bytes, bytes, size) == 0))
            return (uint32_t)(*slot - 1);
    }
}
