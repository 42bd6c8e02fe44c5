/* What changed between two profiles, and whether sampling noise could explain it. */
#pragma once

#include "tool/model/profile.h"

enum {
    TP_BEFORE,
    TP_AFTER,
    TP_SIDES
};

/* How to allow for recordings of different length, or machines of different speed. */
typedef enum tp_scaling {
    TP_SCALING_AUTO,  /* by the factor that most functions share, if it is not 1 */
    TP_SCALING_NONE,  /* compare the weights as recorded */
    TP_SCALING_TOTAL, /* compare shares of the whole */
    TP_SCALING_WORK,  /* the same, for runs whose work differed but whose start-up did not */
} tp_scaling;

typedef struct tp_change {
    uint32_t function;
    bool with_callees; /* the change is spread over its callees, and the weights include theirs */
    bool significant;  /* larger than `noise` */
    double before;
    double after;
    double noise; /* the largest difference that chance would explain */
} tp_change;

typedef struct tp_comparison {
    /* Both profiles, without lines. A sample's thread is its side. */
    tp_profile *merged;
    double scale;             /* every weight of the later profile has been multiplied by this */
    bool is_mostly_unchanged; /* as recorded, in functions that have most of each side's weight */
    tp_change whole;
    /* Significant ones first, slower before faster; then by size. */
    TP_VEC(tp_change) changes;
} tp_comparison;

/* Both profiles must have weight, in the same unit. */
tp_comparison tp_compare(const tp_profile *before, const tp_profile *after, tp_scaling scaling);
void tp_comparison_free(tp_comparison *comparison);

/* Whether a change is significant, more than `limit` of what it was before, and enough of the whole
 * to matter. */
bool tp_change_exceeds(const tp_comparison *comparison, const tp_change *change, double limit);

/* What the weights are in, for JSON: "ns", "bytes" or "count". */
const char *tp_comparison_unit(const tp_comparison *comparison);
