/* Takes what may be secret out of single texts. */
#pragma once

#include "tool/base/intern.h"

enum {
    TP_PLACEHOLDER_KEY_BYTES = 16
};

typedef struct tp_text_scrubber {
    uint8_t key[TP_PLACEHOLDER_KEY_BYTES]; /* random, and never written anywhere */
    tp_intern_table route_words;           /* known to be the fixed parts of routes */
} tp_text_scrubber;

void tp_text_scrubber_init(tp_text_scrubber *scrubber);
void tp_text_scrubber_free(tp_text_scrubber *scrubber);

/* These append to `out`. */

/* "~" and eight digits. Equal texts get the same, so that they still group, but no guess at a text
 * can be checked. */
void tp_scrub_whole(const tp_text_scrubber *scrubber, const char *text, tp_buffer *out);
/* Keeps the slashes and the fixed words of routes. */
void tp_scrub_url_path(const tp_text_scrubber *scrubber, const char *path, tp_buffer *out);
/* "[id, 42],[page, 7]": keeps the names, and treats each value as a part of a path. */
void tp_scrub_route_values(const tp_text_scrubber *scrubber, const char *values, tp_buffer *out);
/* "KEY=VALUE,KEY=VALUE": keeps the keys. */
void tp_scrub_tags(const tp_text_scrubber *scrubber, const char *tags, tp_buffer *out);
/* Keeps the file names of the program and of its assembly. */
void tp_scrub_command_line(const char *command_line, tp_buffer *out);

/* Where all the values of a matched route are segments of its path, the others are fixed words. */
void tp_text_scrubber_learn_route(tp_text_scrubber *scrubber, const char *path, const char *values);
/* The same from a template, such as "orders/{id}". */
void tp_text_scrubber_learn_template(tp_text_scrubber *scrubber, const char *template);
