/* What each function of a stripped .NET runtime does, as far as its tables and its code tell. */
#pragma once

#include "tool/record/sampler/runtime_work/tables.h"
#include "tool/record/sampler/unwind/managed_rules.h"

typedef struct tp_runtime_function {
    const char *name; /* or NULL */
    tp_runtime_work work;
} tp_runtime_function;

/* Zero it, read `tables`, and set `code`, which reads by virtual address. */
typedef struct tp_runtime_functions {
    tp_runtime_tables tables;
    tp_byte_source code; /* x86-64 only; else leave `read` NULL */
    tp_map scans;        /* by start */
    tp_map jump_names;   /* from a start to the name of the FCall that jumps there */
    bool has_jump_names;
    tp_arena arena;
} tp_runtime_functions;

void tp_runtime_functions_free(tp_runtime_functions *functions);

/* `is_entry` says that managed code called it. */
tp_runtime_function tp_runtime_function_find(tp_runtime_functions *functions, uint64_t address,
                                             bool is_entry);
