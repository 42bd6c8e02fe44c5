/* The unwind rules of managed code, whether the JIT or the ReadyToRun compiler made it. */
#pragma once

#include "common/cursor.h"
#include "tool/record/sampler/unwind/rule.h"

/* Reads memory or a file. Returns how many bytes it could. */
typedef struct tp_byte_source {
    void *self;
    size_t (*read)(void *self, uint64_t address, void *out, size_t size);
} tp_byte_source;

/* A row of an x86-64 function table, which has the form that it has on Windows. Each is counted
 * from the base of the code. */
typedef struct tp_function_row {
    uint32_t start;
    uint32_t end;
    uint32_t unwind_info;
} tp_function_row;

/* The functions around an address, in rising order. */
typedef struct tp_function_table {
    tp_byte_source code;
    uint64_t base;
    const tp_function_row *rows;
    size_t count;
    bool is_one_method; /* a method's body and then its funclets, and not a whole image */
} tp_function_table;

/* `address` is that of the next instruction if `is_leaf`, else the last byte of a call. What lies
 * in no function is a stub. */
tp_unwind_rule tp_x64_managed_rule(const tp_function_table *table, uint64_t address, bool is_leaf);

/* Here every method has a frame record, so the code alone tells whether it is in place. */
tp_unwind_rule tp_arm64_managed_rule(tp_byte_source code, uint64_t address, bool is_leaf);
