/* NativeFormat, the encoding of a ReadyToRun image's tables. */
#pragma once

#include "common/cursor.h"

enum {
    TP_SPARSE_BLOCK = 16,
    TP_SPARSE_HAS_LOW = 1,
    TP_SPARSE_HAS_HIGH = 2,
    TP_SPARSE_HAS_EITHER = TP_SPARSE_HAS_LOW | TP_SPARSE_HAS_HIGH,
};

/* The tables' own integers: the count of low one bits is the count of further bytes. */
static inline uint32_t tp_native_format_number(tp_cursor *cursor, bool is_signed)
{
    uint32_t first = tp_cursor_u8(cursor);
    unsigned bytes = 1 + (unsigned)__builtin_ctz(~first);
    if (bytes > sizeof(uint32_t))
        return tp_cursor_u32(cursor);
    uint32_t value = first;
    for (unsigned i = 1; i < bytes; i++)
        value |= (uint32_t)tp_cursor_u8(cursor) << 8 * i;
    value >>= bytes;
    uint32_t sign = is_signed ? 1U << (7 * bytes - 1) : 0;
    return (value ^ sign) - sign;
}

static inline tp_cursor tp_cursor_after(tp_cursor cursor, uint64_t bytes)
{
    tp_cursor_skip(&cursor, bytes);
    return cursor;
}

/* Entry `index` of a list of offsets, each of 1 << `size_bits` bytes, that count from its start. */
static inline tp_cursor tp_native_format_follow(tp_cursor list, uint32_t index, unsigned size_bits)
{
    tp_cursor cell = tp_cursor_after(list, (uint64_t)index << TP_MIN(size_bits, 2U));
    uint32_t offset = size_bits == 0   ? tp_cursor_u8(&cell)
                      : size_bits == 1 ? tp_cursor_u16(&cell)
                                       : tp_cursor_u32(&cell);
    return cell.failed ? cell : tp_cursor_after(list, offset);
}

/* Each block of a sparse array is a binary tree over the low bits of the index. */
static inline bool tp_sparse_find_in_block(tp_cursor *node, uint32_t index)
{
    for (uint32_t bit = TP_SPARSE_BLOCK / 2; bit > 0; bit /= 2) {
        tp_cursor start = *node;
        uint32_t value = tp_native_format_number(node, false);
        uint32_t branch = index & bit ? TP_SPARSE_HAS_HIGH : TP_SPARSE_HAS_LOW;
        if (!(value & branch))
            return !(value & TP_SPARSE_HAS_EITHER) && value >> 2 == index % TP_SPARSE_BLOCK;
        if (branch == TP_SPARSE_HAS_HIGH)
            *node = tp_cursor_after(start, value >> 2);
    }
    return true;
}

/* An element of a sparse array; failed if it has none there. */
static inline tp_cursor tp_sparse_element(tp_cursor array, uint32_t index)
{
    uint32_t header = tp_native_format_number(&array, false);
    tp_cursor node = tp_native_format_follow(array, index / TP_SPARSE_BLOCK, header & 3);
    if (index >= header >> 2 || !tp_sparse_find_in_block(&node, index))
        tp_cursor_fail(&node);
    return node;
}
