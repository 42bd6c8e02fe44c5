/* What each address of a raw stack stands for in a profile: its function, under the name that the
 * author wrote, with its line and the methods that were inlined there. */
#pragma once

#include "tool/symbols/aot_names.h"
#include "tool/symbols/lines.h"

/* A run of `frames`, outermost first. */
typedef struct tp_place {
    uint32_t first_frame;
    uint32_t frame_count;
    const tp_code *code; /* if it has a name */
    bool managed;
    bool gc_poll;
    bool included; /* these two by the filter's patterns */
    bool excluded;

    const tp_code *found; /* the code or the mapping, named or not; or NULL */
    /* The caller that it had last time, which nearly always saves looking that one up. */
    uint64_t last_caller_address;
    uint32_t last_caller; /* an index + 1 */
} tp_place;

/* Set the first five, and zero the rest. */
typedef struct tp_places {
    tp_code_map *code;
    const tp_filter *filter;
    tp_profile *profile;
    tp_lines *lines; /* or NULL */
    bool as_stock;   /* functions keep the runtime's names, as dotnet-trace shows them */

    TP_VEC(tp_place) all;
    TP_VEC(uint32_t) frames; /* in the profile */
    tp_intern_table keys;    /* of `all` */
    tp_buffer name;
    tp_aot_name aot_name;
} tp_places;

void tp_places_free(tp_places *places);

/* The way up one stack. `evidence` starts as what its event says of the leaf. */
typedef struct tp_place_walk {
    uint32_t pid;
    uint32_t generation;
    int64_t time_ns;
    tp_frame_evidence evidence;
    uint32_t callee; /* the place that the evidence follows from, as an index + 1; or 0 */
} tp_place_walk;

/* The next address is a call, but not of the frame before: an await lies between them. */
static inline void tp_place_walk_restart(tp_place_walk *walk)
{
    walk->evidence = (tp_frame_evidence){.is_call = true};
    walk->callee = 0;
}

/* The index in `all` of the stack's next address, from the leaf up. */
uint32_t tp_places_next(tp_places *places, tp_place_walk *walk, uint64_t address);

void tp_note_missing_aot_symbols(tp_notes *notes, const char *program);
