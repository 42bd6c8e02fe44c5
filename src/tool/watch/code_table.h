/* Ranges of code with their lifetimes, by address. Unlike the code map of a trace, it forgets. */
#pragma once

#include "tool/watch/payload_store.h"

typedef struct tp_code_range {
    uint64_t start;
    uint64_t size;     /* 0 for an entry point, whose extent is unknown */
    uint64_t reach;    /* the table's own: the furthest end of any range up to this one */
    int64_t load_ns;   /* INT64_MIN if it was there before we heard of it */
    int64_t unload_ns; /* INT64_MAX while it is loaded */
    tp_payload_id name;
    tp_payload_id il_map; /* or 0 */
    uint32_t identity;    /* tells it from other code that has had its address */
    bool is_dynamic;
} tp_code_range;

/* A zeroed table is empty. Pointers into it last until it is next added to or sorted. */
typedef struct tp_code_table {
    TP_VEC(tp_code_range) ranges; /* the first `sorted` by start, and then by age */
    size_t sorted;
    tp_map unsorted_starts; /* to the index of the latest of the others */
    bool has_unloaded;
} tp_code_table;

void tp_code_table_free(tp_code_table *table);

void tp_code_table_add(tp_code_table *table, tp_code_range range);
/* The latest range that starts at `start`, loaded or not; or NULL. */
tp_code_range *tp_code_table_latest(tp_code_table *table, uint64_t start);
void tp_code_table_unload(tp_code_table *table, tp_code_range *range, int64_t time_ns);

/* Calls `visit` for each range that holds an address from `first` to `last`, and returns whether
 * there was one. */
bool tp_code_table_visit(tp_code_table *table, uint64_t first, uint64_t last,
                         void (*visit)(void *self, const tp_code_range *range), void *self);
/* The range with the highest start that is at most `address`, or NULL. */
const tp_code_range *tp_code_table_preceding(tp_code_table *table, uint64_t address);

/* Removes what was unloaded before `time_ns`, and its payloads. */
void tp_code_table_forget(tp_code_table *table, int64_t time_ns, tp_payload_store *store);
