/* Keeps text from a trace as text: on a terminal and in CSV. JSON and HTML have json.h. */
#pragma once

#include "common/buffer.h"

#include <stdio.h>

/* Appends `text` with control and direction-changing characters spelled as escapes. */
void tp_text_terminal(tp_buffer *out, const char *text);
/* The same, with its middle replaced by an ellipsis if it is wider than `columns`. */
void tp_text_fit(tp_buffer *out, const char *text, size_t columns);
/* Prints `text` as tp_text_terminal spells it. */
void tp_text_print(FILE *out, const char *text);
/* The columns that UTF-8 `text` takes on a terminal. */
size_t tp_text_width(const char *text);

/* Appends a file's text as UTF-8. A byte order mark may declare UTF-8 or UTF-16, and is dropped. */
void tp_text_decode(tp_buffer *out, tp_cursor bytes);

/* Appends one CSV cell, quoted if need be. Text that a spreadsheet would run gets a leading '. */
void tp_text_csv(tp_buffer *out, const char *text);

bool tp_text_starts_with(const char *text, const char *prefix);
bool tp_text_ends_with(const char *text, const char *suffix);
/* What a user means by a name: a substring, or with `*` a pattern for the whole. Ignores case. */
bool tp_text_matches(const char *text, const char *pattern);
/* A pattern for the whole text, where case counts and a `?` is a slash of either kind. */
bool tp_text_matches_path(const char *text, const char *pattern);
/* The number of edits between two short words, for suggesting the one that was meant. */
size_t tp_text_distance(const char *a, const char *b);

typedef enum tp_style {
    TP_STYLE_PLAIN,
    TP_STYLE_BOLD,
    TP_STYLE_DIM,
    TP_STYLE_RED,
    TP_STYLE_YELLOW,
    TP_STYLE_GREEN,
    TP_STYLE_CYAN,
} tp_style;

/* The escape sequence for `style`, or "" unless `out` is a terminal that wants colour. */
const char *tp_style_code(FILE *out, tp_style style);
/* The width of the terminal, or SIZE_MAX if `out` is none. */
size_t tp_terminal_columns(FILE *out);
