/* The registry of modules and methods that a runtime names, and the events that describe code. */
#pragma once

#include "library/tracer/builtin.h"
#include "library/tracer/stream.h"

typedef struct tp_method {
    uint64_t start;
    uint64_t module;
    uint32_t size;
    const char *scope;
    const char *name;
    /* The rest is for registered methods alone. */
    const uint8_t *code; /* NULL if it is interpreted */
    const char *file;
    const uint32_t *offsets;
    const uint32_t *lines;
    size_t line_count;
    unsigned references;
} tp_method;

/* With a stream these need the lock. With NULL they write to every session, and must not have it.
 */
void tp_code_write_module(tp_stream *stream, tp_builtin_event event, uint64_t id, const char *path);
void tp_code_write_method(tp_stream *stream, tp_builtin_event event, const tp_method *method);

/* These need the lock. */

/* Lists all registered code, at the start of a session or at its end. */
void tp_code_write_all(tp_stream *stream, bool at_start);
bool tp_code_starts_at(uint64_t address);
/* Both give NULL for what is not registered. */
const tp_method *tp_code_find_method(uint64_t start);
const char *tp_code_find_module(uint64_t id);
/* Iterates: start with `*position` 0; NULL ends it. */
const tp_method *tp_code_next_method(size_t *position);
