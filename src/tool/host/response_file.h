/* Arguments from a file, given as @FILE, with the stock tools' rules. */
#pragma once

#include "tool/base/error.h"
#include "tool/base/memory.h"

/* It owns its words. */
typedef TP_VEC(char *) tp_words;
void tp_words_free(tp_words *words);

/* Appends the words of `text`. White space divides them except between double quotes, which are
 * dropped. A line that starts with # is a comment. Returns 0, or the number of a line whose quote
 * is not closed. */
size_t tp_response_split(const char *text, tp_words *words);

/* Copies `argv` and its final NULL into `words`, with each @FILE before "--" replaced by the words
 * of that file. */
bool tp_response_expand(char **argv, tp_words *words, tp_error *error);
