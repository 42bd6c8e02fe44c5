/* The inside of a tally, for the code that weighs samples and the code that names stacks. */
#pragma once

#include "analyze/tally.h"

/* Which of these a profile shows is known only at the end. Other events use the first alone. */
typedef struct tp_weights {
    double main;  /* for the runtime's samples: wall time */
    double stock; /* the time to the thread's next sample */
    double cpu;
} tp_weights;

typedef struct tp_tally_entry {
    tp_tally_site site;
    uint32_t label;
    uint32_t generation; /* of the code map */
    uint64_t count;
    tp_weights weights;
} tp_tally_entry;

/* Raw stacks that stand for something else. */
enum {
    TP_RAW_NO_STACK,
    TP_RAW_OVERFLOW
};

typedef struct tp_tally_thread {
    uint64_t id;
    uint32_t pid;
    uint32_t last_entry; /* + 1: a thread tends to stay on one stack */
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
    tp_map thread_indexes; /* + 1 */
    TP_VEC(tp_tally_entry) entries;
    tp_map entry_indexes; /* + 1, by a hash that steps on a collision */
    TP_VEC(tp_tally_entry) pending;
};

/* `label` is an id in `labels`. */
void tp_tally_add_weights(tp_tally *tally, tp_tally_site site, uint32_t label, tp_weights weights);
/* Moves what is pending into `entries`. */
void tp_tally_settle(tp_tally *tally);

static inline const uint64_t *tp_tally_addresses(const tp_tally *tally, uint32_t raw_stack,
                                                 uint32_t *depth)
{
    const tp_interned *stack = &tally->raw_stacks.entries.items[raw_stack];
    *depth = (uint32_t)(stack->size / sizeof(uint64_t));
    return stack->bytes;
}
