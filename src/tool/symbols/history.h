/* Event payloads, kept by process, id and time: a runtime reuses both its ids and its addresses.
 * A zeroed history is empty. */
#pragma once

#include "common/map.h"
#include "tool/base/arena.h"
#include "tool/symbols/code_map.h"

typedef struct tp_record {
    struct tp_record *earlier; /* added earlier, under a key with the same hash */
    uint32_t pid;
    uint64_t id;
    int64_t time_ns;
    int64_t last_ns; /* of its latest repetition */
    tp_cursor bytes;
} tp_record;

typedef struct tp_history {
    tp_map latest;
    tp_arena arena;
} tp_history;

void tp_history_free(tp_history *history);
/* Copies `bytes`, under the event's process and time. */
void tp_history_add(tp_history *history, const tp_event *event, uint64_t id, tp_cursor bytes);
/* The same, unless that repeats what was last said of `id`. */
void tp_history_update(tp_history *history, const tp_event *event, uint64_t id, tp_cursor bytes);

/* The record that is closest to that time; NULL if there is none. */
const tp_record *tp_history_nearest(const tp_history *history, uint32_t pid, uint64_t id,
                                    int64_t time_ns);
/* Iterates over the records whose id is the start of `code`, from while it was loaded. Pass NULL
 * for `previous` at first. The last added comes first. */
const tp_record *tp_history_of_code(const tp_history *history, const tp_code *code,
                                    const tp_record *previous);
