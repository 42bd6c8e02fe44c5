/* Everything lost, cut, guessed or unnamed, as data. Text, JSON and the page print the same list.
 */
#pragma once

#include "tool/base/json.h"
#include "tool/base/memory.h"

typedef enum tp_tone {
    TP_TONE_QUIET, /* how a figure was made */
    TP_TONE_GOOD,
    TP_TONE_WARN /* a reason to doubt it */
} tp_tone;

typedef struct tp_note {
    const char *key; /* a constant that scripts can rely on, such as "cut_stacks" */
    tp_tone tone;
    char *text; /* whole sentences, with the remedy if there is one */
} tp_note;

/* A zeroed list is empty. */
typedef TP_VEC(tp_note) tp_notes;

void tp_notes_free(tp_notes *notes);

/* Each adds a note, unless the list has the same already. */
void tp_notes_warn(tp_notes *notes, const char *key, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void tp_notes_explain(tp_notes *notes, const char *key, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void tp_notes_append(tp_notes *notes, const tp_notes *more);

bool tp_notes_have(const tp_notes *notes, const char *key);

/* An array of {"key", "warning", "text"}. */
void tp_notes_json(const tp_notes *notes, tp_json *json, const char *key);
