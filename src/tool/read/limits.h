/* What the reader refuses, so that no input can exhaust memory. docs/reading.md lists these. */
#pragma once

enum {
    TP_MIB = 1024 * 1024,

    TP_MAX_BLOCK_BYTES = 16 * TP_MIB,
    TP_MAX_FIELD_NESTING = 32,
    TP_MAX_SCHEMAS = 250000,
    TP_MAX_SCHEMA_BYTES = 64 * TP_MIB,
    TP_MAX_LIVE_THREADS = 500000,
    TP_MAX_STACK_DEPTH = 65536,
    TP_MAX_LABELS = 1024,
    /* Stacks and labels since the last sequence point. */
    TP_MAX_WINDOW_BYTES = 256 * TP_MIB,
    /* Events held back for sorting. Past this the oldest go out, perhaps too early. */
    TP_MAX_HELD_BYTES = 256 * TP_MIB,
    /* Compressed input may grow to the allowance plus this many times its size. */
    TP_MAX_EXPANSION = 500,
    TP_EXPANSION_ALLOWANCE_BYTES = 64 * TP_MIB,
};
