/* The rewriter: merges streams of events into one NetTrace file.
 *
 * Events pass straight through, renumbered, so the file shows the losses that the sources report
 * and no others. A regular file is valid after every write: until it is closed as complete, its
 * terminator is followed by TP_NETTRACE_UNFINISHED. */
#pragma once

#include "tool/base/error.h"
#include "tool/model/event.h"

#include <stdio.h>

typedef struct tp_rewriter tp_rewriter;

typedef struct tp_rewriter_options {
    const char *path; /* "-" is standard output */
    FILE *stream;     /* if not NULL, written straight through in place of `path`, and left open */
    uint32_t version; /* 4 or 6; 0 takes 6 if the header's version is 6, else 4 */
    /* The file's process and time 0. If NULL, the first header that a source delivers. */
    const tp_trace_header *header;
} tp_rewriter_options;

typedef struct tp_rewriter_totals {
    uint32_t version;
    uint64_t bytes; /* that have reached the file */
    uint64_t events;
    uint64_t lost;
    uint64_t delayed; /* events that came after their place was closed, and got a later time */
    /* What version 4 has no room for. */
    uint64_t undescribed_types;
    uint64_t unlabelled_events;
    uint64_t foreign_events; /* of another process than the header's */
} tp_rewriter_totals;

/* Where a stream's time 0 lies on the clock that it shares with others. */
int64_t tp_trace_origin_ns(const tp_trace_header *header);

/* Creates the file. NULL on failure. */
tp_rewriter *tp_rewriter_open(const tp_rewriter_options *options, tp_error *error);

/* A sink for one more stream, valid until the rewriter is closed. The stream must deliver its
 * header first, and share a clock with the others; it may start and end at any time. Its `end`
 * takes a NULL trace too. */
tp_sink tp_rewriter_add_source(tp_rewriter *rewriter);

/* Puts the events so far into the file, bar some of the last second's now and then. False once any
 * write has failed: the file then ends, valid, at the last good write, and takes no more. */
bool tp_rewriter_flush(tp_rewriter *rewriter, tp_error *error);

tp_rewriter_totals tp_rewriter_get_totals(const tp_rewriter *rewriter);

/* Finishes the file, frees the rewriter and fills in `totals` (if not NULL). Unless `complete`, our
 * readers will call the trace cut short. If no header ever came, the file is removed. */
bool tp_rewriter_close(tp_rewriter *rewriter, bool complete, tp_rewriter_totals *totals,
                       tp_error *error);
