/* Ids, keywords and values of the .NET runtime's events. Those that the library writes too are in
 * common/clr_events.h, and those about memory in gc_events.h. */
#pragma once

#include "common/clr_events.h"
#include "tool/model/gc_events.h"

#include <stdbool.h>
#include <stdint.h>

#define TP_KEYWORD_GC 0x1ULL
#define TP_KEYWORD_JIT 0x10ULL
#define TP_KEYWORD_CONTENTION 0x4000ULL
#define TP_KEYWORD_EXCEPTIONS 0x8000ULL
#define TP_KEYWORD_ALLOCATION_SAMPLING 0x80000000000ULL

enum {
    TP_RUNTIME_EXCEPTION = 80,
    TP_RUNTIME_IL_MAP = 190,

    TP_RUNDOWN_GC_SETTINGS = 10,
    TP_RUNDOWN_IL_MAP = 150,
    TP_RUNDOWN_RUNTIME_INFO = 187,
};

/* The runtime also suspends its threads for the debugger and for its sampler. */
static inline bool tp_suspension_is_for_gc(uint32_t reason)
{
    enum {
        FOR_GC = 1,
        FOR_GC_PREPARATION = 6
    };
    return reason == FOR_GC || reason == FOR_GC_PREPARATION;
}
