/* The methods in which a .NET thread is known to wait. */
#pragma once

#include "tool/symbols/code_map.h"

typedef enum tp_call_kind {
    TP_CALL_UNKNOWN,
    TP_CALL_RUNS,
    TP_CALL_BLOCKS,
    TP_CALL_AS_CALLER, /* a read, which is work on a file and a wait on a terminal or a watch */
} tp_call_kind;

/* `function` is the leaf of a sample. */
tp_call_kind tp_call_kind_of(const char *function);

/* The same for a stack, leaf first, by its first frame that decides it. It is unknown if a frame
 * before that has no name. */
tp_call_kind tp_call_kind_of_stack(tp_code_map *map, uint32_t pid, const uint64_t *addresses,
                                   uint32_t depth, int64_t time_ns);
