/* Finds, among the times that code was seen at some addresses, what was there at a given moment.
 * Sightings may be added in any order, as events of different threads arrive in any order. */
#pragma once

#include "tool/symbols/code_map.h"

typedef enum tp_sighting_kind {
    TP_SEEN_LOADING,   /* says nothing of earlier times */
    TP_SEEN_ALIVE,     /* in a rundown: holds before and after */
    TP_SEEN_UNLOADING, /* says nothing of later times */
} tp_sighting_kind;

typedef struct tp_sighting {
    tp_code *code;
    int64_t time_ns;
    tp_sighting_kind kind;
    uint64_t reach;   /* the highest end of this and all earlier sightings of its process */
    size_t run_start; /* the first sorted sighting with the same start and size */
} tp_sighting;

/* A zeroed index is empty. */
typedef struct tp_code_index {
    TP_VEC(tp_sighting) sightings;
    size_t sorted_count; /* by process, address, size and time; the rest are newer */
    uint64_t visits;     /* to sightings, by all lookups so far */
} tp_code_index;

void tp_code_index_free(tp_code_index *index);
void tp_code_index_add(tp_code_index *index, tp_code *code, tp_sighting_kind kind, int64_t time_ns);
/* Makes later lookups as quick as they can be. */
void tp_code_index_sort(tp_code_index *index);

tp_code *tp_code_index_find(tp_code_index *index, uint32_t pid, uint64_t address, int64_t time_ns);
/* The code with the highest start that is not above `address`, whatever its size and time. */
tp_code *tp_code_index_preceding(tp_code_index *index, uint32_t pid, uint64_t address);
/* The sorted code with the lowest start above `address`. */
tp_code *tp_code_index_following(tp_code_index *index, uint32_t pid, uint64_t address);
