/* The public API's sized structs, which let a program and the library differ in version. */
#pragma once

#include <errno.h>

#include "common/cursor.h"

/* Fills `ours` from the caller's struct, which may be NULL, shorter or longer. */
static inline int tp_options_read(void *ours, size_t our_size, const void *theirs)
{
    const size_t largest_size = 4096;
    memset(ours, 0, our_size);
    if (!theirs)
        return 0;
    size_t their_size = *(const size_t *)theirs;
    if (their_size < sizeof their_size || their_size > largest_size)
        return -EINVAL;
    for (size_t at = our_size; at < their_size; at++) {
        if (((const uint8_t *)theirs)[at] != 0)
            return -E2BIG;
    }
    memcpy(ours, theirs, TP_MIN(our_size, their_size));
    return 0;
}

/* Fills as much of the caller's struct as both sides know, and keeps its `size`. */
static inline void tp_options_write(void *theirs, const void *ours, size_t our_size)
{
    size_t shared = TP_MIN(our_size, *(size_t *)theirs);
    if (shared > sizeof(size_t))
        memcpy((size_t *)theirs + 1, (const size_t *)ours + 1, shared - sizeof(size_t));
}
