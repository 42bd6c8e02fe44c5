/* The inside of a tally, for the code that weighs samples and the code that names stacks. */
#pragma once

#include "analyze/tally.h"

typedef struct tp_tally_entry {
    tp_tally_site site;
    uint32_t label;
    uint32_t generation; /* of the code map */
    uint64_t count;
    double weight;
    double cpu_ns; /* the part of a wall-time weight for which the thread ran */
} tp_tally_entry;

/* Raw stacks that stand for something else. */
enum {
    TP_RAW_NO_STACK,
    TP_RAW_OVERFLOW
};

typedef struct tp_tally_thread {
    uint64_t id;
    uint32_t pid;
    uint32_t next_thread; /* the one that followed it last time, as samplers go in rounds */
    bool kept;            /* by the filter */
    uint32_t last_entry;  /* + 1: a thread tends to stay on one stack */
} tp_tally_thread;

typedef struct tp_stack_slot {
    uint64_t serial;
    uint32_t raw_stack;
} tp_stack_slot;

struct tp_tally {
    tp_tally_options options;
    tp_intern_table raw_stacks; /* arrays of addresses, leaf first */
    TP_VEC(tp_stack_slot) slots;
    tp_intern_table labels;
    TP_VEC(tp_tally_thread) threads;
    uint32_t last_thread;
    tp_map thread_indexes; /* + 1 */
    TP_VEC(tp_tally_entry) entries;
    tp_map entry_indexes; /* + 1, by a hash that steps on a collision */
    TP_VEC(tp_tally_entry) pending;
};

/* Adds an entry at once, without its generation. Every unload before its time must be known. */
void tp_tally_merge(tp_tally *tally, tp_tally_entry *added);
/* Moves what is pending into `entries`. */
void tp_tally_settle(tp_tally *tally);

static inline const uint64_t *tp_tally_addresses(const tp_tally *tally, uint32_t raw_stack,
                                                 uint32_t *depth)
{
    const tp_interned *stack = &tally->raw_stacks.entries.items[raw_stack];
    *depth = (uint32_t)(stack->size / sizeof(uint64_t));
    return stack->bytes;
}
