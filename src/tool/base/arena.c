#include "tool/base/arena.h"

#include "common/utf.h"
#include "tool/base/memory.h"

enum {
    /* Most arenas stay small, and `watch` has a dozen for each process. */
    FIRST_BLOCK_BYTES = 4 * 1024,
    BLOCK_BYTES = 64 * 1024,
    ALIGNMENT = 8
};

struct tp_arena_block {
    struct tp_arena_block *previous;
    _Alignas(ALIGNMENT) uint8_t bytes[];
};

void tp_arena_free(tp_arena *arena)
{
    while (arena->blocks) {
        struct tp_arena_block *previous = arena->blocks->previous;
        free(arena->blocks);
        arena->blocks = previous;
    }
    *arena = (tp_arena){0};
}

static uint8_t *add_block(tp_arena *arena, size_t size)
{
    struct tp_arena_block *block = tp_alloc(1, sizeof *block + size);
    block->previous = arena->blocks;
    arena->blocks = block;
    return block->bytes;
}

void *tp_arena_alloc(tp_arena *arena, size_t size)
{
    if (size > SIZE_MAX / 2)
        tp_out_of_memory();
    size = (TP_MAX(size, 1) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    arena->total_bytes += size;
    if (size > BLOCK_BYTES / 4)
        return add_block(arena, size);
    if (size > arena->left) {
        arena->left =
            TP_MIN(TP_MAX(arena->total_bytes, (size_t)FIRST_BLOCK_BYTES), (size_t)BLOCK_BYTES);
        arena->next = add_block(arena, arena->left);
    }
    arena->next += size;
    arena->left -= size;
    return arena->next - size;
}

void *tp_arena_copy(tp_arena *arena, const void *bytes, size_t size)
{
    void *copy = tp_arena_alloc(arena, size + 1);
    if (size > 0)
        memcpy(copy, bytes, size);
    return copy;
}

const char *tp_arena_text(tp_arena *arena, const char *text)
{
    return tp_arena_copy(arena, text, strlen(text));
}

const char *tp_arena_utf16(tp_arena *arena, tp_utf16 text)
{
    tp_buffer scratch = {0};
    const char *copy = tp_arena_text(arena, tp_utf16_cstring(&scratch, text));
    tp_buffer_free(&scratch);
    return copy;
}
