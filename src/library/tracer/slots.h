/* A session occupies one of 64 slots, and a set of sessions is a mask of their slots. */
#pragma once

#include <stdint.h>

#define TP_EVERY_SLOT UINT64_MAX

static inline uint64_t tp_slot_bit(unsigned slot)
{
    return UINT64_C(1) << slot;
}

/* The lowest slot of a set that is not empty. */
static inline unsigned tp_first_slot(uint64_t slots)
{
    return (unsigned)__builtin_ctzll(slots);
}

/* Removes the lowest slot from a set that is not empty, and returns it. */
static inline unsigned tp_take_slot(uint64_t *slots)
{
    unsigned slot = tp_first_slot(*slots);
    *slots &= *slots - 1;
    return slot;
}
