/* Constants of the NetTrace format, shared by its readers and its writer.
 * The specification is NetTraceFormat.md (version 6) and NetTraceFormat_v5.md (4 and 5) in
 * microsoft/perfview. Payload type codes are in common/field.h. */
#pragma once

#define TP_NETTRACE_MAGIC "Nettrace"

/* Our own addition: follows the terminator of a recording that is still running or ended early.
 * The stock readers stop at the terminator, so they can open such a file. */
#define TP_NETTRACE_UNFINISHED "unfinished"

enum {
    TP_NETTRACE_MAGIC_BYTES = sizeof TP_NETTRACE_MAGIC - 1,
    TP_NETTRACE_GUID_BYTES = 16,
    /* TraceEvent keeps a payload's length in 16 bits. */
    TP_NETTRACE_MAX_PAYLOAD_BYTES = 0xFFFF,
    /* It does the same with a stack's length in bytes, after adding 8. */
    TP_NETTRACE_MAX_STACK_FRAMES = 0xFFFF / 8 - 1,
};

/* Up to version 5 a file is a list of FastSerialization objects. */
#define TP_NETTRACE_SERIALIZER "!FastSerialization.1"
#define TP_NETTRACE_TYPE_TRACE "Trace"
#define TP_NETTRACE_TYPE_EVENTS "EventBlock"
#define TP_NETTRACE_TYPE_METADATA "MetadataBlock"
#define TP_NETTRACE_TYPE_STACKS "StackBlock"
#define TP_NETTRACE_TYPE_SEQUENCE_POINT "SPBlock"

enum tp_nettrace_tag {
    TP_NETTRACE_TAG_NULL = 1, /* also ends the file */
    TP_NETTRACE_TAG_BEGIN = 4,
    TP_NETTRACE_TAG_BEGIN_PRIVATE = 5,
    TP_NETTRACE_TAG_END = 6,
};

enum {
    TP_NETTRACE_TRACE_OBJECT_VERSION = 4, /* files with version 5 tags declare 4 as well */
    TP_NETTRACE_BLOCK_OBJECT_VERSION = 2,
    TP_NETTRACE_BLOCK_ALIGNMENT = 4,
};

/* From version 6 each block starts with 32 bits: its kind above its size. */
enum tp_nettrace_block {
    TP_NETTRACE_BLOCK_END = 0,
    TP_NETTRACE_BLOCK_TRACE = 1,
    TP_NETTRACE_BLOCK_EVENTS = 2,
    TP_NETTRACE_BLOCK_METADATA = 3,
    TP_NETTRACE_BLOCK_SEQUENCE_POINT = 4,
    TP_NETTRACE_BLOCK_STACKS = 5,
    TP_NETTRACE_BLOCK_THREADS = 6,
    TP_NETTRACE_BLOCK_REMOVE_THREADS = 7,
    TP_NETTRACE_BLOCK_LABELS = 8,
};

enum {
    TP_NETTRACE_BLOCK_KIND_SHIFT = 24,
    TP_NETTRACE_BLOCK_SIZE_MASK = 0xFFFFFF,
};

/* Keys in the trace block of version 6. */
#define TP_NETTRACE_KEY_PROCESS_ID "ProcessId"
#define TP_NETTRACE_KEY_PROCESSORS "HardwareThreadCount"
#define TP_NETTRACE_KEY_SAMPLING_RATE "ExpectedCPUSamplingRate"

/* An event block starts with u16 header size (itself included), u16 flags, u64 first time and
 * u64 last time. So does a metadata block up to version 5. */
enum {
    TP_NETTRACE_EVENTS_HEADER_BYTES = 20,
    TP_NETTRACE_EVENTS_COMPRESSED = 1,
};

/* An uncompressed event header has this bit in its metadata id. */
#define TP_NETTRACE_UNCOMPRESSED_SORTED 0x80000000u

/* The first byte of a compressed event header: which fields differ from the event before. */
enum tp_nettrace_header_flag {
    TP_NETTRACE_HAS_METADATA_ID = 1 << 0,
    TP_NETTRACE_HAS_CAPTURE = 1 << 1, /* sequence number, capture thread and processor */
    TP_NETTRACE_HAS_THREAD = 1 << 2,
    TP_NETTRACE_HAS_STACK_ID = 1 << 3,
    TP_NETTRACE_HAS_ACTIVITY_ID = 1 << 4, /* up to version 5 */
    TP_NETTRACE_HAS_LABELS_ID = 1 << 4,   /* from version 6 */
    TP_NETTRACE_HAS_RELATED_ACTIVITY_ID = 1 << 5,
    TP_NETTRACE_IS_SORTED = 1 << 6,
    TP_NETTRACE_HAS_PAYLOAD_SIZE = 1 << 7,
};

/* Tags after a metadata record (version 5), and its optional items (version 6). */
enum tp_nettrace_metadata_kind {
    TP_NETTRACE_METADATA_OPCODE = 1,
    TP_NETTRACE_METADATA_FIELDS = 2, /* version 5 only; the rest are version 6 only */
    TP_NETTRACE_METADATA_KEYWORDS = 3,
    TP_NETTRACE_METADATA_MESSAGE = 4,
    TP_NETTRACE_METADATA_DESCRIPTION = 5,
    TP_NETTRACE_METADATA_KEY_VALUE = 6,
    TP_NETTRACE_METADATA_PROVIDER_GUID = 7,
    TP_NETTRACE_METADATA_LEVEL = 8,
    TP_NETTRACE_METADATA_VERSION = 9,
};

enum tp_nettrace_sequence_point_flag {
    TP_NETTRACE_FLUSH_THREADS = 1,
    TP_NETTRACE_FLUSH_METADATA = 2,
};

enum tp_nettrace_thread_kind {
    TP_NETTRACE_THREAD_NAME = 1,
    TP_NETTRACE_THREAD_PROCESS_ID = 2,
    TP_NETTRACE_THREAD_ID = 3,
    TP_NETTRACE_THREAD_KEY_VALUE = 4,
};

enum tp_nettrace_label_kind {
    TP_NETTRACE_LABEL_ACTIVITY_ID = 1,
    TP_NETTRACE_LABEL_RELATED_ACTIVITY_ID = 2,
    TP_NETTRACE_LABEL_TRACE_ID = 3,
    TP_NETTRACE_LABEL_SPAN_ID = 4,
    TP_NETTRACE_LABEL_STRING = 5,
    TP_NETTRACE_LABEL_INTEGER = 6,
    TP_NETTRACE_LABEL_OPCODE = 7,
    TP_NETTRACE_LABEL_KEYWORDS = 8,
    TP_NETTRACE_LABEL_LEVEL = 9,
    TP_NETTRACE_LABEL_VERSION = 10,
    TP_NETTRACE_LABEL_LAST = 0x80, /* a bit on the last label of a list */
};
