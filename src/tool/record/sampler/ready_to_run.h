/* The extent of each function in an assembly's precompiled code. */
#pragma once

#include "tool/symbols/assembly.h"

typedef struct tp_file_range {
    uint64_t start;
    uint64_t end;
    uint32_t row; /* in the table of functions */
} tp_file_range;

typedef enum tp_ready_to_run_part {
    TP_READY_TO_RUN_UNKNOWN,
    TP_READY_TO_RUN_STUB,
    TP_READY_TO_RUN_FUNCTION,
    TP_READY_TO_RUN_HANDLER, /* a catch or finally block of the function before it */
} tp_ready_to_run_part;

/* What lies at an offset in `assembly->image`, and for a function or handler its range there. */
tp_ready_to_run_part tp_ready_to_run_find(const tp_assembly *assembly, uint64_t offset,
                                          tp_file_range *range);
