/* The .gcdump format of dotnet-gcdump and PerfView, which is a FastSerialization stream. */
#pragma once

#define TP_GCDUMP_SIGNATURE "!FastSerialization.1"
#define TP_GCDUMP_DUMP_TYPE "GCHeapDump"
#define TP_GCDUMP_GRAPH_TYPE "Graphs.MemoryGraph"

/* The format cannot say these two things, so they are lines of its free-form log. */
#define TP_GCDUMP_LOG_DEFECT "tracepipe: partial snapshot: " /* REASON */
#define TP_GCDUMP_LOG_SIZE "tracepipe: true size of node "   /* NODE BYTES, where over 31 bits */

enum {
    TP_GCDUMP_DUMP_VERSION = 10,
    TP_GCDUMP_DUMP_MIN_READER = 8,
    TP_GCDUMP_GRAPH_VERSION = 1,

    TP_GCDUMP_TAG_NULL = 1,
    TP_GCDUMP_TAG_BEGIN = 4,
    TP_GCDUMP_TAG_END = 6,
    TP_GCDUMP_TAG_BYTE = 8,
    TP_GCDUMP_TAG_SKIPPABLE = 12,
    TP_GCDUMP_TAG_STRING = 13,

    TP_GCDUMP_NULL_STRING = -1,
    TP_GCDUMP_HAS_SIZE = 1, /* in a node's first number, whose other bits are its type */

    /* Numbers in nodes are signed, in groups of 7 bits, the most significant first. */
    TP_GCDUMP_NUMBER_MAX_BYTES = 5,
    TP_GCDUMP_NUMBER_SIGN = 0x40,

    TP_GCDUMP_NS_PER_TICK = 100,
};

#define TP_GCDUMP_UNIX_EPOCH_TICKS 621355968000000000
