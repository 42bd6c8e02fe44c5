/* The methods in which a .NET thread is known to wait. */
#pragma once

typedef enum tp_call_kind {
    TP_CALL_RUNS = 1,
    TP_CALL_BLOCKS,
    TP_CALL_AS_CALLER, /* a read, which is work on a file and a wait on a terminal or a watch */
} tp_call_kind;

/* `function` is the leaf of a sample. */
tp_call_kind tp_call_kind_of(const char *function);
