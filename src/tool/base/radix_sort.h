/* A stable sort by a 64-bit key, several times as quick as qsort. It is all in this header, so that
 * the compiler makes each file a copy for that file's own items and key. */
#pragma once

#include "common/cursor.h"
#include "tool/base/memory.h"

enum {
    TP_RADIX = 256,
    TP_RADIX_FEW_ITEMS = 24,
};

typedef uint64_t tp_sort_key(const void *item);

static inline void tp_insertion_sort(char *items, char *spare, size_t count, size_t item_bytes,
                                     tp_sort_key *key)
{
    for (size_t i = 1; i < count; i++) {
        char *at = items + i * item_bytes;
        uint64_t moved = key(at);
        memcpy(spare, at, item_bytes);
        for (; at > items && key(at - item_bytes) > moved; at -= item_bytes)
            memcpy(at, at - item_bytes, item_bytes);
        memcpy(at, spare, item_bytes);
    }
}

/* `spare` has room for as many items. It goes from the highest digit, and so after one pass works
 * within the cache. */
static inline void tp_radix_sort(void *items, void *spare, size_t count, size_t item_bytes,
                                 tp_sort_key *key)
{
    char *from = items;
    char *to = spare;
    if (count <= TP_RADIX_FEW_ITEMS) {
        tp_insertion_sort(from, to, count, item_bytes, key);
        return;
    }
    char *end = from + count * item_bytes;
    uint64_t lowest = UINT64_MAX;
    uint64_t highest = 0;
    for (const char *item = from; item < end; item += item_bytes) {
        lowest = TP_MIN(lowest, key(item));
        highest = TP_MAX(highest, key(item));
    }
    if (lowest == highest)
        return;
    unsigned shift = 0;
    while ((highest - lowest) >> shift >= TP_RADIX)
        shift++;
    size_t ends[TP_RADIX + 1] = {0};
    for (const char *item = from; item < end; item += item_bytes)
        ends[((key(item) - lowest) >> shift) + 1]++;
    for (size_t digit = 1; digit < TP_RADIX; digit++)
        ends[digit] += ends[digit - 1];
    for (const char *item = from; item < end; item += item_bytes)
        memcpy(to + ends[(key(item) - lowest) >> shift]++ * item_bytes, item, item_bytes);
    for (size_t digit = 0, start = 0; digit < TP_RADIX; start = ends[digit++])
        if (ends[digit] > start + 1)
            tp_radix_sort(to + start * item_bytes, from + start * item_bytes, ends[digit] - start,
                          item_bytes, key);
    memcpy(from, to, count * item_bytes);
}

/* Sorts a TP_VEC, as TP_SORT does. */
#define TP_RADIX_SORT(vec, key)                                                     \
    do {                                                                            \
        void *spare_ = tp_realloc(NULL, (vec).count, sizeof(*(vec).items));         \
        tp_radix_sort((vec).items, spare_, (vec).count, sizeof(*(vec).items), key); \
        free(spare_);                                                               \
    } while (0)
