/* The collector's events, cut down to what gc.c needs, so that they can be kept and sorted. */
#pragma once

#include "tool/model/event.h"

typedef struct tp_gc_record {
    int64_t time_ns;
    uint64_t thread;
    uint32_t instance; /* as in the header */
    uint32_t pid;
    uint32_t id;
    size_t order; /* in the file, to settle equal times */
    union {
        bool for_gc; /* of a suspension */
        struct {
            uint32_t number;
            uint32_t generation; /* these three at the start only */
            uint32_t reason;
            uint32_t kind;
        } collection;
        struct {
            int64_t bytes;
            int64_t promoted_bytes;
            int64_t large_bytes;
        } stats;
        /* Of one heap, of which the server collector has several. New objects are in generation 0
         * ("young") or among the large and pinned ones; those sizes leave the gaps out. */
        struct {
            int64_t bytes_before;
            int64_t young_before;
            int64_t young_after;
            int64_t large_before;
            int64_t large_after;
        } history;
    };
} tp_gc_record;

bool tp_gc_record_wants(const tp_schema *schema);
/* Fills in all but `order` and `instance`. Returns false for a damaged event, or a version without
 * the data. */
bool tp_gc_record_read(const tp_event *event, tp_gc_record *record);
