/* How long each load of a .NET page took to start, by phase. All times are wall time. */
#pragma once

#include "tool/model/page_events.h"
#include "tool/query/query.h"

typedef struct tp_page_load {
    int64_t end_ns;
    uint64_t download_bytes;
    double phases_ns[TP_STARTUP_PHASES];
    double total_ns;
} tp_page_load;

typedef struct tp_page_loads {
    const tp_filter *filter;
    TP_VEC(tp_page_load) all; /* the caller frees it */
} tp_page_loads;

/* Keeps the loads that end within the filter's times. */
tp_sink tp_page_loads_sink(tp_page_loads *loads);

/* A sentence. Free it. */
char *tp_page_load_describe(const tp_page_load *load);
