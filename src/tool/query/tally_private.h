/* The inside of a tally, for the code that weighs samples and the code that names stacks. */
#pragma once

#include "tool/query/tally.h"

typedef struct tp_tally_entry {
    tp_tally_site site;
    tp_label_set labels;
    unsigned generation : 29; /* of the code map */
    unsigned kind : 3;        /* of the runtime's samples: a tp_observation_kind */
    uint64_t count;
    double weight;
    double cpu_ns;    /* the part of a wall-time weight for which the thread ran */
    double cpu_count; /* the same part of `count`, so that it adds up however entries merge */
} tp_tally_entry;

enum {
    TP_TALLY_BATCH = 32 /* the best count for tp_tally_merge */
};

/* Raw stacks that stand for something else. */
enum {
    TP_RAW_NO_STACK,
    TP_RAW_OVERFLOW
};

typedef struct tp_tally_thread {
    uint64_t id;
    uint32_t pid;
    uint32_t next_thread;      /* the one that followed it last time, as samplers go in rounds */
    uint32_t first_of_process; /* which stands for all, where threads are not told apart */
    bool kept;                 /* by the filter */
} tp_tally_thread;

typedef struct tp_stack_slot {
    uint64_t serial;
    uint32_t raw_stack;
} tp_stack_slot;

struct tp_tally {
    tp_tally_options options;
    tp_intern_table raw_stacks; /* arrays of addresses, leaf first */
    TP_VEC(tp_stack_slot) slots;
    tp_label_table labels;
    TP_VEC(tp_tally_thread) threads;
    uint32_t last_thread;
    tp_map thread_indexes; /* + 1 */
    tp_map first_threads;  /* likewise, by pid */
    TP_VEC(tp_tally_entry) entries;
    tp_map entry_indexes; /* + 1, by a hash that steps on a collision */
    TP_VEC(tp_tally_entry) pending;
};

/* Applies the stages and the filter, but for the parts that need names, and sets the generation.
 * Returns whether the entry is kept. */
bool tp_tally_select(tp_tally *tally, tp_tally_entry *entry);
/* Adds entries at once, which lack their generations, and overwrites them. Every unload before
 * their times must be known. */
void tp_tally_merge(tp_tally *tally, tp_tally_entry *batch, size_t count);
/* Until when events that differ only in time would merge with one at `time_ns`. */
int64_t tp_tally_steady_until_ns(tp_tally *tally, int64_t time_ns);
/* Moves what is pending into `entries`. */
void tp_tally_settle(tp_tally *tally);

/* The slow halves of the two below, which run for every sample. */
uint32_t tp_tally_find_stack(tp_tally *tally, const tp_stack *stack);
uint32_t tp_tally_find_thread(tp_tally *tally, const tp_event *event);

static inline uint32_t tp_tally_stack(tp_tally *tally, const tp_stack *stack)
{
    if (!stack)
        return TP_RAW_NO_STACK;
    if (stack->slot < tally->slots.count && tally->slots.items[stack->slot].serial == stack->serial)
        return tally->slots.items[stack->slot].raw_stack;
    return tp_tally_find_stack(tally, stack);
}

static inline uint32_t tp_tally_thread_index(tp_tally *tally, const tp_event *event)
{
    if (tally->threads.count == 0)
        return tp_tally_find_thread(tally, event);
    uint32_t index = tally->threads.items[tally->last_thread].next_thread;
    const tp_tally_thread *guess = &tally->threads.items[index];
    if (guess->id != event->thread || guess->pid != event->pid)
        return tp_tally_find_thread(tally, event);
    return tally->last_thread = index;
}

static inline const uint64_t *tp_tally_addresses(const tp_tally *tally, uint32_t raw_stack,
                                                 uint32_t *depth)
{
    const tp_interned *stack = &tally->raw_stacks.entries.items[raw_stack];
    *depth = (uint32_t)(stack->size / sizeof(uint64_t));
    return stack->bytes;
}
