/* Adds the names, instructions and source lines of sampled managed code to a perf.data.
 * It may run again on its own output, as when PDBs have turned up. */
#pragma once

#include "tool/record/perf/folder.h"
#include "tool/record/perf/sampled_code.h"

typedef struct tp_perf_injection {
    const char *input;
    const char *output; /* may be the input */
    bool keeps_old;     /* a file that was there, as OUTPUT.old */
    /* Traces and jitdumps. A process without a jitdump here gets the one that it had mapped. */
    tp_perf_inputs recordings;
    tp_symbol_search search;
    bool strict; /* a cut trace or jitdump is an error */
} tp_perf_injection;

bool tp_perf_inject(const tp_perf_injection *injection, tp_perf_totals *totals, tp_error *error);
