/* Event payloads, kept by process, id and time: a runtime reuses both its ids and its addresses.
 * A zeroed history is empty. */
#pragma once

#include "tool/base/intern.h"
#include "tool/symbols/code_map.h"

typedef struct tp_history_record {
    uint32_t pid;
    int64_t time_ns;
    int64_t last_ns; /* of its latest repetition */
    tp_cursor bytes;
} tp_history_record;

/* In order of time. They last until the history next changes. */
typedef struct tp_records {
    tp_history_record *items;
    size_t count;
} tp_records;

typedef struct tp_history {
    tp_intern_table keys;     /* a process and an id */
    TP_VEC(tp_records) lists; /* by key */
    tp_arena arena;
} tp_history;

void tp_history_free(tp_history *history);
/* Copies `bytes`, under the event's process and time. */
void tp_history_add(tp_history *history, const tp_event *event, uint64_t id, tp_cursor bytes);
/* The same, unless that repeats what was last said of `id`. */
void tp_history_update(tp_history *history, const tp_event *event, uint64_t id, tp_cursor bytes);

/* The record that is closest to that time; NULL if there is none. */
const tp_history_record *tp_history_nearest(const tp_history *history, uint32_t pid, uint64_t id,
                                            int64_t time_ns);
/* The records whose id is the start of `code`, from while it was loaded. */
tp_records tp_history_of_code(const tp_history *history, const tp_code *code);
