/* The paths of a verb's inputs and of its output. */
#pragma once

#include "tool/base/memory.h"

/* Appends the word, in quotes if a shell would split or expand it. */
void tp_spell_word(tp_buffer *out, const char *word);

/* The paths as they could be typed: a pattern such as "app.*nettrace" where one names just these.
 * Free it. */
char *tp_spell_paths(const char *const *paths, size_t count);
/* The input that is the file `output`, which must then not be written; or else the first. */
const char *tp_input_named(const char *const *paths, size_t count, const char *output);
/* Where output goes by default: beside the first input, or "-" for standard input. Free it. */
char *tp_path_beside(const char *input, const char *ending);
