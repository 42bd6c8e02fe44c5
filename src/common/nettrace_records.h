/* The parts of a NetTrace file that need no state to encode. For common/nettrace_writer.c alone. */
#pragma once

#include "common/nettrace_writer.h"

void tp_nettrace_encode_magic(tp_buffer *out, uint32_t version);

/* What comes before a block of `size` bytes up to version 5, when that starts at `file_offset`. */
void tp_nettrace_encode_object_start(tp_buffer *out, enum tp_nettrace_block kind,
                                     uint64_t file_offset, size_t size);

/* The contents of the trace block. */
void tp_nettrace_encode_header(tp_buffer *out, const tp_nettrace_header *header);

/* The contents of a metadata block with one record. Returns 0, -ENOTSUP or -E2BIG. */
int tp_nettrace_encode_metadata(tp_buffer *out, uint32_t version, uint32_t id,
                                const tp_nettrace_metadata *metadata);

/* The contents of a version 6 thread block with one row. `name` may be NULL. */
void tp_nettrace_encode_thread(tp_buffer *out, uint64_t index, uint32_t process_id, uint64_t thread,
                               const char *name);

/* The version 6 label list of an event that has at least one label or activity id. */
void tp_nettrace_encode_labels(tp_buffer *out, const tp_nettrace_event *event);

void tp_nettrace_encode_events_header(tp_buffer *out, uint64_t first_time, uint64_t last_time);
