/* Finds the word that a mistyped one was meant to be. Start from `{.typed = word}`. */
#pragma once

#include "tool/base/text.h"

typedef struct tp_suggestion {
    const char *typed;
    const char *best; /* NULL while nothing is close */
    size_t distance;
} tp_suggestion;

static inline void tp_suggestion_offer(tp_suggestion *suggestion, const char *word)
{
    size_t length = strlen(suggestion->typed);
    bool is_abbreviation = length > 2 && tp_text_starts_with(word, suggestion->typed);
    size_t distance = is_abbreviation ? 1 : tp_text_distance(suggestion->typed, word);
    if (distance <= (length + 2) / 3 && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = word;
        suggestion->distance = distance;
    }
}
