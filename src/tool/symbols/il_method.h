/* A method's IL (ECMA-335, partition III), as far as it tells which statement did something. */
#pragma once

#include "tool/base/memory.h"
#include "tool/symbols/assembly.h"

typedef enum tp_il_action {
    TP_IL_TRIVIAL, /* moves a value or jumps, for which optimised code has no instruction to blame
                    */
    TP_IL_STORES_LOCAL,
    TP_IL_COMPUTES,
    TP_IL_TAKES_ADDRESS, /* of a method, for a delegate */
    /* The rest may call, allocate or throw. */
    TP_IL_CALLS,
    TP_IL_CALLS_VIRTUAL,
    TP_IL_CALLS_POINTER,
    TP_IL_NEW_OBJECT,
    TP_IL_NEW_ARRAY,
    TP_IL_BOXES,
    TP_IL_THROWS,
} tp_il_action;

typedef struct tp_il_instruction {
    uint32_t offset;
    uint32_t token;
    tp_il_action action;
    bool starts_run; /* the stack is empty before it; only there can the JIT's map have a row */
    bool ends_flow;  /* nothing falls through it */
    bool is_in_catch;
    bool is_pending; /* its result is on the stack at a branch, so it runs before its run's row */
} tp_il_instruction;

/* IL offsets from `start` up to but not including `end`. */
typedef struct tp_il_span {
    uint32_t start;
    uint32_t end;
} tp_il_span;

typedef struct tp_il_finally {
    uint32_t try_start;
    tp_il_span handler;
} tp_il_finally;

/* A zeroed one has no instructions. */
typedef struct tp_il_method {
    TP_VEC(tp_il_instruction) instructions;
    TP_VEC(tp_il_span) loops;
    TP_VEC(tp_il_finally) finallys; /* inner ones first */
    bool returns;                   /* it has a way out besides throwing */
    uint32_t code_bytes;            /* 0 if the instructions only stand in for the real ones */
} tp_il_method;

/* The instructions of a MethodDef; failed if they lie outside the file. */
tp_cursor tp_il_code(const tp_assembly *assembly, uint32_t method);

/* Replaces the contents of `il`. It has no instructions if the method has no body, or a damaged
 * one.
 */
void tp_il_method_read(tp_il_method *il, const tp_assembly *assembly, uint32_t method);
/* The same from bytes that start at a body's header. */
void tp_il_method_decode(tp_il_method *il, const tp_metadata *metadata, tp_cursor body);
void tp_il_method_free(tp_il_method *il);

/* The index of the first instruction at or after an offset; the count if there is none. */
size_t tp_il_method_index(const tp_il_method *il, uint32_t offset);
