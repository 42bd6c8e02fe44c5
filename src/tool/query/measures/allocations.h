/* Who allocates: a profile of bytes, whose samples are labelled with the allocated type. */
#pragma once

#include "tool/query/measures/measure.h"

typedef enum tp_allocation_basis {
    TP_ALLOCATIONS_NONE,
    /* An event for about every 100 KB, all charged to the object that crossed the mark. The total
     * is right, but a regular pattern of allocation can skew the shares. */
    TP_ALLOCATIONS_TICKS,
    /* Random samples, from .NET 10 on, weighed so that every total is unbiased. */
    TP_ALLOCATIONS_SAMPLES,
    TP_ALLOCATION_BASIS_COUNT
} tp_allocation_basis;

/* What one event stands for. */
typedef struct tp_allocation {
    double bytes;
    tp_utf16 type; /* empty if the runtime does not say */
    uint32_t heap; /* 0 for small objects, 1 for large ones, 2 for pinned ones */
    uint64_t type_id;
} tp_allocation;

tp_allocation_basis tp_allocation_basis_of(const tp_schema *schema);
/* For an event that has a basis. Returns false if it is damaged. */
bool tp_allocation_read(const tp_event *event, tp_allocation *allocation);
/* "ticks", "samples", or NULL for none. */
const char *tp_allocation_basis_name(tp_allocation_basis basis);

/* Of a profile of tp_measure_alloc. Both kinds of event cover every byte, so where a trace has
 * both, only its samples count. */
tp_allocation_basis tp_allocation_basis_in(const tp_profile *profile);
