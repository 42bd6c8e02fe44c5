/* The checksums of PDBs and source files. */
#pragma once

#include "common/cursor.h"

enum {
    TP_SHA256_BYTES = 32,
    TP_LONGEST_HASH_BYTES = 64
};

/* The hash of the parts, joined. `size` picks MD5, SHA-1 or SHA-2. Each system supplies it. */
bool tp_checksum_compute(const tp_cursor *parts, size_t part_count, uint8_t *actual, size_t size);

/* Whether `expected` is such a hash of the parts. */
static inline bool tp_checksum_matches(tp_cursor expected, const tp_cursor *parts,
                                       size_t part_count)
{
    uint8_t actual[TP_LONGEST_HASH_BYTES];
    size_t size = tp_cursor_left(&expected);
    return tp_checksum_compute(parts, part_count, actual, size) &&
           memcmp(actual, expected.at, size) == 0;
}
