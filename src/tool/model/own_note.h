/* A caveat that the recorder knows, and that every report of the trace then prints. */
#pragma once

#include "tool/base/intern.h"
#include "tool/model/event.h"

/* Delivers a TP_OWN_NOTE to a sink that has had `header`. `key` is one word, for scripts. */
void tp_own_note_write(const tp_sink *sink, const tp_trace_header *header, int64_t time_ns,
                       const char *key, const char *text);

/* Adds a trace's notes to `notes`, with their keys kept in `keys`. */
typedef struct tp_own_note_reader {
    tp_notes *notes;
    tp_intern_table keys;
} tp_own_note_reader;

tp_sink tp_own_note_sink(tp_own_note_reader *reader);
