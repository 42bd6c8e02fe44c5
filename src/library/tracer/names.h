/* Names of code in a session's trace. A native function is named just before the first stack that
 * holds it, so a trace that is cut short still has every name it needs, and no others.
 * These functions need the lock. */
#pragma once

#include "library/tracer/stream.h"

enum {
    TP_NAMES_RECENT_ADDRESSES = 4096
};

typedef struct tp_names {
    uint64_t *recent; /* addresses that need nothing more, by their hash */
    tp_map named;     /* a set of modules and functions */
    tp_buffer log;    /* of what was named, for the rundown */
    uint64_t modules_version;
    bool may_be_stale; /* modules may have been loaded since the last look */
} tp_names;

/* Writes the code that is registered already. */
void tp_names_begin(tp_stream *stream);
void tp_names_cover(tp_names *names, tp_stream *stream, const uint64_t *frames, size_t count);
/* Writes every name again: the stock tools apply a name only to the stacks before it. */
void tp_names_run_down(const tp_names *names, tp_stream *stream);
void tp_names_free(tp_names *names);
