/* Who allocates: a profile of bytes, whose samples are labelled with the allocated type. */
#pragma once

#include "tool/query/tally.h"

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
} tp_allocation;

tp_allocation_basis tp_allocation_basis_of(const tp_schema *schema);
/* For an event that has a basis. Returns false if it is damaged. */
bool tp_allocation_read(const tp_event *event, tp_allocation *allocation);
/* "ticks", "samples", or NULL for none. */
const char *tp_allocation_basis_name(tp_allocation_basis basis);

typedef struct tp_allocations tp_allocations;

/* Keeps only the types that match `type_pattern` (see tp_text_matches), or all if it is NULL. */
tp_allocations *tp_allocations_new(const tp_tally_options *options, const char *type_pattern);
void tp_allocations_free(tp_allocations *allocations);
tp_sink tp_allocations_sink(tp_allocations *allocations);

/* After the trace has ended. Both kinds of event cover every byte, so where a trace has both, only
 * its samples count. `lines` may be NULL. The caller frees the profile. */
tp_allocation_basis tp_allocations_basis(const tp_allocations *allocations);
tp_profile *tp_allocations_profile(tp_allocations *allocations, tp_lines *lines);
