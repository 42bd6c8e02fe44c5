/* The NetTrace encoder, for version 4 (with the metadata tags of version 5) and version 6.
 *
 * It appends whole blocks to a buffer that the caller owns and may empty between any two calls.
 * It numbers events, stacks, labels and threads itself, so a file shows exactly the losses given
 * to tp_nettrace_write_loss. One thread at a time may use a writer.
 *
 * Functions that return int give 0 or a negative errno. -ENOMEM is final: the output still ends on
 * a block boundary, and every later call fails. Other errors refuse one item and change nothing. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/buffer.h"
#include "common/field.h"
#include "common/nettrace.h"

typedef struct tp_nettrace_writer tp_nettrace_writer;

typedef struct {
    const char *key;
    const char *value;
} tp_nettrace_pair;

typedef struct {
    uint32_t version;      /* 4 or 6 */
    uint32_t pointer_size; /* 4 or 8 */
    int64_t start_unix_ms; /* the calendar time at start_ticks */
    uint64_t start_ticks;
    uint64_t ticks_per_second;
    uint32_t process_id;
    uint32_t processor_count;
    uint32_t sampling_interval_ns;
    const tp_nettrace_pair *pairs; /* further keys, which version 4 has no room for */
    size_t pair_count;
    /* For copying a runtime's events, a few of which pass TP_NETTRACE_MAX_PAYLOAD_BYTES. */
    bool long_payloads;
} tp_nettrace_header;

/* A type of event. Strings are UTF-8. */
typedef struct {
    const char *provider;
    const char *name; /* may be NULL */
    uint32_t id;
    uint32_t version;
    uint32_t level;
    uint64_t keywords;
    uint8_t opcode; /* 0 leaves readers to infer it from a name that ends in Start or Stop */
    const tp_wire_field *fields;
    size_t field_count;
} tp_nettrace_metadata;

typedef struct {
    const char *key;
    const char *text; /* NULL if it is a number */
    int64_t number;
} tp_nettrace_label;

typedef struct {
    uint64_t time; /* in ticks; must not decrease on one capture thread */
    uint64_t thread;
    uint64_t capture_thread;
    uint32_t process_id; /* of both threads; 0 is the header's. Version 4 holds only that one. */
    uint32_t processor;
    uint32_t metadata_id;
    /* A promise that no later event is earlier. Events of several capture threads share a block
     * only where the first of each run is sorted, so write long runs or sorted events. */
    bool sorted;
    const uint64_t *frames; /* innermost first; cut at TP_NETTRACE_MAX_STACK_FRAMES */
    size_t frame_count;
    const uint8_t *activity_id; /* 16 bytes, or NULL */
    const uint8_t *related_activity_id;
    const tp_nettrace_label *labels; /* version 6 only */
    size_t label_count;
    const void *payload;
    size_t payload_bytes;
} tp_nettrace_event;

/* With TP_PREFERS_SIZE, call tp_feature_use() on this before asking for version 6. */
extern tp_feature tp_nettrace_v6;

static inline bool tp_nettrace_is_v6(uint32_t version)
{
    return version >= 6 && tp_feature_is_on(&tp_nettrace_v6);
}

/* Appends the file's header to `out`, which must outlive the writer. NULL without memory. */
tp_nettrace_writer *tp_nettrace_writer_new(const tp_nettrace_header *header, tp_buffer *out);
void tp_nettrace_writer_free(tp_nettrace_writer *writer);

/* Defines a type of event and returns its id, from 1 up, or a negative errno: -ENOTSUP if a field's
 * type does not exist in this version, -E2BIG if the description passes 64 KB. */
int tp_nettrace_write_metadata(tp_nettrace_writer *writer, const tp_nettrace_metadata *metadata);

/* Adds an event to the open block, which reaches the output when it is full or flushed.
 * -E2BIG if the payload passes TP_NETTRACE_MAX_PAYLOAD_BYTES. */
int tp_nettrace_write_event(tp_nettrace_writer *writer, const tp_nettrace_event *event);

/* Records that a capture thread dropped `count` events after the last one written for it. */
int tp_nettrace_write_loss(tp_nettrace_writer *writer, uint32_t process_id, uint64_t thread,
                           uint32_t count);

/* Optional, and of effect in version 6 only: names a thread before its first event. */
int tp_nettrace_write_thread(tp_nettrace_writer *writer, uint32_t process_id, uint64_t thread,
                             const char *name);

/* Optional: a thread has ended, so version 6 readers may forget it. Its id may be used again. */
int tp_nettrace_write_thread_end(tp_nettrace_writer *writer, uint32_t process_id, uint64_t thread);

/* A promise that no event so far is later than `time` and none to come is earlier. Lets readers and
 * the writer forget stacks and labels; write one every few megabytes. */
int tp_nettrace_write_sequence_point(tp_nettrace_writer *writer, uint64_t time);

/* Closes the open block, so that the output holds every event so far. */
int tp_nettrace_writer_flush(tp_nettrace_writer *writer);

/* Writes a last sequence point and the terminator. */
int tp_nettrace_write_end(tp_nettrace_writer *writer);

/* The bytes that make a valid file of any whole output of this version. */
const uint8_t *tp_nettrace_terminator(uint32_t version, size_t *size);
