/* What the just-in-time compiler compiled during a trace, and how long it took. */
#pragma once

#include "common/clr_events.h"
#include "tool/query/query.h"

enum {
    TP_JIT_TIERS = TP_METHOD_TIER_MASK + 1
};

typedef struct tp_jit_cost {
    uint64_t count;
    uint64_t timed_count; /* the start of a compilation is only recorded at the verbose level */
    double time_ns;       /* wall time, without compilations nested in it */
    uint64_t il_bytes;    /* of the timed ones */
    uint64_t native_bytes;
} tp_jit_cost;

/* A function's overloads and instantiations at one tier. */
typedef struct tp_jit_method {
    const char *name;
    const char *module;
    uint32_t tier;
    tp_jit_cost cost;
} tp_jit_method;

typedef struct tp_jit_summary {
    tp_jit_cost total;
    tp_jit_cost background; /* the part on the runtime's own thread, for which no code waits */
    tp_jit_cost tiers[TP_JIT_TIERS];
    TP_VEC(tp_jit_method) methods; /* by time, then by size */
} tp_jit_summary;

/* Filled in by the run, and freed with the query. The filter's patterns apply to the compiled
 * method. */
const tp_jit_summary *tp_query_jit(tp_query *query);

const char *tp_jit_tier_name(uint32_t tier);
