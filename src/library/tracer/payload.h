/* Payloads. A writer packs its arguments in the trace's layout, except that a string stays UTF-8
 * behind a u32 size. The drainer widens those to UTF-16. */
#pragma once

#include "common/buffer.h"
#include "library/tracer/schema.h"

enum {
    /* A packed payload above this cannot fit in a trace: an empty string shrinks from 4 bytes to 2,
     * and no character shrinks by more. */
    TP_PAYLOAD_MAX_PACKED_BYTES = 2 * TP_MAX_PAYLOAD_BYTES,
    /* tp_payload_pack_scalars() may overwrite this much beyond the payload. */
    TP_PAYLOAD_SLACK_BYTES = sizeof(uint64_t)
};

/* Returns the packed size, which is above TP_PAYLOAD_MAX_PACKED_BYTES for what is too large. The
 * bytes at `out` are complete only if that is at most `capacity`. Safe in a signal handler. */
size_t tp_payload_pack(const tp_event_schema *schema, const tp_arg *args, uint8_t *out,
                       size_t capacity);

/* The same for a schema that `is_scalar`. Each value's unused bytes are overwritten by the next. */
static inline void tp_payload_pack_scalars(const tp_event_schema *schema, const tp_arg *args,
                                           size_t count, uint8_t *out)
{
    for (size_t at = 0; at < count; at++) {
        memcpy(out, &args[at].as.u64, sizeof(uint64_t));
        out += schema->fields[at].bytes;
    }
}

void tp_payload_widen(const tp_event_schema *schema, tp_cursor packed, tp_buffer *out);
