/* Finds the unwind data of code that the JIT made, in the memory of its process. It needs none of
 * the runtime's events, which come too late for a sample's stack. */
#pragma once

#include "tool/record/sampler/unwind/managed_rules.h"

/* `heap_start` is where the executable mapping begins. TP_RULE_STUB if no method holds the address.
 * See tp_x64_managed_rule for the rest. */
tp_unwind_rule tp_jit_rule_at(tp_byte_source memory, uint64_t heap_start, uint64_t address,
                              bool is_leaf);
