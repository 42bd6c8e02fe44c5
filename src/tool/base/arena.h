/* Memory that never moves and is freed all at once. A zeroed arena is empty. */
#pragma once

#include "common/cursor.h"

typedef struct tp_arena {
    struct tp_arena_block *blocks;
    uint8_t *next;
    size_t left;
    size_t total_bytes; /* handed out so far, for callers that enforce a limit */
} tp_arena;

void tp_arena_free(tp_arena *arena);
/* Zeroed, and aligned to 8 bytes. */
void *tp_arena_alloc(tp_arena *arena, size_t size) __attribute__((returns_nonnull));
/* A copy of `size` bytes, followed by a NUL. */
void *tp_arena_copy(tp_arena *arena, const void *bytes, size_t size)
    __attribute__((returns_nonnull));
const char *tp_arena_text(tp_arena *arena, const char *text);
const char *tp_arena_utf16(tp_arena *arena, tp_utf16 text);
