/* Gives each distinct run of bytes a dense id, counting from 0. A zeroed table is empty. */
#pragma once

#include "tool/base/arena.h"
#include "tool/base/memory.h"

typedef struct tp_interned {
    const void *bytes; /* aligned to 8, followed by a NUL, and never moved */
    size_t size;
} tp_interned;

typedef struct tp_intern_table {
    TP_VEC(tp_interned) entries; /* by id */
    tp_map ids;                  /* hash, rehashed on a collision, to id + 1 */
    tp_arena arena;
} tp_intern_table;

void tp_intern_free(tp_intern_table *table);
/* A new id equals the previous `entries.count`. */
uint32_t tp_intern(tp_intern_table *table, const void *bytes, size_t size);

/* Looks without adding. */
bool tp_intern_find(const tp_intern_table *table, const void *bytes, size_t size, uint32_t *id);

static inline uint32_t tp_intern_text(tp_intern_table *table, const char *text)
{
    return tp_intern(table, text, strlen(text));
}

static inline const char *tp_intern_lookup(const tp_intern_table *table, uint32_t id)
{
    return table->entries.items[id].bytes;
}

/* The table's own copy of `text`: equal strings give equal pointers. */
static inline const char *tp_intern_string(tp_intern_table *table, const char *text)
{
    return tp_intern_lookup(table, tp_intern_text(table, text));
}
