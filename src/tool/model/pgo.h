/* What the JIT's instrumentation counted in one method: blocks, edges, and the classes and targets
 * seen at call sites.
 *
 * Events and .mibc files both spell it as numbers. Each record is a mask, the fields that the mask
 * names (the others repeat), and its values. Events hold differences; files hold plain values. */
#pragma once

#include "tool/base/memory.h"

/* The low bits of a kind. */
typedef enum tp_pgo_value {
    TP_PGO_NO_VALUE,
    TP_PGO_INT32,
    TP_PGO_INT64,
    TP_PGO_TYPE,
    TP_PGO_METHOD,
} tp_pgo_value;

enum {
    TP_PGO_HAS_OFFSET = 1,
    TP_PGO_HAS_KIND = 2,
    TP_PGO_HAS_COUNT = 4,
    TP_PGO_HAS_OTHER = 8,

    /* A type or method of 0 is an unused slot. Up to this it is one that could not be named. */
    TP_PGO_LAST_UNKNOWN = 33,
};

typedef struct tp_pgo_record {
    int32_t il_offset;
    int32_t kind;
    int32_t count;
    int32_t other; /* the target of an edge, or flags */
    int64_t *values;
} tp_pgo_record;

/* A zeroed one is empty. */
typedef TP_VEC(tp_pgo_record) tp_pgo_records;

void tp_pgo_free(tp_pgo_records *records);

tp_pgo_value tp_pgo_value_of(const tp_pgo_record *record);
size_t tp_pgo_value_count(const tp_pgo_record *record);
/* "edge", "classes" and so on. */
const char *tp_pgo_kind_name(const tp_pgo_record *record);

static inline bool tp_pgo_has_handles(const tp_pgo_record *record)
{
    return tp_pgo_value_of(record) >= TP_PGO_TYPE;
}

/* These fill empty `records`, and leave them empty if the input is malformed. */
bool tp_pgo_from_event(tp_cursor bytes, tp_pgo_records *records);
bool tp_pgo_from_numbers(const int64_t *numbers, size_t count, tp_pgo_records *records);

/* Adds up the counters and pools the samples of two runs. False, and nothing changes, if the JIT
 * placed its probes differently in them. */
bool tp_pgo_add(tp_pgo_records *total, const tp_pgo_records *more);

/* The record that tells the JIT how many runs were added up. */
tp_pgo_record tp_pgo_runs_record(int32_t runs);
