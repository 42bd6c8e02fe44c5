/* An allocation profile added up by type, or by type and place. */
#pragma once

#include "tool/model/profile.h"

typedef enum tp_allocation_grouping {
    TP_ALLOCATIONS_BY_TYPE,
    TP_ALLOCATIONS_BY_FUNCTION,
    /* The innermost frame whose line is known, so that what a library without symbols allocates is
     * charged to the line that called it. */
    TP_ALLOCATIONS_BY_LINE,
    TP_ALLOCATIONS_BY_STACK
} tp_allocation_grouping;

typedef struct tp_allocation_site {
    const char *type; /* owned by the profile */
    uint32_t stack;   /* one whose leaf is the place */
    uint64_t events;
    double bytes;
} tp_allocation_site;

typedef TP_VEC(tp_allocation_site) tp_allocation_sites;

/* Largest first. Release with TP_VEC_FREE. */
tp_allocation_sites tp_allocation_sites_of(const tp_profile *profile, tp_allocation_grouping by);
