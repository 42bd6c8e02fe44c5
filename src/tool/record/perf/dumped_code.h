/* The code in the jitdumps of one process, by address and time. A zeroed set is empty. */
#pragma once

#include "common/jitdump.h"
#include "tool/base/error.h"
#include "tool/base/memory.h"

typedef struct tp_dumped {
    tp_jitdump_code code;
    tp_cursor lines; /* the writer's own; .NET writes none */
    uint64_t reach;  /* the highest end of this code and of all that starts before it */
} tp_dumped;

typedef struct tp_dumped_code {
    TP_VEC(tp_dumped) bodies; /* by address */
} tp_dumped_code;

/* Adds what an opened jitdump holds, and borrows its bytes. A cut-off last record is no error. */
bool tp_dumped_code_add(tp_dumped_code *set, tp_jitdump_reader *reader, const char *name,
                        tp_error *error);

/* The latest code written over `address` up to that time, or else the first after it; or NULL. */
const tp_dumped *tp_dumped_code_find(const tp_dumped_code *set, uint64_t address, uint64_t time_ns);

/* Appends a dumped name the way reports spell it. The runtime's are like
 * "int32 [Shop] Shop.Cart::Total(int32)[OptimizedTier1]"; others stay as they are. */
void tp_dumped_name(const char *dumped, tp_buffer *out);
