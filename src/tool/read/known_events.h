/* Names and fields for the events that do not describe themselves in a trace.
 *
 * A layout is a list of words. A word with a capital is a field, of the type named last:
 *
 *     u8 u16 u32 u64 i32 i64 f64   numbers              str    NUL-terminated UTF-16
 *     ptr       of the trace's pointer size             ansi   NUL-terminated bytes
 *     bool      32 bits                                 utf8   with a 16-bit length
 *     guid, varuint                                     { … }  an object
 *     gap16     padding, not shown                      ptrgap pads 32 bits to the pointer size
 *
 * `Name[Count]` is an array as long as the earlier field Count says, and `Name[]` one with a
 * 16-bit length. `v2` means that the rest is present only from version 2 of the event. An event
 * newer than the table is read as the newest version in it, since the runtime only appends. */
#pragma once

#include "tool/base/arena.h"
#include "tool/model/event.h"

typedef struct tp_known_event {
    uint32_t id;
    const char *name; /* as TraceEvent has it; NULL ends a table */
    const char *layout;
} tp_known_event;

extern const tp_known_event tp_clr_runtime_events[];
extern const tp_known_event tp_clr_rundown_events[];
extern const tp_known_event tp_clr_private_events[];

/* Sets the schema's source, and supplies the name and fields that the trace left out. */
void tp_known_events_complete(tp_schema *schema, tp_arena *arena);

/* The collector wraps several kinds of event in one, whose payload starts with the kind's name.
 * These find the kind, or NULL if we do not know it, and give a schema its name and fields. */
bool tp_known_events_is_wrapper(const tp_schema *schema);
const tp_known_event *tp_known_events_unwrap(tp_cursor payload);
void tp_known_events_apply(const tp_known_event *event, tp_schema *schema, tp_arena *arena);
