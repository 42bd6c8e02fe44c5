/* What a stripped .NET runtime says about its own functions, in the tables by which managed code
 * calls them and in the messages that they log. */
#pragma once

#include "common/elf.h"
#include "tool/base/arena.h"
#include "tool/base/memory.h"

typedef enum tp_runtime_work {
    TP_WORK_UNKNOWN,
    TP_WORK_GC,
    TP_WORK_GC_HANDLES,
    TP_WORK_JIT,
    TP_WORK_ALLOCATION,
    TP_WORK_EXCEPTIONS,
    TP_WORK_TYPE_LOADING,
    TP_WORK_LOCKS,
    TP_WORK_FIRST_CALL,
    TP_WORK_TIERING,
    TP_WORK_TIERING_COUNTERS,
    TP_WORK_NATIVE_CALL,
    TP_WORK_START_UP,
    TP_WORK_SHUTDOWN,
    TP_WORK_FINALIZER,
    TP_WORK_TRACING,
} tp_runtime_work;

/* Addresses are the file's virtual ones. A zeroed one is empty. */
typedef struct tp_runtime_tables {
    TP_VEC(uint64_t) starts; /* of all functions, rising */
    tp_map names;            /* from a start to the name of a QCall or FCall */
    tp_map helpers;          /* from a start to the tp_runtime_work of a JIT helper */
    tp_map messages;         /* from a string to the tp_runtime_work of the code that uses it */
    tp_arena arena;
} tp_runtime_tables;

/* Keeps nothing of the image. What is damaged or unfamiliar is left out. */
void tp_runtime_tables_read(tp_runtime_tables *tables, const tp_elf *elf);
void tp_runtime_tables_free(tp_runtime_tables *tables);

/* The index in `starts` of the function that holds an address. */
bool tp_runtime_function_at(const tp_runtime_tables *tables, uint64_t address, size_t *index);
bool tp_runtime_function_starts_at(const tp_runtime_tables *tables, uint64_t address);
