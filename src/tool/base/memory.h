/* Allocation for the tool, which ends with a message when memory runs out. Not for the library. */
#pragma once

#include "common/buffer.h"
#include "common/map.h"

#include <stdlib.h>

_Noreturn void tp_out_of_memory(void);

/* Zeroed memory for `count` items; never NULL. Release all of these with free(). */
void *tp_alloc(size_t count, size_t item_bytes) __attribute__((returns_nonnull));
void *tp_realloc(void *items, size_t count, size_t item_bytes) __attribute__((returns_nonnull));
char *tp_strdup(const char *text) __attribute__((returns_nonnull));
char *tp_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

void tp_buffer_printf(tp_buffer *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The value of `key`, added as 0 if it is new. */
static inline uint64_t *tp_map_at(tp_map *map, uint64_t key)
{
    uint64_t *value = tp_map_insert(map, key);
    if (!value)
        tp_out_of_memory();
    return value;
}

/* A growable array; a zeroed one is empty. The macros evaluate `vec` more than once. */
#define TP_VEC(type)     \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

void *tp_vec_grow(void *items, size_t *capacity, size_t needed, size_t item_bytes)
    __attribute__((returns_nonnull));

/* Makes room for `needed` items in all. */
#define TP_RESERVE(vec, needed)                       \
    ((void)((vec).items && (needed) <= (vec).capacity \
                ? NULL                                \
                : ((vec).items =                      \
                       tp_vec_grow((vec).items, &(vec).capacity, needed, sizeof(*(vec).items)))))

/* Appends a value. It must not mention `vec.count`, which changes in the same expression. */
#define TP_PUSH(vec, ...) \
    (TP_RESERVE(vec, (vec).count + 1), (void)((vec).items[(vec).count++] = (__VA_ARGS__)))

/* Lengthens `vec` with zeroed items until it has at least `length`. */
#define TP_EXTEND(vec, length)                                                                    \
    do {                                                                                          \
        size_t length_ = (length);                                                                \
        if (length_ > (vec).count) {                                                              \
            TP_RESERVE(vec, length_);                                                             \
            memset((vec).items + (vec).count, 0, (length_ - (vec).count) * sizeof(*(vec).items)); \
            (vec).count = length_;                                                                \
        }                                                                                         \
    } while (0)

/* Removes the first `dropped` items. */
#define TP_DROP_FRONT(vec, dropped)                                                   \
    ((dropped) > 0 ? (void)memmove((vec).items, (vec).items + (dropped),              \
                                   ((vec).count -= (dropped)) * sizeof(*(vec).items)) \
                   : (void)0)

#define TP_VEC_FREE(vec) (free((void *)(vec).items), (void)memset(&(vec), 0, sizeof(vec)))
#define TP_SORT(vec, compare) \
    ((vec).count > 1 ? qsort((vec).items, (vec).count, sizeof(*(vec).items), compare) : (void)0)

/* Loops with `item` pointing at each element. The body must not grow `vec`. */
#define TP_EACH(item, vec)                                                                         \
    for (__typeof__((vec).items + 0) item = (vec).items; item && item < (vec).items + (vec).count; \
         item++)

/* -1, 0 or 1, for comparison functions. */
#define TP_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
